#include "cuda/bin_pages.cuh"

namespace leanboost::cuda {
namespace {

// Calls copy(offset, from, bytes) for each piece of a page, and returns its view at `buffer`.
template <class Copy>
BinView gather(const BinLayout& layout, const BinView& whole, RowRange range, uint8_t* buffer,
               const Copy& copy) {
  BinView page{range.begin, range.end - range.begin};
  const bool sparse = layout.sparse_codes > 0;
  if (sparse) page.first_offset = whole.offsets[range.begin];
  const uint64_t entries = sparse ? whole.offsets[range.end] - page.first_offset : 0;
  const PageParts parts = page_parts(layout, page.rows, entries);
  page.cells = buffer + parts.cells;
  if (sparse) {
    page.offsets = reinterpret_cast<const uint64_t*>(buffer);
    page.entries = reinterpret_cast<const uint32_t*>(buffer + parts.entries);
    copy(0, whole.offsets + range.begin, parts.entries);
    copy(parts.entries, whole.entries + (page.first_offset - whole.first_offset),
         entries * sizeof(uint32_t));
  }
  if (page.rows == whole.rows) {
    copy(parts.cells, whole.cells, parts.end - parts.cells);
    return page;
  }
  // A window's groups share most of their bytes, so each copy starts where the last one ended.
  uint64_t done = 0;
  for (const Group& group : layout.groups) {
    const uint64_t begin = page.rows * group.bytes_before + group.offset;
    const uint64_t end = begin + (page.rows - 1) * group.stride() + group.row_bytes();
    copy(parts.cells + done, whole.row_of(group, range.begin) + (done - begin), end - done);
    done = end;
  }
  return page;
}

}  // namespace

BinPages::BinPages(Job& job, const EngineShape& shape, const EngineInput& input,
                   const PageArrays& arrays)
    : job_(job), gpu_(gpu_of(job)), pages_(arrays.pages), staging_(arrays.staging), turns_(gpu_) {
  for (size_t index = 0; index < shape.sets.size(); ++index) {
    Set& set = sets_.emplace_back(Set{shape.sets[index].layout, input.sets[index]});
    if (set.store->placement() == Placement::device) {
      set.resident = set.store->view();
    } else if (shape.page_bytes == 0) {
      set.resident = upload(set, arrays.uploads[index]);
    } else {
      set.pages = set.store->pages(shape.page_bytes);
    }
  }
}

BinView BinPages::upload(const Set& set, uint8_t* to) {
  constexpr uint64_t kBytesBetweenPolls = 64 << 20;
  const auto copy = [&](uint64_t offset, const void* from, uint64_t bytes) {
    for (uint64_t done = 0; done < bytes; done += kBytesBetweenPolls) {
      job_.interrupt.poll();
      gpu_.copy(to + offset + done, static_cast<const uint8_t*>(from) + done,
                std::min(kBytesBetweenPolls, bytes - done));
      if (set.store->placement() == Placement::spilled) set.store->evict();
    }
  };
  return gather(*set.layout, set.store->view(), {0, set.layout->rows}, to, copy);
}

BinView BinPages::stream(const Set& set, RowRange rows) {
  // This also keeps the host near enough to the device to answer an interrupt.
  const size_t half = turns_.next_turn();
  const auto queue = [&](uint64_t offset, const void* from, uint64_t bytes) {
    turns_.send(pages_[half] + offset, from, bytes);
  };
  uint64_t staged = 0;
  const auto stage = [&](uint64_t offset, const void* from, uint64_t bytes) {
    job_.for_blocks(bytes, 1 << 20, [&](size_t begin, size_t end, int /*worker*/) {
      std::memcpy(staging_[half] + offset + begin, static_cast<const uint8_t*>(from) + begin,
                  end - begin);
    });
    staged = std::max(staged, offset + bytes);
  };

  const BinView whole = set.store->view();
  const BinView page = set.store->placement() == Placement::pinned
                           ? gather(*set.layout, whole, rows, pages_[half], queue)
                           : gather(*set.layout, whole, rows, pages_[half], stage);
  queue(0, staging_[half], staged);
  turns_.deliver();
  if (set.store->placement() == Placement::spilled) set.store->evict();
  return page;
}

void BinPages::for_each(size_t set, FunctionRef<void(const BinView&)> queue_work) {
  if (sets_[set].pages.empty()) return queue_work(sets_[set].resident);
  for (const RowRange rows : sets_[set].pages) {
    job_.interrupt.poll();
    queue_work(stream(sets_[set], rows));
  }
}

}  // namespace leanboost::cuda
