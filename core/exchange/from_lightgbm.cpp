#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "exchange/assemble.hpp"
#include "exchange/lightgbm_text.hpp"
#include "model/validate.hpp"
#include "params/table.hpp"

namespace leanboost {
namespace {

// LightGBM reads anything no larger than this as zero.
constexpr double kZero = 1e-35F;
// What its file has for an infinite threshold.
constexpr double kInfinite = 1e300;

// "custom" predicts the margin, for the losses that leanboost cannot go on training with.
constexpr std::array<std::pair<std::string_view, std::string_view>, 16> kObjectives{{
    {"regression", "reg:squarederror"},
    {"regression_l1", "reg:absoluteerror"},
    {"poisson", "count:poisson"},
    {"gamma", "reg:gamma"},
    {"tweedie", "reg:tweedie"},
    {"binary", "binary:logistic"},
    {"multiclass", "multi:softprob"},
    {"multiclassova", "binary:logistic"},
    {"cross_entropy", "reg:logistic"},
    {"lambdarank", "rank:ndcg"},
    {"rank_xendcg", "rank:ndcg"},
    {"huber", "custom"},
    {"fair", "custom"},
    {"quantile", "custom"},
    {"mape", "custom"},
    {"custom", "custom"},
}};

// Sets the objective from a text such as "binary sigmoid:1", and gives the scale of the margins.
double read_objective(const Document& document, ModelParts& parts) {
  const Document* stored = document.find("objective");
  const std::string text = stored != nullptr ? stored->text : "custom";
  const std::string name = text.substr(0, text.find(' '));
  const auto found = std::ranges::find(kObjectives, name, [](auto& pair) { return pair.first; });
  if (found == kObjectives.end() || text.ends_with(" sqrt")) {
    refuse_import(concat("leanboost lacks the link of the objective '", text, "'"));
  }
  parts.objective = found->second;
  constexpr std::string_view kScale = "sigmoid:";
  const size_t at = text.find(kScale);
  if (at == std::string::npos) return 1;
  return Document{.text = text.substr(at + kScale.size()), .key = "sigmoid"}.number();
}

struct MissingTypes {
  bool zero = false;
  bool nan = false;
};

// The bits of a split's decision_type.
constexpr uint32_t kCategorical = 1;
constexpr uint32_t kDefaultLeft = 2;
constexpr uint32_t kZeroIsMissing = 4;
constexpr uint32_t kNanIsMissing = 8;

// The numbers of a line, which is then named in the errors of reading them.
Document numbers_of(const Document& lines, std::string_view key, bool needed = true) {
  const Document* line = needed ? &lines[key] : lines.find(key);
  return {.numbers = line != nullptr ? line->numbers_in_text(" ") : std::vector<double>(),
          .key = std::string(key)};
}

// A set is a run of 32-bit words, with a bit for each code that goes left.
std::vector<uint32_t> read_set(const Document& bounds, const Document& words, uint32_t set) {
  std::vector<uint32_t> codes;
  const uint32_t begin = bounds.count_at(set);
  for (uint32_t at = begin; at < bounds.count_at(size_t{set} + 1); ++at) {
    for (uint32_t word = words.count_at(at); word != 0; word &= word - 1) {
      codes.push_back((at - begin) * 32 + std::countr_zero(word));
    }
  }
  return codes;
}

// `most` is the greatest value that goes left.
void read_threshold(double most, uint32_t type, ForeignNode& node, MissingTypes& seen) {
  seen.zero |= (type & kZeroIsMissing) != 0;
  seen.nan |= (type & kNanIsMissing) != 0;
  const bool has_missing = (type & (kZeroIsMissing | kNanIsMissing)) != 0;
  node.missing_left = has_missing ? (type & kDefaultLeft) != 0 : most >= 0;
  if (most >= kInfinite) {
    node.threshold = -HUGE_VAL;
    node.swap_children();
  } else if (std::abs(most) <= kZero) {
    node.threshold = most < 0 ? -kZero : std::nextafter(kZero, HUGE_VAL);
  } else {
    node.threshold = std::nextafter(most, HUGE_VAL);
  }
}

// The splits come first, and then the leaves, which the file numbers from -1 down. Covers are
// counts of rows, by which LightGBM weighs its own SHAP values.
std::vector<ForeignNode> read_tree(const Document& tree, MissingTypes& seen) {
  if (const Document* linear = tree.find("is_linear"); linear != nullptr && linear->text != "0") {
    refuse_import("its leaves are linear, and treat missing values as leanboost's do not");
  }
  const Document values = numbers_of(tree, "leaf_value");
  const size_t leaves = values.numbers.size();
  if (leaves == 0 || leaves != tree["num_leaves"].count()) refuse_model("a tree lacks a leaf");
  const size_t splits = leaves - 1;
  const auto line = [&](std::string_view key) { return numbers_of(tree, key, splits > 0); };
  const Document left = line("left_child"), right = line("right_child");
  const Document features = line("split_feature"), thresholds = line("threshold");
  const Document types = line("decision_type"), gains = line("split_gain");
  const Document split_rows = line("internal_count"), leaf_rows = line("leaf_count");
  const Document bounds = numbers_of(tree, "cat_boundaries", false);
  const Document words = numbers_of(tree, "cat_threshold", false);
  const auto child = [&](const Document& children, size_t at) {
    const double number = children.number_at(at);
    if (number == 0) refuse_model("a node has two parents");
    return children.whole(number > 0 ? number : static_cast<double>(splits) - 1 - number);
  };
  std::vector<ForeignNode> nodes(splits + leaves);
  uint32_t next_set = 0;
  for (size_t at = 0; at < splits; ++at) {
    ForeignNode& node = nodes[at];
    node = {child(left, at), child(right, at), features.count_at(at)};
    node.gain = gains.number_at(at);
    node.cover = split_rows.number_at(at);
    if ((types.count_at(at) & kCategorical) == 0) {
      read_threshold(thresholds.number_at(at), types.count_at(at), node, seen);
      continue;
    }
    if (thresholds.count_at(at) != next_set) refuse_model("its sets of levels are misplaced");
    node.codes = read_set(bounds, words, next_set++);  // all else, and missing values, go right
  }
  for (size_t leaf = 0; leaf < leaves; ++leaf) {
    nodes[splits + leaf].value = values.numbers[leaf];
    if (!leaf_rows.numbers.empty()) nodes[splits + leaf].cover = leaf_rows.number_at(leaf);
  }
  return nodes;
}

// None if LightGBM made them up.
Labels read_names(const Document& header, size_t columns) {
  Labels names;
  bool made_up = true;
  for (const std::string_view name : parameters::words(header["feature_names"].text)) {
    made_up = made_up && name == concat("Column_", names.size());
    names.emplace_back(name);
  }
  if (names.size() != columns) refuse_model("it does not name every column");
  return made_up ? Labels() : names;
}

// The least and the greatest value, or code, that training saw in a column.
struct Seen {
  bool categorical = false;
  double least = 0;
  double greatest = 0;
};

// Of the columns that were not constant.
std::map<uint32_t, Seen> read_seen(const Document& header, size_t columns) {
  std::map<uint32_t, Seen> all;
  uint32_t column = 0;
  for (const std::string_view info : parameters::words(header["feature_infos"].text)) {
    if (column++ == columns) refuse_model("it describes a column that it lacks");
    if (info == "none") continue;
    const bool categorical = !info.starts_with('[');
    std::vector<double> values =
        Document{.text = std::string(info), .key = "feature_infos"}.numbers_in_text("[:]");
    std::erase_if(values,
                  [&](double each) { return std::isnan(each) || (categorical && each < 0); });
    if (values.empty()) continue;
    all[column - 1] = {categorical, std::ranges::min(values), std::ranges::max(values)};
  }
  return all;
}

// LightGBM's R package numbers a factor's levels from 1, and gives the code 0 to missing values. A
// file leaves out rare codes, so only a code past the last from 0 shows that. Gives those columns.
std::set<uint32_t> count_from_one(const LightgbmText& file, const std::map<uint32_t, Seen>& seen,
                                  const ImportOptions& options, ForeignModel& foreign) {
  std::set<uint32_t> columns;
  for (const uint32_t column : foreign.given_levels) {
    const auto own = seen.find(column);
    if (own == seen.end()) continue;
    std::optional<int> shows;
    if (!options.frame_levels.empty() || (file.is_from_python && own->second.least < 1)) {
      shows = 0;
    } else if (own->second.greatest >=
               static_cast<double>(foreign.features[column].levels.size())) {
      shows = 1;
    }
    if (foreign.set_first_code(column, shows, options) == 1) columns.insert(column);
  }
  return columns;
}

// Where no row had the code 0, it goes as missing values do anyway.
void send_missing_as_code_0(const std::map<uint32_t, Seen>& seen, const std::set<uint32_t>& columns,
                            std::vector<ForeignNode>& tree) {
  for (ForeignNode& node : tree) {
    if (node.left == 0 || !columns.contains(node.feature) || seen.at(node.feature).least >= 1)
      continue;
    node.missing_left = node.codes ? std::ranges::count(*node.codes, 0U) > 0 : node.threshold > 0;
  }
}

// LightGBM does not record which columns the labels of a frame's categories belong to. They are in
// the order of the columns, but those of ordered categories, which it splits as numbers, are among
// them, and a column of integers may be categorical without any.
void match_frame_levels(const LightgbmText& file, const std::map<uint32_t, Seen>& seen,
                        const std::vector<Labels>& lists, ForeignModel& foreign) {
  const auto refuse = [](const auto&... reason) {
    refuse_import(
        concat(reason..., ". Give the labels of every column of dtype category in 'levels'"));
  };
  std::map<uint32_t, double> highest;  // code of each categorical column, or -1 if it is unknown
  const bool by_number = file.marked_columns.find_first_not_of("0123456789,]") == std::string::npos;
  const Document marked{.text = by_number ? file.marked_columns : "", .key = "categorical_feature"};
  for (const double column : marked.numbers_in_text(",]")) {
    highest[marked.whole(column, foreign.columns - 1)] = -1;
  }
  std::set<double> tops;  // of the numeric columns that start at 0
  for (const auto& [column, own] : seen) {
    if (own.categorical) highest[column] = own.greatest;
    if (!own.categorical && own.least == 0) tops.insert(own.greatest);
  }
  if (highest.size() != lists.size()) {
    refuse("it has ", lists.size(), " lists of labels for ", highest.size(),
           " categorical columns, as when some categories were ordered");
  }
  auto labels = lists.begin();
  for (const auto& [own, code] : highest) {
    const double last = static_cast<double>(labels->size()) - 1;
    const std::string& name = foreign.features[own].name;
    if (code > last)
      refuse("the labels that it kept do not fit the categorical column '", name, "'");
    if (code >= 0 && code < last && tops.contains(last)) {
      refuse("it does not say whether its ", labels->size(), " labels are those of '", name,
             "', which never had the last, or of a column that runs from 0 to ", last);
    }
    foreign.set_labels(own, {*labels++});
  }
}

// A model has one marker of missing values, for all its columns.
void check_zero_as_missing(const Model& model, const MissingTypes& seen) {
  const bool zero_level = std::ranges::any_of(model.schema->features, [](const Feature& feature) {
    return std::ranges::find(feature.levels, "0") != feature.levels.end();
  });
  if (seen.nan || zero_level) {
    refuse_import("it reads zero as missing in some columns, and as a value or level in others");
  }
}

}  // namespace

Imported from_lightgbm(std::string_view text, const ImportOptions& options) {
  const LightgbmText file = read_lightgbm_text(text);
  const Document& header = file.header;
  ForeignModel foreign{.unknown_codes_are_missing = true};
  ModelParts& parts = foreign.parts;
  const double sigmoid = read_objective(header, parts);
  double weight = sigmoid;
  parts.intercept.resize(header["num_tree_per_iteration"].count(kMaxOutputs));
  const bool one_against_rest = parts.objective == "binary:logistic" && parts.outputs() > 1;
  for (uint32_t k = 0; one_against_rest && k < parts.outputs(); ++k) {
    parts.classes.labels.push_back(concat(k));
  }
  const size_t columns = header["max_feature_idx"].count(kMaxColumns - 1) + 1;
  foreign.set_columns(columns, read_names(header, columns), options);
  const std::map<uint32_t, Seen> ranges = read_seen(header, columns);
  const std::set<uint32_t> from_one = count_from_one(file, ranges, options, foreign);
  if (!options.frame_levels.empty() && options.levels.empty())
    match_frame_levels(file, ranges, options.frame_levels, foreign);

  if (!lightgbm_frame_levels(text).starts_with("null")) foreign.schema.container.sparse = false;
  foreign.schema.seen.no_zeros = true;
  for (const auto& [column, own] : ranges) {
    foreign.schema.seen.no_zeros &= !own.categorical && (own.least > 0 || own.greatest < 0);
    foreign.schema.seen.infinity |= std::max(-own.least, own.greatest) > FLT_MAX;
  }

  MissingTypes seen;
  for (const Document& tree : file.trees) {
    foreign.trees.push_back(read_tree(tree, seen));
    send_missing_as_code_0(ranges, from_one, foreign.trees.back());
    if (file.may_lack_labels && options.levels.empty() && tree.find("cat_threshold") != nullptr) {
      throw FormatError(
          "this is not a whole LightGBM text model: it ends where the labels of its categories "
          "would begin. Give them in 'levels'");
    }
  }
  if (header.find("average_output") != nullptr) {
    weight *= parts.outputs() / static_cast<double>(foreign.trees.size());
  }
  parts.tree_weights.assign(foreign.trees.size(), weight);
  if (seen.zero) foreign.schema.missing = 0;
  Imported result = assemble_model(std::move(foreign), options);
  if (seen.zero) check_zero_as_missing(*result.model, seen);
  if (sigmoid != 1) {
    result.warning += concat(result.warning.empty() ? "" : " ", "The model has sigmoid=", sigmoid,
                             ", so its margins and contributions are that many times LightGBM's ",
                             "raw scores. Its probabilities are the same.");
  }
  return result;
}

}  // namespace leanboost
