#include "binning/subset.hpp"

#include <algorithm>

#include "binning/bin_reader.hpp"
#include "binning/bin_writer.hpp"

namespace leanboost {
namespace {

// Calls visit(page, row, place) for each of the rows.
template <class Visit>
void for_each_row(const Job& job, const Dataset& data, std::span<const uint32_t> rows,
                  const Visit& visit) {
  size_t place = 0;
  for_each_page(job, data, [&](const BinView& page, RowRange range) {
    for (; place < rows.size() && rows[place] < range.end; ++place) visit(page, rows[place], place);
  });
}

std::span<const uint32_t> entries_of(const BinView& page, uint64_t row) {
  if (page.offsets == nullptr) return {};
  const uint64_t* offset = page.offsets + (row - page.first_row);
  return {page.entries + (offset[0] - page.first_offset), offset[1] - offset[0]};
}

Targets targets_of(Job& job, const Targets& all, std::span<const uint32_t> rows) {
  const TargetView view = all.view();
  std::vector<double> cells;
  for (const uint32_t row : rows) {
    const uint32_t key = all.shape.has_holdout_keys ? all.holdout_keys.data<uint32_t>()[row] : 0;
    cells.insert(cells.end(), {view.label(row), view.weight(row), static_cast<double>(key)});
  }
  const auto column = [&](size_t index) {
    return Column{CellType::f64, &cells[index], rows.size(), 3 * sizeof(double)};
  };
  TargetInput input{.labels = {column(0)}, .weights = column(1), .groups_are_keys = true};
  if (all.shape.has_holdout_keys) input.holdout_groups = column(2);
  return read_targets(job, input, rows.size(), nullptr);
}

}  // namespace

DatasetPtr subset_of(Job& job, const Dataset& data, std::span<const uint32_t> rows, uint64_t room,
                     Placement otherwise) {
  const auto set = std::make_shared<Dataset>();
  static_cast<Survey&>(*set) = {data.schema,  data.cuts,
                                data.layout,  targets_of(job, data.targets, rows),
                                data.max_bin, data.max_categories};
  BinLayout& layout = set->layout;
  std::vector<uint64_t> offsets{0};
  for_each_row(job, data, rows, [&](const BinView& page, uint64_t row, size_t /*place*/) {
    offsets.push_back(offsets.back() + entries_of(page, row).size());
  });
  layout.rows = rows.size();
  layout.sparse_entries = offsets.back();
  for (FeatureBins& feature : layout.features) {
    feature.listed_rows = std::min<uint32_t>(feature.listed_rows, rows.size());
  }
  set->bins = BinStore(job, layout, layout.bytes() <= room ? Placement::host : otherwise);

  BinWriter writer(job, layout, set->bins);
  if (layout.sparse_codes != 0) writer.write_offsets(0, offsets.size(), offsets.data());
  const size_t step = std::max<size_t>(1, (size_t{1} << 18) / (1 + layout.bytes() / rows.size()));
  std::vector<uint8_t> cells(step * layout.dense_row_bytes);
  std::vector<uint32_t> entries;
  for_each_row(job, data, rows, [&](const BinView& page, uint64_t row, size_t place) {
    const size_t first = place - place % step;
    const size_t count = std::min(step, rows.size() - first);
    for (const Group& group : layout.groups) {
      std::copy_n(page.row_of(group, row), group.row_bytes(),
                  &cells[count * group.bytes_before + (place - first) * group.row_bytes()]);
    }
    std::ranges::copy(entries_of(page, row), std::back_inserter(entries));
    if (place + 1 < first + count) return;
    writer.write_cells(first, count, cells.data(), Space::host);
    writer.write_entries(offsets[first], entries.size(), entries.data(), Space::host);
    entries.clear();
  });
  return set;
}

}  // namespace leanboost
