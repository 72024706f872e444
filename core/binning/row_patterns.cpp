#include "binning/row_patterns.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "base/hash.hpp"
#include "binning/bin_reader.hpp"
#include "cluster/cluster.hpp"

namespace leanboost {
namespace {

constexpr size_t kBlockRows = 256;
constexpr uint32_t kFineCodes = 64;

bool has_even_steps(std::span<const double> cuts) {
  double least = HUGE_VAL;
  for (size_t at = 1; at < cuts.size(); ++at) least = std::min(least, cuts[at] - cuts[at - 1]);
  return cuts.size() > 1 &&
         cuts.back() - cuts.front() < 2 * least * static_cast<double>(cuts.size());
}

}  // namespace

ComparedColumns::ComparedColumns(const Dataset& data, std::vector<Grain> ids)
    : left_out(std::move(ids)) {
  for (size_t feature = 0; feature < data.layout.features.size(); ++feature) {
    const Grain grain = data.cuts->grains[feature];
    if (leaves_out(grain)) continue;
    const FeatureBins& bins = data.layout.features[feature];
    measured = measured || grain == Grain::measured || grain == Grain::unique;
    varied += bins.codes > (bins.has_missing ? 3 : 2) ? 1 : 0;
    fine += bins.codes >= kFineCodes ? 1 : 0;
    possible_patterns *= bins.codes;
    if (bins.categorical || has_even_steps(data.cuts->of(feature)))
      longest_run = std::max(longest_run, bins.codes);
  }
}

void hash_codes(Job& job, const Dataset& data, const ComparedColumns& columns, uint32_t* keys) {
  const BinLayout& layout = data.layout;
  const auto factor = [&](size_t feature) {
    return columns.leaves_out(data.cuts->grains[feature]) ? 0 : hash_of(feature) | 1;
  };
  std::vector<uint32_t> dense;
  std::vector<uint32_t> sparse;
  uint64_t unlisted = 0;
  for (uint32_t feature = 0; feature < layout.features.size(); ++feature) {
    const FeatureBins& bins = layout.features[feature];
    if (bins.storage == Storage::constant) continue;
    (bins.storage == Storage::sparse ? sparse : dense).push_back(feature);
    if (bins.storage == Storage::sparse) unlisted += bins.common_code * factor(feature);
  }
  const auto first_entry = [&](uint32_t feature) { return layout.features[feature].first_entry; };
  const auto listed = [&](const BinView& view, uint64_t row) {
    uint64_t sum = 0;
    const uint64_t* offset = view.offsets + (row - view.first_row);
    for (uint64_t at = offset[0]; at < offset[1]; ++at) {
      const uint32_t entry = view.entries[at - view.first_offset];
      const uint32_t feature = *--std::ranges::upper_bound(sparse, entry, {}, first_entry);
      const uint64_t code = entry - first_entry(feature);
      sum += (code - layout.features[feature].common_code) * factor(feature);
    }
    return sum;
  };
  for_each_page(job, data, [&](const BinView& view, RowRange page) {
    job.for_blocks(page.end - page.begin, kBlockRows, [&](size_t begin, size_t end, int) {
      const uint64_t first = page.begin + begin;
      std::array<uint64_t, kBlockRows> sums{};
      for (const uint32_t feature : dense) {
        const FeatureBins bins = layout.features[feature];
        const uint64_t by = factor(feature);
        for (size_t i = 0; i < end - begin; ++i) {
          sums[i] += view.code(bins, layout.groups.data(), first + i) * by;
        }
      }
      for (size_t i = 0; i < end - begin; ++i) {
        const uint64_t rest = sparse.empty() ? 0 : unlisted + listed(view, first + i);
        keys[first + i] = static_cast<uint32_t>(hash_of(sums[i] + rest));
      }
    });
  });
}

uint32_t hash_labels(const TargetView& targets, uint64_t row) {
  uint64_t hash = 0;
  for (uint32_t column = 0; column < targets.label_columns; ++column) {
    hash = hash_of(hash, bits_as<uint64_t>(targets.label(row, column) + 0.0));
  }
  return static_cast<uint32_t>(hash);
}

PatternSample sample_patterns(const Job& job, const TargetView& targets, const uint32_t* keys,
                              double share) {
  PatternSample sample;
  const auto add = [&](uint32_t pattern, uint32_t label, uint64_t rows) {
    auto& labels = sample[pattern];
    if (labels.size() <= kMostLabels) labels[label] += rows;
  };
  for (uint64_t row = 0; row < targets.rows; ++row) {
    if (targets.weight(row) > 0 && keys[row] < share * 0x1p32) {
      add(keys[row], hash_labels(targets, row), 1);
    }
  }
  if (job.cluster) {
    using Count = std::array<uint64_t, 2>;
    const auto take = [&](bool own, uint64_t pattern, std::string_view record) {
      Count count{};
      record.copy(reinterpret_cast<char*>(count.data()), sizeof(count));
      if (!own) add(static_cast<uint32_t>(pattern), static_cast<uint32_t>(count[0]), count[1]);
    };
    Sharing sharing(job, take);
    for (const auto& [pattern, labels] : PatternSample(sample)) {
      for (const auto& [label, rows] : labels) {
        const Count count{label, rows};
        sharing.put(pattern, {reinterpret_cast<const char*>(count.data()), sizeof(count)});
      }
    }
    sharing.finish();
  }
  std::erase_if(sample, [](const auto& pattern) { return pattern.second.size() > kMostLabels; });
  return sample;
}

}  // namespace leanboost
