#include "predict/request.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "objectives/declaration.hpp"
#include "table/levels.hpp"

namespace leanboost {
namespace {

// Whether the outputs are rival classes, rather than each a yes or no.
bool picks_one_class(const Model& model) {
  if (find_objective(model.objective).kind == ObjectiveKind::multiclass) return true;
  return model.outputs() > 1 && model.classes.labels.size() == model.outputs();
}

bool classifies(const Model& model) {
  const Objective& objective = find_objective(model.objective);
  return objective.classifies() || objective.kind == ObjectiveKind::custom;
}

Link probability_link(const Model& model) {
  const bool custom_classifier = model.objective == "custom" && !model.classes.labels.empty();
  const Objective& objective = find_objective(model.objective);
  const bool log_odds = objective.classifies() && objective.link == Link::identity;
  if (!custom_classifier && !log_odds) return objective.link;
  return picks_one_class(model) ? Link::softmax : Link::sigmoid;
}

void lay_out_margins(const Model& model, const PredictOptions& options, SumLayout& layout) {
  if (options.output == Output::class_index) {
    if (!classifies(model)) {
      throw InvalidArgument(
          concat("a model with the objective ", model.objective, " does not predict classes"));
    }
    layout.verdict = picks_one_class(model) ? Verdict::largest : Verdict::positive;
  } else if (options.output == Output::probability) {
    layout.link = probability_link(model);
    if (options.both_classes && model.outputs() == 1) layout.verdict = Verdict::both_classes;
  } else if (options.output == Output::response) {
    if (find_objective(model.objective).predicts_class) {
      layout.verdict = Verdict::largest;
    } else {
      layout.link = link_of(model.objective);
    }
  }
  layout.cells = layout.verdict == Verdict::both_classes ? 2 : model.outputs();
  layout.result_cells = layout.verdict == Verdict::largest ? 1 : layout.cells;
}

void lay_out_explanation(bool pairs, bool column_major, SumLayout& layout) {
  const size_t first = size_t{layout.columns} + 1;
  const size_t second = pairs ? first : 1;
  layout.work = pairs ? Work::interactions : Work::contributions;
  layout.cells = layout.result_cells = layout.outputs * first * second;
  layout.output_step = column_major ? 1 : first * second;
  layout.first_step = column_major ? layout.outputs : second;
  if (pairs) layout.second_step = column_major ? layout.outputs * first : 1;
}

void check_margin_column(const Column& column, const char* name, size_t rows, int first_row,
                         Interrupt& interrupt) {
  if (holds_text(column) || column.unsupported != nullptr) {
    throw InvalidArgument(concat(name, " must hold numbers"));
  }
  if (column.length != rows) {
    throw InvalidArgument(concat(name, " has ", column.length, " rows, but the data has ", rows));
  }
  std::array<double, 1024> run;
  for (size_t begin = 0; begin < rows; begin += run.size()) {
    interrupt.poll();
    const size_t count = std::min(run.size(), rows - begin);
    read_numbers(column, {begin, count}, 0, kMissing, run.data());
    for (size_t i = 0; i < count; ++i) {
      if (std::isfinite(run[i])) continue;
      throw InvalidArgument(concat(name, " is ", is_missing(run[i]) ? "missing" : "infinite",
                                   " in row ", begin + i + first_row));
    }
  }
}

}  // namespace

void take_margins(const Targets& targets, PredictOptions& options) {
  if (targets.shape.margin_is_sum && options.base_margin.empty() != options.offset.empty()) {
    throw InvalidArgument(
        "the Dataset holds the sum of its base_margin and offset, so give both or neither");
  }
  if (options.base_margin.empty()) {
    options.base_margin = targets.base_margin_columns();
    options.margin_names.base_margin = targets.margin_names.base_margin;
  }
  if (options.offset.empty()) {
    options.offset = targets.offset_columns();
    options.margin_names.offset = targets.margin_names.offset;
  }
}

Request resolve_request(const Model& model, size_t rows, const PredictOptions& options) {
  const uint32_t end = options.end_round == 0 ? model.rounds() : options.end_round;
  if (options.begin_round > end || end > model.rounds()) {
    throw InvalidArgument(concat("the iteration range from ", options.begin_round, " up to ", end,
                                 " does not lie within the model's ", model.rounds(), " rounds"));
  }
  Request request{options.begin_round * model.trees_per_round(), end * model.trees_per_round()};
  SumLayout& layout = request.layout;
  layout.outputs = model.outputs();
  layout.columns = static_cast<uint32_t>(model.schema->features.size());
  if (options.output == Output::leaf) {
    layout.work = Work::leaves;
    layout.cells = layout.result_cells = request.end_tree - request.first_tree;
  } else if (options.output == Output::contributions || options.output == Output::interactions) {
    lay_out_explanation(options.output == Output::interactions, options.column_major, layout);
  } else {
    lay_out_margins(model, options, layout);
  }
  constexpr size_t kMostCells = size_t{1} << 48;
  if (layout.cells > kMostCells / std::max<size_t>(rows, 1)) {
    throw InvalidArgument(concat("the result would be too large for any memory: ", rows,
                                 " rows of ", layout.cells, " numbers"));
  }
  return request;
}

void check_base_margin(const Model& model, size_t rows, const PredictOptions& options,
                       Interrupt& interrupt) {
  const bool given = !options.base_margin.empty() || !options.offset.empty();
  const bool both = !options.base_margin.empty() && !options.offset.empty();
  if (!both && model.needs_both_margins && options.output != Output::leaf) {
    throw InvalidArgument(
        "the model was trained with both a base_margin and an offset, so prediction needs both");
  }
  if (!given && model.needs_base_margin && options.output != Output::leaf) {
    throw InvalidArgument(
        "the model was trained with a base_margin or an offset, so prediction needs one too");
  }
  if (given && options.base_margin.empty() && model.schema->is_imported &&
      !model.needs_base_margin && std::ranges::any_of(model.intercept, std::identity())) {
    throw InvalidArgument(
        "an imported model does not say whether it learnt with its intercept added to an offset. "
        "Give a base_margin, which takes the intercept's place, as in XGBoost");
  }
  const auto check = [&](const std::vector<Column>& columns, const char* name) {
    if (!columns.empty() && columns.size() != model.outputs()) {
      throw InvalidArgument(concat(name, " has ", columns.size(), " columns, but the model has ",
                                   model.outputs(), " outputs"));
    }
    for (const Column& column : columns) {
      check_margin_column(column, name, rows, options.first_row, interrupt);
    }
  };
  check(options.base_margin, "base_margin");
  check(options.offset, "offset");
  check_margin_order(options.margin_names, model.classes);
}

}  // namespace leanboost
