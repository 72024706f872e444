#include "binning/bin_reader.hpp"

#include <algorithm>
#include <vector>

namespace leanboost {
namespace {

constexpr uint64_t kPageBytes = uint64_t{256} << 10;

void for_each_copied_page(const Job& job, const Dataset& data,
                          FunctionRef<void(const BinView&, RowRange)> visit) {
  const BinLayout& layout = data.layout;
  const BinView all = data.bins.view();
  const uint64_t row_bytes = layout.dense_row_bytes + 4 * uint64_t{layout.longest_sparse_row} + 8;
  const uint64_t step = std::max<uint64_t>(1, 4 * kPageBytes / row_bytes);
  std::vector<uint8_t> cells;
  std::vector<uint64_t> offsets;
  std::vector<uint32_t> entries;
  for (uint64_t begin = 0; begin < layout.rows; begin += step) {
    const uint64_t rows = std::min(step, layout.rows - begin);
    cells.resize(rows * layout.dense_row_bytes);
    BinView page{.first_row = begin, .rows = rows, .cells = cells.data()};
    for (const Group& group : layout.groups) {
      job.copy(cells.data() + rows * group.bytes_before, all.row_of(group, begin),
               rows * group.row_bytes());
    }
    if (all.offsets != nullptr) {
      offsets.resize(rows + 1);
      job.copy(offsets.data(), all.offsets + begin, offsets.size() * sizeof(uint64_t));
      entries.resize(offsets.back() - offsets.front());
      job.copy(entries.data(), all.entries + offsets.front(), entries.size() * sizeof(uint32_t));
      page.offsets = offsets.data();
      page.entries = entries.data();
      page.first_offset = offsets.front();
    }
    visit(page, {begin, begin + rows});
  }
}

}  // namespace

void for_each_page(const Job& job, const Dataset& data,
                   FunctionRef<void(const BinView&, RowRange)> visit) {
  const BinStore& bins = data.bins;
  if (bins.placement() == Placement::device) return for_each_copied_page(job, data, visit);
  if (bins.placement() != Placement::spilled) return visit(bins.view(), {0, data.layout.rows});
  for (const RowRange rows : bins.pages(kPageBytes)) {
    visit(bins.view(), rows);
    bins.evict();
  }
}

}  // namespace leanboost
