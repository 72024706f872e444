#include "prepare/folds.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <tuple>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "prepare/holdout.hpp"
#include "table/levels.hpp"
#include "table/pieces.hpp"

namespace leanboost {
namespace {

using Numbers = Array<uint32_t>;

constexpr uint64_t kStratumBytes = 256;  // in the maps below, without what each fold adds

// For each row of positive weight, the first such row with its key. Any other stands for itself.
template <class Key>
Numbers first_with_key(const Job& job, std::span<const Key> keys, const float* weights) {
  Numbers firsts(job, keys.size());
  const Numbers places(job, keys.size() * 3 / 2 + 1);
  std::ranges::fill(places, UINT32_MAX);
  for (uint32_t row = 0; row < keys.size(); ++row) {
    firsts[row] = row;
    if (weights != nullptr && weights[row] == 0) continue;
    size_t at = mix64(keys[row]) % places.size();
    while (places[at] != UINT32_MAX && keys[places[at]] != keys[row]) at = (at + 1) % places.size();
    firsts[row] = places[at] = std::min(places[at], row);
  }
  return firsts;
}

// Each row's group, numbered in order of appearance.
template <class Key>
Numbers numbered(const Job& job, std::span<const Key> keys) {
  Numbers groups = first_with_key(job, keys, nullptr);
  for (uint32_t row = 0, count = 0; row < groups.size(); ++row) {
    groups[row] = groups[row] == row ? count++ : groups[groups[row]];
  }
  return groups;
}

// Labels are known by a hash of 64 bits, so that their text takes no room.
Numbers groups_in(Job& job, const Column& column, const Targets& targets) {
  if (column.length != targets.shape.rows) {
    throw InvalidArgument(
        concat("groups has ", column.length, " values for ", targets.shape.rows, " rows"));
  }
  const Array<uint64_t> keys(job, column.length);
  const auto read = [&](const Column& piece, size_t first) {
    job.interrupt.poll();
    LabelText room;
    for (size_t row = first; row < first + piece.length; ++row) {
      const auto label = read_label(piece, row - first, kMissing, room);
      if (!label)
        throw InvalidArgument(concat("groups is missing at row ", row + targets.first_row));
      keys[row] = hash_label(*label);
    }
  };
  const uint64_t converted = column.pieces ? column.length * column.pieces->row_bytes : 0;
  const Reservation counted(job.budget, Space::host, std::min(kPieceBytes, converted));
  column.pieces ? for_each_piece(column, read) : read(column, 0);
  return numbered<uint64_t>(job, keys);
}

// The largest groups go first, each to the fold with the fewest rows or, if stratified, to the one
// that has least of its classes.
Numbers deal_groups(const Job& job, Numbers rows, const TargetView& targets,
                    const FoldOptions& options) {
  const uint32_t count = std::ranges::max(rows) + 1;
  if (count < options.count) {
    throw InvalidArgument(concat(count, " groups cannot fill ", options.count, " folds"));
  }
  const Numbers sizes(job, count);
  std::ranges::fill(sizes, 0);
  for (const uint32_t group : rows) ++sizes[group];
  const Numbers order(job, rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t row) {
    const uint32_t group = rows[row];
    return std::tuple(~sizes[group],
                      options.shuffle ? hash_of(options.seed, Draw::folds, group) : group, row);
  });
  const bool stratified = options.stratified.value_or(false);
  Reservation counted(job.budget, Space::host, 0);
  std::map<double, std::vector<uint64_t>> strata;  // the rows in each fold, and then in all
  for (uint64_t row = 0; stratified && row < targets.rows; ++row) {
    ++strata.try_emplace(targets.label(row), options.count + 1).first->second.back();
    counted.resize(strata.size() * (kStratumBytes + 8 * options.count));
  }
  std::vector<std::pair<double, uint64_t>> loads(options.count);  // of these classes, and in rows
  for (std::span<const uint32_t> rest = order; !rest.empty();) {
    const auto own = rest.first(sizes[rows[rest[0]]]);
    rest = rest.subspan(own.size());
    for (auto& load : loads) load.first = 0;
    for (const uint32_t row : stratified ? own : own.first(0)) {
      const std::vector<uint64_t>& filled = strata[targets.label(row)];
      const auto total = static_cast<double>(filled.back());
      for (uint32_t fold = 0; fold < options.count; ++fold) {
        loads[fold].first += static_cast<double>(filled[fold]) / total / total;
      }
    }
    const auto fold = static_cast<uint32_t>(std::ranges::min_element(loads) - loads.begin());
    loads[fold].second += own.size();
    for (const uint32_t row : own) {
      rows[row] = fold;
      if (stratified) ++strata[targets.label(row)][fold];
    }
  }
  return rows;
}

// Rows of weight zero are dealt apart, so that they move no other row.
// So are the later copies of a row, which then follow the `first` of their kind.
Numbers deal_rows(const Job& job, const TargetView& targets, const FoldOptions& options,
                  const Numbers& first) {
  const bool stratified = options.stratified.value_or(options.has_classes);
  const auto counts = [&](uint64_t row) {
    return targets.weight(row) > 0 && (first.empty() || first[row] == row);
  };
  const auto stratum_of = [&](uint64_t row) {
    const bool idle = !counts(row);
    return std::pair(idle, stratified && !idle ? targets.label(row) : 0);
  };
  Reservation counted(job.budget, Space::host, 0);
  std::map<std::pair<bool, double>, uint64_t> sizes;
  for (uint64_t row = 0; row < targets.rows; ++row) {
    if (++sizes[stratum_of(row)] > 1) continue;
    counted.resize(sizes.size() * (kStratumBytes + 8 * options.count));
  }
  std::map<std::pair<bool, double>, Dealer> dealers;
  uint32_t next = 0;  // the fold that gets the next spare row
  for (const auto& [stratum, size] : sizes) {
    std::vector<uint64_t> hands(options.count, size / options.count);
    for (uint64_t spare = 0; spare < size % options.count; ++spare) ++hands[next++ % options.count];
    dealers.emplace(stratum, Dealer(std::move(hands)));
  }
  Numbers folds(job, targets.rows);
  uint64_t key = 0;
  for (uint64_t row = 0; row < targets.rows; ++row) {
    const double draw = options.shuffle ? uniform(hash_of(options.seed, Draw::folds, key)) : 0;
    key += counts(row) ? 1 : 0;
    folds[row] = dealers.at(stratum_of(row)).deal(draw);
    if (!first.empty()) folds[row] = folds[first[row]];
  }
  return folds;
}

Numbers fold_of_rows(Job& job, const Dataset& dataset, const FoldOptions& options) {
  const TargetView targets = dataset.targets.view();
  if (options.groups) {
    return deal_groups(job, groups_in(job, *options.groups, dataset.targets), targets, options);
  }
  Numbers keys(job, targets.rows);
  const Units units = find_units(job, dataset, targets.weights, keys.data());
  if (targets.groups == 0 && (units.distinct_rows || !units.keyed)) {
    keys = units.keyed ? first_with_key<uint32_t>(job, keys, targets.weights) : Numbers();
    return deal_rows(job, targets, options, keys);
  }
  for (uint32_t group = 0; !units.keyed && group < targets.groups; ++group) {
    std::fill(&keys[targets.group_begin[group]], keys.data() + targets.group_begin[group + 1],
              group);
  }
  keys = numbered<uint32_t>(job, keys);
  return deal_groups(job, std::move(keys), targets, options);
}

// The ranking groups, or else the rows of positive weight, are cut into one more run than there are
// folds. The first run only trains, and takes what does not divide.
std::vector<Fold> forward_folds(const Targets& own, const FoldOptions& options) {
  if (options.groups || own.shape.has_holdout_keys) refuse_time_with_groups();
  if (options.stratified.value_or(false)) {
    throw InvalidArgument("has_time keeps the folds in order, so they cannot be stratified");
  }
  const TargetView targets = own.view();
  const uint64_t all = targets.groups > 0 ? targets.groups : targets.rows;
  const auto begin = [&](uint64_t unit) {
    return targets.groups > 0 ? targets.group_begin[unit] : unit;
  };
  uint64_t units = 0;
  for (uint64_t unit = 0; unit < all; ++unit) units += targets.weight(begin(unit)) > 0 ? 1 : 0;
  const uint64_t each = units / (options.count + uint64_t{1});
  if (each == 0) {
    throw InvalidArgument(concat("under has_time, ", options.count, " folds need more than ", units,
                                 targets.groups > 0 ? " groups" : " rows"));
  }
  std::vector<Fold> folds(options.count);
  uint64_t unit = all;
  for (Fold& fold : std::views::reverse(folds)) {
    const uint64_t end = begin(unit);
    for (uint64_t left = each; left > 0;) left -= targets.weight(begin(--unit)) > 0 ? 1 : 0;
    fold.train_end = begin(unit);
    fold.test.resize(end - fold.train_end);
    std::iota(fold.test.begin(), fold.test.end(), static_cast<uint32_t>(fold.train_end));
  }
  return folds;
}

// Hold-out groups are known by 32 bits, so among many a few look alike by chance.
void check_groups(const Job& job, const Fold& fold, const Numbers& groups,
                  const TargetView& targets, std::string_view name) {
  const Array<uint8_t> sides(job, std::ranges::max(groups) + 1);
  std::ranges::fill(sides, 0);
  const auto mark = [&](uint64_t row, uint8_t side) {
    if (targets.weight(row) > 0) sides[groups[row]] |= side;
  };
  for (const uint32_t row : fold.test) mark(row, 1);
  for_each_training_row(&fold, targets.rows, [&](uint64_t row) { mark(row, 2); });
  const auto count = [&](uint8_t side) {
    return static_cast<double>(std::ranges::count(sides, side));
  };
  const double chance = name == "holdout_groups" ? count(1) * count(2) * 0x1p-32 : 0;
  if (count(3) <= (chance < 1e-6 ? 0 : 8 + 2 * chance)) return;
  throw InvalidArgument(concat(count(3), " of the ", name, " would be on both sides of a split"));
}

void check_apart(const Fold& fold, const Targets& targets) {
  std::vector<bool> trains(fold.train.empty() ? 0 : targets.shape.rows);
  for (const uint32_t row : fold.train) trains[row] = true;
  for (const uint32_t row : fold.test) {
    if (trains.empty() || !trains[row]) continue;
    throw InvalidArgument(concat("row ", row + targets.first_row, " is on both sides of a split"));
  }
}

}  // namespace

void for_each_training_row(const Fold* fold, uint64_t rows, FunctionRef<void(uint64_t)> visit) {
  if (fold != nullptr && !fold->train.empty()) {
    for (const uint32_t row : fold->train) visit(row);
    return;
  }
  std::vector<bool> tested(fold != nullptr ? rows : 0);
  for (size_t at = 0; fold != nullptr && at < fold->test.size(); ++at)
    tested[fold->test[at]] = true;
  for (uint64_t row = 0; row < (fold != nullptr ? std::min(rows, fold->train_end) : rows); ++row) {
    if (fold == nullptr || !tested[row]) visit(row);
  }
}

std::vector<Fold> make_folds(Job& job, const Dataset& dataset, const FoldOptions& options) {
  const uint64_t rows = dataset.layout.rows;
  if (options.count < 2 || options.count > rows) {
    throw InvalidArgument(
        concat("the number of folds must be from 2 to the ", rows, " rows, not ", options.count));
  }
  if (options.stratified.value_or(false) && dataset.targets.shape.label_columns == 0) {
    throw InvalidArgument("stratified folds need labels");
  }
  if (options.has_time) return forward_folds(dataset.targets, options);
  const Numbers fold_of = fold_of_rows(job, dataset, options);
  const Reservation counted(job.budget, Space::host, rows * sizeof(uint32_t));
  std::vector<size_t> sizes(options.count);
  for (const uint32_t fold : fold_of) ++sizes[fold];
  std::vector<Fold> folds(options.count);
  for (uint32_t fold = 0; fold < options.count; ++fold) folds[fold].test.reserve(sizes[fold]);
  for (uint32_t row = 0; row < rows; ++row) folds[fold_of[row]].test.push_back(row);
  const TargetShape& shape = dataset.targets.shape;
  if (options.groups && (shape.has_holdout_keys || shape.groups > 0)) {
    check_folds(job, dataset.targets, folds, {});
  }
  return folds;
}

void check_folds(Job& job, const Targets& targets, std::span<const Fold> folds,
                 const FoldOptions& options) {
  const uint64_t rows = targets.shape.rows;
  const Numbers groups = options.groups ? groups_in(job, *options.groups, targets) : Numbers();
  const Numbers keys = targets.shape.has_holdout_keys
                           ? numbered<uint32_t>(job, {targets.holdout_keys.data<uint32_t>(), rows})
                           : Numbers();
  const TargetView view = targets.view();
  const Numbers queries = view.groups > 0 ? Numbers(job, rows) : Numbers();
  for (uint32_t group = 0; group < view.groups; ++group) {
    std::fill(queries.data() + view.group_begin[group],
              queries.data() + view.group_begin[group + 1], group);
  }
  for (const Fold& fold : folds) {
    if (fold.test.empty()) throw InvalidArgument("each fold needs rows of the data to test on");
    const uint64_t last = std::max(std::ranges::max(fold.test),
                                   fold.train.empty() ? 0 : std::ranges::max(fold.train));
    if (last >= rows) {
      throw InvalidArgument(concat("a hold-out names row ", last + targets.first_row,
                                   ", but there are ", rows, " rows"));
    }
    check_apart(fold, targets);
    if (!groups.empty()) check_groups(job, fold, groups, targets.view(), "groups");
    if (!keys.empty()) check_groups(job, fold, keys, targets.view(), "holdout_groups");
    if (!queries.empty()) check_groups(job, fold, queries, targets.view(), "ranking groups");
    if (!options.has_time) continue;
    const uint64_t first = std::ranges::min(fold.test);
    for_each_training_row(&fold, rows, [&](uint64_t row) {
      if (row < first) return;
      throw InvalidArgument(concat(
          "under has_time a split must train on earlier rows only, but row ",
          row + targets.first_row, " trains and row ", first + targets.first_row, " is held out"));
    });
  }
}

}  // namespace leanboost
