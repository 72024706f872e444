#include "shadow.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <memory>
#include <unordered_map>

#include "../fibers.hpp"

namespace cuda_on_host {
namespace {

// All of a launch's accesses of one kind to one place. Blocks run one after another, and so do the
// spans between barriers, so the latest access and three flags say enough about the earlier ones.
struct Seen {
  uint32_t block = 0;  // 0: there was none
  uint32_t barriers = 0;
  uint32_t warp_syncs = 0;
  uint16_t thread = 0;
  bool by_other_blocks : 1 = false;
  bool by_other_warps : 1 = false;    // since the last barrier
  bool by_other_threads : 1 = false;  // since the last __syncwarp

  // Which of the accesses are not ordered before this moment.
  [[nodiscard]] Seen against(const Moment& now) const {
    Seen next{now.block, now.barriers, now.warp_syncs, static_cast<uint16_t>(now.thread)};
    if (block == 0) return next;
    next.by_other_blocks = by_other_blocks || block != now.block;
    if (block != now.block || barriers != now.barriers) return next;
    next.by_other_warps = by_other_warps || thread / 32U != now.thread / 32;
    next.by_other_threads =
        warp_syncs == now.warp_syncs && (by_other_threads || thread != now.thread);
    return next;
  }

  [[nodiscard]] bool races(const Moment& now) const {
    const Seen next = against(now);
    return next.by_other_blocks || next.by_other_warps || next.by_other_threads;
  }
};

using History = std::array<Seen, 4>;  // by Access

// Accesses to a whole word, and to its bytes where there were any.
struct Word {
  History whole;
  std::unique_ptr<std::array<History, 4>> bytes;
};

constexpr uintptr_t kPageWords = 64;
using Page = std::array<Word, kPageWords>;

auto& pages = *new std::unordered_map<uintptr_t, Page>;
uint32_t launch = 0;
bool busy = false;  // the library's inline functions may be the instrumented copies

[[noreturn]] void report(Access access, Access earlier, const void* code) {
  constexpr std::array kNames{"read", "write", "atomic read", "atomic write"};
  Dl_info program{};
  dladdr(code, &program);
  std::fprintf(stderr,
               "A %s is not ordered after another thread's %s. See: addr2line -ie %s %#tx\n",
               kNames[access], kNames[earlier], program.dli_fname,
               static_cast<const char*>(code) - static_cast<const char*>(program.dli_fbase) - 1);
  fail("a data race");
}

void check(const History& history, Access access, const Moment& now, const void* code) {
  for (const Access earlier : {kRead, kWrite, kAtomicRead, kAtomicWrite}) {
    const bool writes = access % 2 == 1 || earlier % 2 == 1;
    const bool plain = access < kAtomicRead || earlier < kAtomicRead;
    if (writes && plain && history[earlier].races(now)) report(access, earlier, code);
  }
}

void note_in_word(Word& word, size_t first, size_t end, Access access, const Moment& now,
                  const void* code) {
  const bool whole = end - first == 4;
  if (!whole && !word.bytes) word.bytes = std::make_unique<std::array<History, 4>>();
  check(word.whole, access, now, code);
  if (whole) word.whole[access] = word.whole[access].against(now);
  for (size_t byte = first; word.bytes && byte < end; ++byte) {
    History& history = (*word.bytes)[byte];
    check(history, access, now, code);
    if (!whole) history[access] = history[access].against(now);
  }
}

void forget(const void* data, size_t bytes) {
  busy = true;
  const auto first = reinterpret_cast<uintptr_t>(data) / 4;
  const uintptr_t end = first + (bytes + 3) / 4;
  for (uintptr_t page = first / kPageWords; page * kPageWords < end; ++page) {
    const auto found = pages.find(page);
    for (uintptr_t word = std::max(first, page * kPageWords);
         found != pages.end() && word < std::min(end, (page + 1) * kPageWords); ++word) {
      found->second[word % kPageWords] = {};
    }
  }
  busy = false;
}

}  // namespace

void note_access(const volatile void* data, size_t bytes, Access access, const void* code) {
  if (!is_shared_with_threads(const_cast<const void*>(data)) || busy) return;
  const bool is_position = data == &threadIdx || data == &blockIdx || data == &blockDim;
  if (is_position) return;
  busy = true;
  on_fresh_shared = forget;
  const Moment now = moment();
  if (now.launch != launch) pages.clear();
  launch = now.launch;
  const auto begin = reinterpret_cast<uintptr_t>(data);
  for (uintptr_t at = begin; at < begin + bytes; at = at / 4 * 4 + 4) {
    note_in_word(pages[at / 4 / kPageWords][at / 4 % kPageWords], at % 4,
                 std::min<uintptr_t>(4, begin + bytes - at / 4 * 4), access, now, code);
  }
  busy = false;
}

}  // namespace cuda_on_host
