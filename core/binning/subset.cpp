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

Targets targets_of(const Job& job, const Targets& all, std::span<const uint32_t> rows) {
  const auto gather = [&](const Buffer& values) {
    const size_t width = values.bytes() / all.shape.rows;
    Buffer own(job, Space::host, width * rows.size());
    for (size_t place = 0; place < rows.size(); ++place) {
      std::copy_n(values.data() + width * rows[place], width, own.data() + width * place);
    }
    return own;
  };
  Targets own{.shape = all.shape,
              .classes = all.classes,
              .labels = gather(all.labels),
              .weights = gather(all.weights),
              .base_margin = gather(all.base_margin),
              .holdout_keys = gather(all.holdout_keys),
              .class_weight = all.class_weight,
              .row_share = find_row_share(job, {}, rows.size())};
  own.shape.rows = rows.size();
  own.shape.zero_weights = false;
  return own;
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
