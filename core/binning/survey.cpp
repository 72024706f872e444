#include <algorithm>
#include <cmath>
#include <utility>

#include "base/limits.hpp"
#include "binning/container_finder.hpp"
#include "binning/cut_finder.hpp"
#include "binning/dataset.hpp"
#include "binning/layout.hpp"
#include "binning/schema_finder.hpp"
#include "cluster/cluster.hpp"
#include "model/text_check.hpp"
#include "table/stored_targets.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

// What a survey holds for each feature from start to end: a summary, and how many rows are listed.
constexpr uint64_t kFeatureBytes = sizeof(Summary) + sizeof(uint64_t) + sizeof(uint32_t) + 1;

uint64_t pass_bytes(uint64_t channels, uint64_t columns) {
  return reader_bytes(channels, columns) + channels * (sizeof(ZeroKeys) + sizeof(Summary));
}

uint64_t layout_bytes(uint64_t features) {
  return features * sizeof(FeatureBins) + 2 * (features / kGroupColumns + 2) * sizeof(Group);
}

// The total is that of this worker's rows.
RowWeights weigh_rows(Job& job, const Targets& targets, Buffer& ranks) {
  const uint64_t rows = targets.shape.rows;
  RowWeights weights{.weights = targets.view().weights, .rows = rows, .total = rows};
  if (job.cluster || targets.shape.zero_weights) {
    ranks = Buffer(job, Space::host, rows * sizeof(uint32_t));
    rank_rows(job, targets.row_share, weights.weights, ranks.data<uint32_t>());
    weights.ranks = ranks.data<uint32_t>();
  }
  if (!targets.shape.weighted) return weights;
  // A worker with no rows still takes the others' samples with their weights.
  static constexpr float kNoWeight = 0;
  if (rows == 0) weights.weights = &kNoWeight;
  const double own = *std::max_element(weights.weights, weights.weights + rows);
  const auto largest = bits_as<double>(largest_of(job, bits_as<uint64_t>(own)));
  weights.scale = std::ldexp(1.0, 30 - std::ilogb(largest));
  weights.total = 0;
  for (uint64_t row = 0; row < rows; ++row) weights.total += weights.weight(row);
  return weights;
}

// A training set's summaries. An evaluation set is laid out by each worker for itself.
struct Summaries {
  std::vector<Summary> own;
  std::vector<Summary> shared;  // of all workers' rows; empty if they are not merged

  [[nodiscard]] std::span<const Summary> all() const { return shared.empty() ? own : shared; }
};

Summaries with_others(const Job& job, std::vector<Summary> own) {
  Summaries summaries{std::move(own)};
  if (!job.cluster) return summaries;
  summaries.shared = summaries.own;
  merge_items(job, std::span(summaries.shared),
              [](Summary& summary, const Summary& other) { summary.add(other); });
  return summaries;
}

// The passes that summarise a table under one schema.
struct Summariser {
  Job& job;
  Scanner& scanner;
  const Table& table;
  const RowWeights& weights;

  // With `cuts`, all of zero's bin counts as zero.
  [[nodiscard]] std::vector<Summary> run(const Schema& schema, const Cuts* cuts,
                                         const ReadOptions& options = {}) const {
    const size_t channels = options.features ? options.features->size() : schema.features.size();
    const Reservation counted(job.budget, Space::host, pass_bytes(channels, table.columns));
    const TableReader reader(schema, table, options);
    std::vector<ZeroKeys> zeros(channels);
    for (size_t channel = 0; channel < channels; ++channel) {
      const uint64_t key = value_key(reader.absent(channel));
      zeros[channel] = {key, key, key};
      const uint32_t feature = reader.feature(channel);
      if (cuts == nullptr || key == 0 || schema.features[feature].kind != FeatureKind::numeric)
        continue;
      const auto own = cuts->of(feature);
      const auto above = std::ranges::upper_bound(own, reader.absent(channel));
      zeros[channel].low = above == own.begin() ? 1 : value_key(above[-1]);
      zeros[channel].high = above == own.end() ? UINT64_MAX : value_key(*above) - 1;
    }
    std::vector<Summary> summaries(channels);
    scanner.summarise(reader, weights, zeros, summaries);
    for (size_t channel = 0; channel < channels; ++channel) {
      if (zeros[channel].absent != 0) continue;
      summaries[channel].missing_rows = table.rows - summaries[channel].other_rows;
      summaries[channel].missing_weight = weights.total - summaries[channel].weight;
    }
    return summaries;
  }
};

uint64_t fingerprint_of(std::span<const Summary> summaries, uint64_t rows) {
  uint64_t fingerprint = hash_of(rows);
  for (const Summary& summary : summaries) fingerprint = hash_of(fingerprint, summary.fingerprint);
  return fingerprint;
}

// Gives an origin to integer features that doubles would round, if their range is one that doubles
// can then hold exactly. Returns whether there was one.
bool set_origins(FoundSchema& found, std::span<const Summary> summaries) {
  bool any = false;
  for (size_t index = 0; index < summaries.size(); ++index) {
    Feature& feature = found.schema.features[index];
    if (!found.long_integers[index] || summaries[index].count == 0) continue;
    const double least = key_value(summaries[index].least);
    const double greatest = key_value(summaries[index].greatest);
    if (std::max(-least, greatest) < 0x1p53 || !(greatest - least <= 0x1p53)) continue;
    feature.origin = static_cast<int64_t>(std::clamp(least, -0x1p63, 0x1p63 - 1024));
    any = true;
  }
  return any;
}

// `zero_counted(i)`: summary i counts as zero exactly the rows in zero's bin.
BinLayout lay_out(const Summariser& passes, const Survey& survey, const Summaries& both,
                  FunctionRef<bool(size_t)> zero_counted) {
  const Schema& schema = *survey.schema;
  const std::span<const Summary> summaries = both.all();
  const bool shared = !both.shared.empty();
  const uint64_t own_rows = passes.table.rows;
  const uint64_t rows = shared ? survey.targets.shape.all_rows() : own_rows;
  std::vector<uint32_t> own_listed(both.shared.size());
  const auto not_zero = [](const Summary& summary) {
    return summary.missing_rows + summary.other_rows;
  };
  std::vector<FeatureBins> features(summaries.size());
  std::vector<uint64_t> listed(summaries.size());
  std::vector<uint32_t> recount;
  uint64_t ordered_levels = 0;
  for (uint32_t index = 0; index < features.size(); ++index) {
    const Feature& feature = schema.features[index];
    const Summary& summary = summaries[index];
    const auto cuts = survey.cuts->of(index);
    FeatureBins& bins = features[index];
    bins.categorical = feature.kind == FeatureKind::categorical;
    bins.has_missing = summary.missing_rows != 0;
    const size_t first = bins.has_missing ? 1 : 0;
    const size_t levels = bins.categorical ? feature.levels.size() : 0;
    bins.codes = static_cast<uint32_t>(first + std::max(cuts.size() + 1, levels));
    ordered_levels += feature.levels.size() - levels;
    const uint64_t zero_rows = rows - summary.missing_rows - summary.other_rows;
    listed[index] = rows - summary.missing_rows;
    if (shared) own_listed[index] = own_rows - both.own[index].missing_rows;
    // Only the bin of zero or that of missing values is ever left out.
    if (zero_rows <= summary.missing_rows) continue;
    const auto zero_bin =
        bins.categorical
            ? LevelMatcher(feature, false).find_number("0").value_or(0)
            : std::ranges::upper_bound(cuts, minus_origin(0.0, feature.origin)) - cuts.begin();
    bins.common_code = static_cast<uint32_t>(first + zero_bin);
    listed[index] = not_zero(summary);
    if (shared) own_listed[index] = not_zero(both.own[index]);
    if (!bins.categorical && !zero_counted(index) &&
        worth_listing(bins.codes, listed[index], rows)) {
      recount.push_back(index);
    }
  }
  if (!recount.empty()) {
    const Summaries exact =
        with_others(passes.job, passes.run(schema, survey.cuts.get(), {.features = recount}));
    for (size_t channel = 0; channel < recount.size(); ++channel) {
      listed[recount[channel]] = not_zero(exact.all()[channel]);
      if (shared) own_listed[recount[channel]] = not_zero(exact.own[channel]);
    }
  }
  const Reservation counted(passes.job.budget, Space::host, kLayoutScratchBytes * features.size());
  BinLayout layout = make_layout(rows, std::move(features), listed);
  layout.ordered_levels = ordered_levels;
  if (shared) keep_share(layout, own_rows, std::move(own_listed));
  return layout;
}

}  // namespace

void check_size(uint64_t rows, uint64_t columns) {
  if (columns == 0) throw InvalidArgument("the data has no columns");
  if (rows > kMaxRows) {
    throw InvalidArgument(concat("the data has ", rows, " rows; the limit is ", kMaxRows));
  }
  if (columns > kMaxColumns) {
    throw InvalidArgument(concat("the data has ", columns, " columns; the limit is ", kMaxColumns));
  }
}

Survey survey(Job& job, Scanner& scanner, const RawData& data, const Params& params,
              const SurveyOptions& options) {
  const Table& table = *data.table;
  check_size(table.rows, table.columns);
  const Reservation read_ahead(job.budget, Space::host, plan_reading(job, table));
  Survey result{.targets = read_targets(job, data, options.classes),
                .max_bin = params.max_bin,
                .max_categories = params.max_categories,
                .reading = table.reading,
                .has_given_cuts = options.cuts != nullptr};
  Buffer ranks;
  const RowWeights weights = weigh_rows(job, result.targets, ranks);
  const Summariser passes{job, scanner, table, weights};
  const size_t features = options.schema ? options.schema->features.size() : table.columns;
  const uint64_t shared = job.cluster ? features : 0;
  const Reservation scratch(job.budget, Space::host,
                            kFeatureBytes * features + 2 * sizeof(Summary) * shared);
  result.description =
      Reservation(job.budget, Space::host, layout_bytes(features) + sizeof(uint32_t) * shared);
  const auto describe = [&](Reservation& part) {
    const uint64_t bytes = part.bytes();
    part.resize(0);
    result.description.resize(result.description.bytes() + bytes);
  };

  Summaries summaries;
  std::vector<uint8_t> zero_alone;
  if (options.cuts) {
    result.schema = options.schema;
    result.cuts = options.cuts;
    summaries.own = passes.run(*result.schema, result.cuts.get());
  } else {
    FoundSchema found = find_schema(job, scanner, table, weights, params, options.schema.get(),
                                    data.targets.first_row);
    const auto summarise = [&] { return with_others(job, passes.run(found.schema, nullptr)); };
    summaries = summarise();
    if (set_origins(found, summaries.all())) summaries = summarise();
    RowWeights among_all = weights;
    among_all.total = total_of(job, weights.total);
    FoundCuts cuts =
        find_cuts(job, scanner, found.schema, table, among_all, summaries.all(), params.max_bin);
    for (size_t index = 0; index < cuts.needs_doubles.size(); ++index) {
      if (cuts.needs_doubles[index] != 0) found.schema.features[index].needs_doubles = true;
    }
    note_values(summaries.all(), among_all.total, found.schema);
    check_utf8(found.schema, result.targets.classes);
    describe(found.reservation);
    describe(cuts.reservation);
    result.schema = std::make_shared<const Schema>(std::move(found.schema));
    result.cuts = std::make_shared<const Cuts>(std::move(cuts.cuts));
    zero_alone = std::move(cuts.zero_alone);
  }
  for (const Summary& own : summaries.own) result.present_cells += table.rows - own.missing_rows;
  result.fingerprint = fingerprint_of(summaries.own, table.rows);
  result.layout = lay_out(passes, result, summaries, [&](size_t index) {
    const Summary& summary = summaries.all()[index];
    return options.cuts || (zero_alone[index] != 0 && summary.count == summary.other_rows);
  });
  return result;
}

SurveyBound bound_survey(uint64_t rows, uint64_t columns, const Params& params, int threads,
                         Space space) {
  check_size(rows, columns);
  if (rows == 0) throw InvalidArgument("the data has no rows");
  const uint64_t bins = std::min<uint64_t>(params.max_bin, rows);
  const auto codes =
      static_cast<uint32_t>(params.max_bin == 256 ? std::min<uint64_t>(bins + 1, 256) : bins + 1);
  SurveyBound bound;
  bound.layout =
      make_layout(rows, std::vector<FeatureBins>(columns, {.codes = codes, .has_missing = true}),
                  std::vector<uint64_t>(columns, rows));
  // Features with fewer codes would be packed, into cells of any value.
  for (Group& group : bound.layout.groups) group.cell_values = std::max(group.cell_values, 256U);
  bound.description_bytes =
      layout_bytes(columns) + columns * sizeof(Feature) + 8 * (columns * bins + 1);
  const auto scratch = [&](bool least) {
    const CutScratch cuts = bound_cut_scratch(rows, columns, params.max_bin, threads, least);
    const uint64_t ranks = rows * sizeof(uint32_t);
    const uint64_t on_device = cuts.samples + 2 * ranks + device_pass_bytes(columns, 0, {});
    return Bytes{
        ranks + kFeatureBytes * columns + std::max(cuts.host, pass_bytes(columns, columns)),
        space == Space::device ? on_device : 0};
  };
  bound.scratch = scratch(false);
  bound.least_scratch = scratch(true);
  return bound;
}

void check_table_unchanged(Job& job, Scanner& scanner, const Dataset& dataset) {
  const Table& table = kept_table(dataset);
  if (as_streamed(&table) != nullptr) return;  // each pass checks that for itself
  const RowWeights weights{.rows = table.rows, .total = table.rows};
  const Summariser passes{job, scanner, table, weights};
  if (fingerprint_of(passes.run(*dataset.schema, nullptr), table.rows) == dataset.fingerprint)
    return;
  throw InvalidArgument(
      "the data has changed since the Dataset was made from it; make a new Dataset");
}

}  // namespace leanboost
