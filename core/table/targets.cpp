#include "table/targets.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "base/hash.hpp"
#include "base/limits.hpp"
#include "cluster/cluster.hpp"
#include "table/classes.hpp"
#include "table/level_counter.hpp"

namespace leanboost {
namespace {

class TargetReader {
 public:
  TargetReader(Job& job, const TargetInput& input, Targets& targets)
      : job_(job), input_(input), targets_(targets), shape_(targets.shape) {}

  void read_groups() {
    if (input_.query_ids && input_.group_sizes) {
      throw InvalidArgument("give either qid or group, not both");
    }
    if (job_.cluster && (input_.query_ids || input_.group_sizes)) {
      throw InvalidArgument("ranking groups are not supported on a cluster");
    }
    if (input_.query_ids) read_query_ids(argument(*input_.query_ids, "qid"));
    if (input_.group_sizes) read_group_sizes(argument(*input_.group_sizes, "group"));
    const uint32_t* begin = targets_.group_begin.data<uint32_t>();
    for (uint32_t group = 0; group < shape_.groups; ++group) {
      shape_.largest_group = std::max(shape_.largest_group, begin[group + 1] - begin[group]);
    }
  }

  // Each row's own weight, times factor(row).
  template <class Factor>
  void read_weights(const Factor& factor) {
    shape_.weighted = true;
    auto* out = allocate<float>(targets_.weights, shape_.rows);
    const Column none;
    const Argument weights = argument(input_.weights ? *input_.weights : none, input_.weight_name);
    const std::string name = targets_.class_weight.empty() ? weights.name
                             : input_.weights              ? weights.name + " times class_weight"
                                                           : "class_weight";
    bool any_positive = false;
    const auto store = [&](size_t row, double weight) {
      weight *= factor(row);
      if (weight > FLT_MAX) {
        argument(none, name).fail("is too large", row, concat("; the limit is ", double{FLT_MAX}));
      }
      (weight == 0 ? shape_.zero_weights : any_positive) = true;
      out[row] = weight == 0 ? 0 : std::max(static_cast<float>(weight), FLT_MIN);
    };
    const size_t length = input_.weights ? weights.column.length : shape_.rows;
    const bool per_group = shape_.groups != 0 && length == shape_.groups;
    if (shape_.groups != 0 && !per_group && length != shape_.rows) {
      throw InvalidArgument(concat(weights.name, " has ", length, " values, but the data has ",
                                   shape_.groups, " groups and ", shape_.rows, " rows"));
    }
    if (input_.weights) weights.check_length(per_group ? length : shape_.rows);
    for (size_t row = 0; !input_.weights && row < shape_.rows; ++row) store(row, 1);
    const uint32_t* begin = targets_.group_begin.data<uint32_t>();
    weights.for_each_number(true, [&](size_t at, double weight) {
      if (weight < 0) weights.fail("is negative", at);
      if (!per_group) return store(at, weight);
      for (size_t row = begin[at]; row < begin[at + 1]; ++row) store(row, weight);
    });
    if (any_worker(job_, any_positive)) return;
    throw InvalidArgument(concat(name, " is zero in every row; some weight must be above zero"));
  }

  void read_labels(const Classes* classes) {
    const std::vector<Argument> labels = arguments(input_.labels, input_.label_name);
    shape_.label_columns = static_cast<uint32_t>(labels.size());
    shape_.bounds = input_.bounds;
    shape_.signed_times = input_.signed_times;
    shape_.boolean_labels = !labels.empty() && std::ranges::all_of(input_.labels, holds_booleans);
    if (classes != nullptr && labels.empty()) targets_.classes = *classes;
    if (labels.size() == 1 &&
        (classes != nullptr ? !classes->labels.empty() : are_classes(labels[0], input_.intent))) {
      const float* weights = targets_.weights.data<float>();
      targets_.classes =
          classes != nullptr ? *classes : find_classes(labels[0], input_.code_kind, weights);
      code_classes(labels[0], input_.code_kind, weights, targets_.classes,
                   allocate<float>(targets_.labels, shape_.rows));
      return;
    }
    for (const Argument& label : labels) {
      label.for_each_number(!input_.bounds, [&](size_t, double number) {
        shape_.wide_labels |= static_cast<float>(number) != number;
      });
    }
    shape_.wide_labels = any_worker(job_, shape_.wide_labels);
    if (shape_.wide_labels) {
      store<double>(labels, !input_.bounds, targets_.labels);
    } else {
      store<float>(labels, !input_.bounds, targets_.labels);
    }
  }

  void weigh_classes(const Classes* classes) {
    const auto factors = class_factors(job_, targets_, input_.class_weight);
    const TargetView view = targets_.view();
    targets_.class_weight = input_.class_weight;
    read_weights([&](size_t row) {
      double product = 1;
      for (uint32_t column = 0; column < factors.size(); ++column) {
        // A row of weight zero may have any label.
        const double label = view.label(row, column);
        const bool known = label >= 0 && label < static_cast<double>(factors[column].size());
        product *= known ? factors[column][static_cast<size_t>(label)] : 1;
      }
      return product;
    });
    // A class of weight zero is no class.
    if (any_worker(job_, shape_.zero_weights)) read_labels(classes);
  }

  void read_margins() {
    targets_.margin_names = input_.margin_names;
    const std::vector<Argument> base = arguments(input_.base_margin, "base_margin");
    const std::vector<Argument> offset = arguments(input_.offset, "offset");
    shape_.margin_is_offset = base.empty() && !offset.empty();
    shape_.margin_is_sum = !base.empty() && !offset.empty();
    shape_.margin_columns = static_cast<uint32_t>(std::max(base.size(), offset.size()));
    store<double>(base.empty() ? offset : base, true, targets_.base_margin);
    if (base.empty() || offset.empty()) return;
    if (base.size() != offset.size()) {
      throw InvalidArgument(
          concat("offset has ", offset.size(), " columns, but base_margin has ", base.size()));
    }
    auto* out = targets_.base_margin.data<double>();
    for (const Argument& column : offset) {
      column.for_each_number(true, [=](size_t row, double number) { out[row] += number; });
      out += shape_.rows;
    }
  }

  void read_holdout_groups() {
    if (!input_.holdout_groups) return;
    const Argument groups = argument(*input_.holdout_groups, "holdout_groups");
    groups.check_length(shape_.rows);
    shape_.has_holdout_keys = true;
    auto* keys = allocate<uint32_t>(targets_.holdout_keys, shape_.rows);
    LabelText room;
    groups.for_each_cell([&](size_t row, double cell) {
      const auto label = read_label(groups.column, row, kMissing, room);
      if (!label) groups.fail("is missing", row);
      keys[row] = input_.groups_are_keys ? static_cast<uint32_t>(cell)
                                         : static_cast<uint32_t>(mix64(hash_label(*label)));
    });
  }

 private:
  [[nodiscard]] Argument argument(const Column& column, std::string name) const {
    return {job_, column, std::move(name), input_.first_row};
  }

  [[nodiscard]] std::vector<Argument> arguments(const std::vector<Column>& columns,
                                                const std::string& name) const {
    if (columns.size() > kMaxOutputs) {
      throw InvalidArgument(
          concat(name, " has ", columns.size(), " columns; the limit is ", kMaxOutputs));
    }
    std::vector<Argument> all;
    for (const Column& column : columns) {
      const size_t number = all.size() + input_.first_row;
      all.push_back(
          argument(column, columns.size() == 1 ? name : concat(name, " (column ", number, ")")));
      all.back().check_length(shape_.rows);
    }
    return all;
  }

  template <class T>
  T* allocate(Buffer& buffer, uint64_t count) {
    buffer = {};
    buffer = Buffer(job_, Space::host, count * sizeof(T));
    return buffer.data<T>();
  }

  template <class T>
  void store(const std::vector<Argument>& columns, bool finite, Buffer& buffer) {
    T* out = allocate<T>(buffer, shape_.rows * columns.size());
    for (const Argument& column : columns) {
      column.for_each_number(finite,
                             [=](size_t row, double number) { out[row] = static_cast<T>(number); });
      out += shape_.rows;
    }
  }

  void read_query_ids(const Argument& ids) {
    ids.check_length(shape_.rows);
    LabelCounter seen(job_.budget);  // in order, each with its first row for a weight
    LabelText room;
    double previous = kMissing;
    ids.for_each_cell([&](size_t row, double cell) {
      if (cell == previous && std::abs(cell) < 0x1p53) return;
      previous = cell;
      const auto id = read_label(ids.column, row, kMissing, room);
      if (!id) ids.fail("is missing", row);
      if (row != 0 && *id == seen.label(seen.size() - 1)) return;
      if (!seen.add(*id, row)) {
        ids.fail(concat("returns to '", *id, "'"), row,
                 "; a group's rows must be adjacent, so sort them by qid");
      }
    });
    shape_.groups = static_cast<uint32_t>(seen.size());
    auto* begin = allocate<uint32_t>(targets_.group_begin, seen.size() + 1);
    for (size_t group = 0; group < seen.size(); ++group)
      begin[group] = static_cast<uint32_t>(seen.weight(group));
    begin[seen.size()] = static_cast<uint32_t>(shape_.rows);
  }

  void read_group_sizes(const Argument& sizes) {
    sizes.check_length(sizes.column.length);
    double total = 0;
    sizes.for_each_number(true, [&](size_t group, double size) {
      if (size < 1 || size != std::trunc(size)) sizes.fail("is not a positive whole number", group);
      total += size;
    });
    if (total != static_cast<double>(shape_.rows)) {
      throw InvalidArgument(concat("the sizes in group add up to ", total, ", but the data has ",
                                   shape_.rows, " rows"));
    }
    shape_.groups = static_cast<uint32_t>(sizes.column.length);
    auto* begin = allocate<uint32_t>(targets_.group_begin, sizes.column.length + 1);
    begin[0] = 0;
    sizes.for_each_cell([&](size_t group, double size) {
      begin[group + 1] = begin[group] + static_cast<uint32_t>(size);
    });
  }

  Job& job_;
  const TargetInput& input_;
  Targets& targets_;
  TargetShape& shape_;
};

std::vector<Column> margin_columns(const TargetShape& shape, const double* first, size_t step) {
  std::vector<Column> columns;
  for (uint32_t output = 0; output < shape.margin_columns; ++output) {
    columns.push_back({.type = CellType::f64,
                       .data = first + output * shape.rows * step,
                       .length = shape.rows,
                       .stride = static_cast<ptrdiff_t>(step * sizeof(double))});
  }
  return columns;
}

}  // namespace

void check_margin_order(const MarginNames& names, const Classes& classes) {
  const auto same = [](const std::string& name, const std::string& label) {
    const std::optional<double> number = parse_number(name);
    return name == label || (number && number == parse_number(label));
  };
  const auto check = [&](const char* argument, const std::vector<std::string>& given) {
    std::vector<std::string> order = classes.labels;
    while (classes.labels.empty() && order.size() < given.size())
      order.push_back(concat(order.size()));
    if (std::ranges::equal(given, order, same) || !std::ranges::is_permutation(given, order, same))
      return;
    const auto [name, label] = std::ranges::mismatch(given, order, same);
    throw InvalidArgument(concat("the columns of ", argument,
                                 " must be in the order of the classes, but '", *name,
                                 "' stands in place of '", *label, "'"));
  };
  check("base_margin", names.base_margin);
  check("offset", names.offset);
}

uint64_t TargetShape::bytes() const {
  const uint64_t row_bytes = label_columns * (wide_labels ? sizeof(double) : sizeof(float)) +
                             (weighted ? sizeof(float) : 0) + margin_columns * sizeof(double) +
                             (has_holdout_keys ? sizeof(uint32_t) : 0);
  return rows * row_bytes + (groups == 0 ? 0 : (uint64_t{groups} + 1) * sizeof(uint32_t));
}

void TargetShape::check_margins(uint32_t outputs) const {
  if (margin_columns == 0 || margin_columns == outputs) return;
  throw InvalidArgument(concat(margin_is_offset ? "offset" : "base_margin", " has ", margin_columns,
                               " columns, but the model has ", outputs, " outputs"));
}

TargetView Targets::view() const {
  return {.rows = shape.rows,
          .label_columns = shape.label_columns,
          .narrow_labels = shape.wide_labels ? nullptr : labels.data<float>(),
          .wide_labels = shape.wide_labels ? labels.data<double>() : nullptr,
          .weights = weights.data<float>(),
          .groups = shape.groups,
          .group_begin = group_begin.data<uint32_t>()};
}

std::vector<Column> Targets::base_margin_columns() const {
  if (shape.margin_is_offset) return {};
  return margin_columns(shape, base_margin.data<double>(), 1);
}

std::vector<Column> Targets::offset_columns() const {
  static constexpr double kZero = 0;
  if (shape.margin_is_sum) return margin_columns(shape, &kZero, 0);
  if (!shape.margin_is_offset) return {};
  return margin_columns(shape, base_margin.data<double>(), 1);
}

LabelRange Targets::label_range() const {
  if (shared_range) return *shared_range;
  const TargetView targets = view();
  LabelRange range{kInfinity, -kInfinity};
  for (uint64_t row = 0; row < targets.rows && targets.label_columns > 0; ++row) {
    if (targets.weight(row) == 0) continue;
    range = {std::min(range.least, targets.label(row)),
             std::max(range.greatest, targets.label(row))};
  }
  return range;
}

Targets read_targets(Job& job, const TargetInput& input, uint64_t rows, const Classes* classes) {
  RowShare row_share = find_row_share(job, input.partitions, rows);
  require_same(job,
               hash_of(input.labels.size(), input.weights.has_value(), input.base_margin.size(),
                       input.offset.size(), input.holdout_groups.has_value()),
               "the columns of their labels, weights, margins or groups");
  // An unlabelled Dataset is only for prediction, which accepts no rows.
  if (row_share.all_rows == 0 && !input.labels.empty())
    throw InvalidArgument("the data has no rows");
  Targets targets{.shape = {.rows = rows, .rows_elsewhere = row_share.all_rows - rows},
                  .label_name = input.label_name,
                  .first_row = input.first_row,
                  .row_share = std::move(row_share)};
  TargetReader reader(job, input, targets);
  reader.read_groups();
  if (input.weights) reader.read_weights([](size_t) { return 1.0; });
  reader.read_labels(classes);
  if (!input.class_weight.empty() && !input.labels.empty()) reader.weigh_classes(classes);
  reader.read_margins();
  reader.read_holdout_groups();
  if (!job.cluster) return targets;
  targets.shared_range = merged(job, targets.label_range(), [](LabelRange& own, LabelRange other) {
    own = {std::min(own.least, other.least), std::max(own.greatest, other.greatest)};
  });
  return targets;
}

}  // namespace leanboost
