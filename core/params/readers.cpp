#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "params/nearest.hpp"
#include "params/objective_names.hpp"
#include "params/table.hpp"
#include "params/text.hpp"

namespace leanboost::parameters {
namespace {

std::string_view take_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find(' '));
  rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  return word;
}

std::string describe_range(const Range& range) {
  const bool has_low = range.low > -Range::kNoLimit;
  const bool has_high = range.high < Range::kNoLimit;
  if (has_low && has_high && !range.above_low && !range.below_high) {
    return concat(" from ", range.low, " to ", range.high);
  }
  std::string text;
  if (has_low) text += concat(range.above_low ? " above " : " of at least ", range.low);
  if (has_high) text += concat(range.below_high ? " and below " : " and at most ", range.high);
  return text;
}

text::List to_list(const Entry& entry, std::string_view value) {
  auto items = text::read_list(value);
  if (!items) refuse(entry, value);
  return std::move(*items);
}

std::vector<text::List> to_lists(const Entry& entry, std::string_view value) {
  auto lists = text::read_lists(value);
  if (!lists) refuse(entry, value);
  return std::move(*lists);
}

// "name:number", or only the number, which is NaN if it cannot be read.
std::pair<std::optional<std::string>, double> named_number(const std::string& item) {
  const size_t start = item.rfind(':') + 1;  // 0 where there is no name
  return {start == 0 ? std::nullopt : std::optional(item.substr(0, start - 1)),
          text::read_number(std::string_view(item).substr(start)).value_or(NAN)};
}

std::string_view choices_of(const Values& values) {
  return values.read == read_objective ? objective_names() : values.choices;
}

}  // namespace

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  while (!text.empty()) found.push_back(take_word(text));
  return found;
}

std::string describe(const Values& values) {
  if (!values.wording.empty()) return std::string(values.wording);
  if (values.type == "flag") return "true or false";
  if (values.type == "integer") return "an integer" + describe_range(values.range);
  if (values.type == "number") return "a finite number" + describe_range(values.range);
  if (values.type == "list") return "one or more finite numbers" + describe_range(values.range);
  const auto choices = words(choices_of(values));
  std::string text;
  for (size_t i = 0; i < choices.size(); ++i) {
    if (i > 0) text += i + 1 < choices.size() ? ", " : " or ";
    text += choices[i];
  }
  return text;
}

void refuse(const Entry& entry, std::string_view value) {
  const auto choices = words(choices_of(entry.values));
  std::string hint(entry.help);
  if (choices.size() > 1 && entry.role != Role::compatible) {
    const std::string_view nearest = nearest_name(value, choices);
    if (!nearest.empty()) hint = concat("Did you mean '", nearest, "'?");
  }
  throw InvalidArgument(concat("parameter '", entry.name, "' must be ", describe(entry.values),
                               ", not ", quote(value), ". ", hint));
}

double to_number(const Entry& entry, std::string_view value) {
  const auto number = text::read_number(value);
  if (!number || !entry.values.range.holds(*number)) refuse(entry, value);
  return *number;
}

int64_t to_integer(const Entry& entry, std::string_view value) {
  const double number = to_number(entry, value);
  if (number != std::floor(number)) refuse(entry, value);
  return static_cast<int64_t>(number);
}

bool to_flag(const Entry& entry, std::string_view value) {
  const auto flag = text::read_flag(value);
  if (!flag) refuse(entry, value);
  return *flag;
}

uint64_t to_bytes(const Entry& entry, std::string_view value) {
  const auto bytes = text::read_bytes(value);
  if (!bytes) refuse(entry, value);
  return *bytes;
}

size_t to_choice(const Entry& entry, std::string_view value) {
  std::string_view rest = choices_of(entry.values);
  for (size_t index = 0; !rest.empty(); ++index) {
    if (take_word(rest) == value) return index;
  }
  refuse(entry, value);
}

std::vector<double> to_numbers(const Entry& entry, std::string_view value) {
  std::vector<double> numbers;
  for (const std::string& item : to_list(entry, value)) numbers.push_back(to_number(entry, item));
  return numbers;
}

void read_objective(const Entry& entry, std::string_view value, Draft& draft) {
  if (value == "reg:linear") value = "reg:squarederror";
  if (!value.empty()) to_choice(entry, value);
  draft.objective = value;
}

// Adds to the metrics already there. The names are the loss layer's to check.
void read_metrics(const Entry& entry, std::string_view value, Draft& draft) {
  constexpr size_t kMostMetrics = 256;
  auto& metrics = draft.eval_metric;
  for (std::string& name : to_list(entry, value)) {
    if (std::ranges::find(metrics, name) == metrics.end()) metrics.push_back(std::move(name));
    if (metrics.size() > kMostMetrics) refuse(entry, value);
  }
}

void read_maximize(const Entry& entry, std::string_view value, Draft& draft) {
  if (!value.empty()) draft.maximize = to_flag(entry, value);
}

void read_seed(const Entry& entry, std::string_view value, Draft& draft) {
  const auto bits = text::read_bits(value);
  if (!bits) refuse(entry, value);
  draft.seed = *bits;
}

void read_monotone(const Entry& entry, std::string_view value, Draft& draft) {
  auto& all = draft.monotone_constraints = {};
  for (const std::string& item : to_list(entry, value)) {
    auto [column, sign] = named_number(item);
    const bool mixed = !all.empty() && all[0].column.has_value() != column.has_value();
    if (mixed || (sign != -1 && sign != 0 && sign != 1)) refuse(entry, item);
    all.push_back({std::move(column), static_cast<int8_t>(sign)});
  }
}

void read_interactions(const Entry& entry, std::string_view value, Draft& draft) {
  draft.interaction_constraints = to_lists(entry, value);
}

void read_feature_weights(const Entry& entry, std::string_view value, Draft& draft) {
  auto& [values, columns] = draft.feature_weights = {};
  for (const std::string& item : to_list(entry, value)) {
    const auto [column, weight] = named_number(item);
    values.push_back(weight);
    if (column) columns.push_back(*column);
    const bool mixed = !columns.empty() && columns.size() != values.size();
    if (mixed || !std::isfinite(weight) || weight < 0) refuse(entry, item);
  }
}

void read_class_weight(const Entry& entry, std::string_view value, Draft& draft) {
  draft.class_weight = {.balanced = value == "balanced"};
  if (draft.class_weight.balanced) return;
  for (const text::List& items : to_lists(entry, value)) {
    auto& column = draft.class_weight.columns.emplace_back();
    for (const std::string& item : items) {
      const auto [label, weight] = named_number(item);
      if (!label || !std::isfinite(weight) || weight < 0) refuse(entry, item);
      column.emplace_back(*label, weight);
    }
  }
}

void read_missing(const Entry& entry, std::string_view value, Draft& draft) {
  const auto number = text::read_number(value == "NA" ? "nan" : value);
  if (!number) refuse(entry, value);
  draft.missing = *number;
}

void read_device(const Entry& entry, std::string_view value, Draft& draft) {
  const size_t colon = value.find(':');
  const std::string_view kind = value.substr(0, colon);
  if (text::equal_ignoring_case(kind, "cuda") || text::equal_ignoring_case(kind, "gpu")) {
    const auto ordinal = text::read_bits(kind == value ? "0" : value.substr(colon + 1));
    if (!ordinal || !entry.values.range.holds(static_cast<double>(*ordinal))) refuse(entry, value);
    draft.device = {DeviceKind::cuda, static_cast<int>(*ordinal)};
  } else if (text::equal_ignoring_case(value, "cpu")) {
    draft.device = {DeviceKind::cpu};
  } else if (text::equal_ignoring_case(value, "auto")) {
    draft.device = {DeviceKind::automatic};
  } else {
    refuse(entry, value);
  }
}

void read_threads(const Entry& entry, std::string_view value, Draft& draft) {
  draft.nthread = std::max(0, static_cast<int>(to_integer(entry, value)));
}

void read_spill_dir(const Entry& entry, std::string_view value, Draft& draft) {
  if (value.find('\0') != std::string_view::npos) refuse(entry, value);
  draft.spill_dir = value;
}

void read_tree_method(const Entry& entry, std::string_view value, Draft& draft) {
  to_choice(entry, value);
  draft.gpu_hist = value == "gpu_hist";
  draft.exact = value == "exact";
}

void read_predictor(const Entry& entry, std::string_view value, Draft& draft) {
  to_choice(entry, value);
  draft.gpu_predictor = value == "gpu_predictor";
}

void check_choice(const Entry& entry, std::string_view value, Draft& /*draft*/) {
  to_choice(entry, value);
}

void check_flag(const Entry& entry, std::string_view value, Draft& /*draft*/) {
  to_flag(entry, value);
}

void check_default(const Entry& entry, std::string_view value, Draft& /*draft*/) {
  const bool usual = entry.values.type == "flag"
                         ? to_flag(entry, value) == to_flag(entry, entry.default_value)
                         : to_number(entry, value) == to_number(entry, entry.default_value);
  if (!usual) refuse(entry, value);
}

}  // namespace leanboost::parameters
