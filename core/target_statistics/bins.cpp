#include "target_statistics/bins.hpp"

#include <algorithm>
#include <array>

#include "binning/bin_writer.hpp"

namespace leanboost {
namespace {

constexpr size_t kBlockRows = 1024;

class Copier {
 public:
  Copier(Job& job, const Dataset& source, const StatisticCodes& codes, const CopyScratch& scratch,
         Dataset& derived)
      : job_(job),
        from_(source.layout),
        to_(derived.layout),
        bins_(source.bins.view()),
        codes_(codes),
        scratch_(scratch),
        writer_(job, derived.layout, derived.bins) {
    for (uint32_t feature = 0; feature < from_.features.size(); ++feature) {
      if (from_.features[feature].storage == Storage::sparse) sparse_.push_back(feature);
    }
  }

  void copy(RowRange rows) {
    const uint64_t count = rows.end - rows.begin;
    std::fill_n(scratch_.cells, count * to_.dense_row_bytes, 0);
    job_.for_blocks(count, kBlockRows, [&](size_t begin, size_t end, int) {
      copy_block(rows, {rows.begin + begin, rows.begin + end});
    });
    writer_.write_cells(rows.begin, count, scratch_.cells, Space::host);
    if (to_.sparse_codes != 0) copy_entries(rows);
  }

 private:
  using Block = std::array<uint32_t, kBlockRows>;

  void copy_block(RowRange chunk, RowRange rows) const {
    const size_t count = rows.end - rows.begin;
    const size_t width = from_.features.size();
    const StatisticShape& shape = codes_.shape;
    Block read;
    size_t index = 0;  // of the next column with statistics
    for (uint32_t feature = 0; feature < width; ++feature) {
      const FeatureBins own = from_.features[feature];
      const bool replaced = index < shape.columns.size() && shape.columns[index].feature == feature;
      if (!replaced && !is_dense(to_.features[feature])) continue;
      for (size_t i = 0; i < count; ++i) {
        read[i] = bins_.code(own, from_.groups.data(), rows.begin + i);
      }
      if (!replaced) {
        write(to_.features[feature], chunk, rows, [&](size_t i) { return read[i]; });
        continue;
      }
      const FoldTable<uint8_t> table = codes_.tables[index];
      const std::span<const float> level_rows = codes_.statistics[index].of(0);
      const bool hides = codes_.hides[index];
      for (size_t i = 0; i < count; ++i) {
        const uint32_t place = place_of_code(read[i], own, shape.columns[index].levels);
        const RowFold row = codes_.folds ? codes_.folds[rows.begin + i] : RowFold{};
        const bool hidden = hides && row.hides(level_rows[place]);
        read[i] = static_cast<uint32_t>(table.of(hidden ? 0 : place, row.fold) - table.items);
      }
      for (uint32_t statistic = 0; statistic < table.statistics; ++statistic) {
        write(to_.features[shape.feature_of(index, statistic, width)], chunk, rows,
              [&](size_t i) -> uint32_t { return table.items[read[i] + statistic]; });
      }
      ++index;
    }
  }

  static bool is_dense(const FeatureBins& bins) {
    return bins.storage == Storage::column || bins.storage == Storage::packed;
  }

  template <class Code>
  void write(const FeatureBins bins, RowRange chunk, RowRange rows, const Code& code) const {
    if (!is_dense(bins)) return;
    const Group group = to_.groups[bins.group];
    uint8_t* cell = scratch_.cells + (chunk.end - chunk.begin) * group.bytes_before +
                    (rows.begin - chunk.begin) * group.row_bytes() +
                    size_t{bins.column} * group.cell_bytes;
    for (size_t i = 0; i < rows.end - rows.begin; ++i, cell += group.row_bytes()) {
      const uint32_t value = code(i) << bins.shift;
      cell[0] |= static_cast<uint8_t>(value);
      if (group.cell_bytes == 2) cell[1] = static_cast<uint8_t>(value >> 8);
    }
  }

  // Entries are numbered afresh, and those of features that are no longer sparse are left out.
  void copy_entries(RowRange rows) {
    const auto first_entry = [this](uint32_t feature) {
      return from_.features[feature].first_entry;
    };
    uint64_t count = 0;
    scratch_.offsets[0] = entries_written_;
    for (uint64_t row = rows.begin; row < rows.end; ++row) {
      for (uint64_t at = bins_.offsets[row]; at < bins_.offsets[row + 1]; ++at) {
        const uint32_t entry = bins_.entries[at];
        const uint32_t feature = std::ranges::upper_bound(sparse_, entry, {}, first_entry)[-1];
        if (to_.features[feature].storage != Storage::sparse) continue;
        scratch_.entries[count++] =
            entry - first_entry(feature) + to_.features[feature].first_entry;
      }
      scratch_.offsets[row - rows.begin + 1] = entries_written_ + count;
    }
    writer_.write_offsets(rows.begin, rows.end - rows.begin + 1, scratch_.offsets);
    writer_.write_entries(entries_written_, count, scratch_.entries, Space::host);
    entries_written_ += count;
  }

  Job& job_;
  const BinLayout& from_;
  const BinLayout& to_;
  BinView bins_;
  const StatisticCodes& codes_;
  const CopyScratch& scratch_;
  BinWriter writer_;
  std::vector<uint32_t> sparse_;  // the source's sparse features
  uint64_t entries_written_ = 0;
};

}  // namespace

void copy_with_statistics(Job& job, const Dataset& source, const StatisticCodes& codes,
                          const CopyScratch& scratch, Dataset& derived) {
  Copier copier(job, source, codes, scratch, derived);
  for (const RowRange page : source.bins.pages(scratch.page_bytes)) {
    for (uint64_t begin = page.begin; begin < page.end; begin += scratch.rows) {
      copier.copy({begin, std::min(page.end, begin + scratch.rows)});
    }
    source.bins.evict();
  }
}

}  // namespace leanboost
