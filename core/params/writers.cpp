#include "base/error.hpp"
#include "params/table.hpp"
#include "params/text.hpp"

namespace leanboost::parameters {
namespace {

template <class Items, class Write>
text::List written(const Items& items, const Write& write) {
  text::List list;
  for (const auto& item : items) list.push_back(write(item));
  return list;
}

}  // namespace

std::string text_of(std::optional<bool> value) { return !value ? "" : *value ? "true" : "false"; }

std::string text_of(const std::vector<double>& values) {
  return text_of(written(values, [](double value) { return format_number(value); }));
}

std::string text_of(const std::vector<std::string>& items) { return text::write_list(items); }

std::string text_of(const std::vector<std::vector<std::string>>& lists) {
  std::string all;
  for (const text::List& list : lists) all += concat(all.empty() ? "[" : ",[", text_of(list), "]");
  return all;
}

std::string text_of(const std::vector<MonotoneConstraint>& constraints) {
  return text_of(written(constraints, [](const MonotoneConstraint& each) {
    return concat(each.column ? *each.column + ":" : "", int{each.sign});
  }));
}

std::string text_of(const FeatureWeights& weights) {
  if (weights.columns.empty()) return text_of(weights.values);
  text::List items = weights.columns;
  for (size_t i = 0; i < items.size(); ++i) items[i] += ":" + format_number(weights.values[i]);
  return text_of(items);
}

std::string text_of(const ClassWeights& weights) {
  std::vector<text::List> lists;
  for (const auto& column : weights.columns) {
    lists.push_back(written(
        column, [](const auto& each) { return each.first + ":" + format_number(each.second); }));
  }
  return weights.balanced ? "balanced" : text_of(lists);
}

std::string text_of(DeviceChoice device) {
  if (device.kind != DeviceKind::cuda) return device.kind == DeviceKind::cpu ? "cpu" : "auto";
  return device.ordinal == 0 ? "cuda" : concat("cuda:", device.ordinal);
}

std::vector<std::string> refusals_of(const Entry& entry) {
  const auto sentence = [&](std::string_view where, std::string_view why) {
    return why.empty() ? "" : concat(entry.name, " cannot be used ", where, ": ", why, ".");
  };
  return {sentence("in training round by round", entry.refused.stepwise),
          sentence("for forecasting", entry.refused.forecast),
          sentence("on a cluster", entry.refused.cluster)};
}

}  // namespace leanboost::parameters
