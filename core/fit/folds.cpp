#include "fit/folds.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "plan/holdout.hpp"
#include "table/levels.hpp"

namespace leanboost {
namespace {

// Each row's group, numbered in order of appearance. Empty if the rows have no groups.
std::vector<uint32_t> group_of_rows(const Targets& targets, const FoldOptions& options) {
  const TargetView view = targets.view();
  std::vector<uint32_t> groups;
  if (!options.groups) {
    for (uint32_t group = 0; group < view.groups; ++group) {
      groups.resize(view.group_begin[group + 1], group);
    }
    return groups;
  }
  if (options.groups->length != view.rows) {
    throw InvalidArgument(
        concat("groups has ", options.groups->length, " values for ", view.rows, " rows"));
  }
  std::unordered_map<std::string, uint32_t> numbers;
  LabelText room;
  for (uint64_t row = 0; row < view.rows; ++row) {
    const auto label = read_label(*options.groups, row, kMissing, room);
    if (!label) throw InvalidArgument(concat("groups is missing at row ", row + targets.first_row));
    groups.push_back(numbers.emplace(*label, numbers.size()).first->second);
  }
  return groups;
}

// The largest groups go first, each to the fold with the fewest rows.
std::vector<uint32_t> deal_groups(std::vector<uint32_t> rows, const FoldOptions& options) {
  std::vector<uint64_t> sizes(*std::max_element(rows.begin(), rows.end()) + 1);
  if (sizes.size() < options.count) {
    throw InvalidArgument(concat(sizes.size(), " groups cannot fill ", options.count, " folds"));
  }
  for (const uint32_t group : rows) ++sizes[group];
  std::vector<uint32_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](uint32_t group) {
    return std::pair(~sizes[group],
                     options.shuffle ? hash_of(options.seed, Draw::folds, group) : group);
  };
  std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return rank(a) < rank(b); });
  std::vector<uint64_t> filled(options.count);
  std::vector<uint32_t> fold_of(sizes.size());
  for (const uint32_t group : order) {
    const auto lightest = std::min_element(filled.begin(), filled.end());
    fold_of[group] = static_cast<uint32_t>(lightest - filled.begin());
    *lightest += sizes[group];
  }
  for (uint32_t& row : rows) row = fold_of[row];
  return rows;
}

// Rows of weight zero are dealt apart, so that they move no other row.
// So are the later copies of a row, which then follow the `first` of their kind.
std::vector<uint32_t> deal_rows(const TargetView& targets, const FoldOptions& options,
                                const std::vector<uint32_t>& first) {
  const auto counts = [&](uint64_t row) {
    return targets.weight(row) > 0 && (first.empty() || first[row] == row);
  };
  const auto stratum_of = [&](uint64_t row) {
    const bool idle = !counts(row);
    const bool by_label = options.stratified && !idle && targets.label_columns > 0;
    return std::pair(idle, by_label ? targets.label(row) : 0);
  };
  std::map<std::pair<bool, double>, uint64_t> sizes;
  for (uint64_t row = 0; row < targets.rows; ++row) ++sizes[stratum_of(row)];
  std::map<std::pair<bool, double>, Dealer> dealers;
  uint32_t next = 0;  // the fold that gets the next spare row
  for (const auto& [stratum, size] : sizes) {
    std::vector<uint64_t> hands(options.count, size / options.count);
    for (uint64_t spare = 0; spare < size % options.count; ++spare) ++hands[next++ % options.count];
    dealers.emplace(stratum, Dealer(std::move(hands)));
  }
  std::vector<uint32_t> folds;
  uint64_t key = 0;
  for (uint64_t row = 0; row < targets.rows; ++row) {
    const double draw = options.shuffle ? uniform(hash_of(options.seed, Draw::folds, key)) : 0;
    key += counts(row) ? 1 : 0;
    folds.push_back(dealers.at(stratum_of(row)).deal(draw));
    if (!first.empty()) folds[row] = folds[first[row]];
  }
  return folds;
}

// For each row of positive weight, the first such row with its key. Any other stands for itself.
std::vector<uint32_t> first_with_key(std::vector<uint32_t> keys, const TargetView& targets) {
  std::unordered_map<uint32_t, uint32_t> firsts;
  for (uint32_t row = 0; row < keys.size(); ++row) {
    keys[row] = targets.weight(row) > 0 ? firsts.emplace(keys[row], row).first->second : row;
  }
  return keys;
}

std::vector<uint32_t> fold_of_rows(Job& job, const Dataset& dataset, const FoldOptions& options) {
  const TargetView targets = dataset.targets.view();
  std::vector<uint32_t> keys(options.groups ? 0 : targets.rows);
  const Units units =
      options.groups ? Units{} : find_units(job, dataset, targets.weights, keys.data());
  if (units.distinct_rows && targets.groups == 0) {
    return deal_rows(targets, options, first_with_key(std::move(keys), targets));
  }
  if (units.keyed) {
    std::unordered_map<uint32_t, uint32_t> numbers;
    for (uint32_t& key : keys) key = numbers.emplace(key, numbers.size()).first->second;
    return deal_groups(std::move(keys), options);
  }
  std::vector<uint32_t> groups = group_of_rows(dataset.targets, options);
  return groups.empty() ? deal_rows(targets, options, {}) : deal_groups(std::move(groups), options);
}

}  // namespace

std::vector<Fold> make_folds(Job& job, const Dataset& dataset, const FoldOptions& options) {
  const uint64_t rows = dataset.layout.rows;
  if (options.count < 2 || options.count > rows) {
    throw InvalidArgument(
        concat("the number of folds must be from 2 to the ", rows, " rows, not ", options.count));
  }
  const std::vector<uint32_t> fold_of = fold_of_rows(job, dataset, options);
  std::vector<Fold> folds(options.count);
  for (uint32_t row = 0; row < rows; ++row) folds[fold_of[row]].test.push_back(row);
  return folds;
}

}  // namespace leanboost
