#include "forecast/variable.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "params/nearest.hpp"
#include "table/reader.hpp"

namespace leanboost::forecast {
namespace {

constexpr size_t kRowsBetweenPolls = 65536;

class LabelTexts final : public Texts {
 public:
  explicit LabelTexts(std::shared_ptr<const Labels> labels) : labels_(std::move(labels)) {}
  [[nodiscard]] size_t size() const override { return labels_->all.size(); }
  [[nodiscard]] std::optional<std::string_view> at(size_t index) const override {
    return labels_->all[index];
  }

 private:
  std::shared_ptr<const Labels> labels_;
};

// Codes labels in their order of appearance.
class Coder {
 public:
  explicit Coder(const Job& job) { labels->counted = Reservation(job.budget, Space::host, 0); }

  double code(std::optional<std::string_view> label) {
    if (!label) return kMissing;
    if (!labels->all.empty() && labels->all[last_] == *label) return last_;
    const auto [entry, added] = codes_.try_emplace(std::string(*label), labels->all.size());
    if (added) labels->add(*label);
    last_ = entry->second;
    return last_;
  }

  std::shared_ptr<Labels> labels = std::make_shared<Labels>();

 private:
  std::unordered_map<std::string, uint32_t> codes_;
  uint32_t last_ = 0;
};

size_t find_column(const NamedTable& from, const std::string& name) {
  const std::vector<std::string>& names = from.table.names;
  const auto count = std::ranges::count(names, name);
  if (count == 1) return std::ranges::find(names, name) - names.begin();
  throw InvalidArgument(concat("column ", quote(name),
                               count == 0 ? " is missing from " : " is duplicated in ", from.name));
}

}  // namespace

void Labels::add(std::string_view label) {
  counted.resize(counted.bytes() + 4 * sizeof(std::string) + 2 * label.size());
  all.emplace_back(label);
}

Variable Variable::blank(const Job& job, size_t count) const {
  Variable other{name, {job, count}, labels};
  std::ranges::fill(other.values, kMissing);
  return other;
}

Column Variable::column(const double* cells, size_t count) const {
  Column result{.data = cells, .length = count, .stride = sizeof(double)};
  if (labels) result.texts = std::make_shared<LabelTexts>(labels);
  return result;
}

Variable read_variable(Job& job, const NamedTable& from, const std::string& name, bool as_labels) {
  const Table& table = from.table;
  const size_t index = find_column(from, name);
  Variable variable{name, {job, table.rows}};
  Coder coder(job);
  for_each_batch(table, [&](const Batch& batch, size_t first_row) {
    const auto* frame = std::get_if<Frame>(&batch);
    const auto* matrix = std::get_if<Matrix>(&batch);
    if (frame == nullptr && (matrix == nullptr || matrix->device)) {
      throw InvalidArgument(concat(from.name, " must be a dense frame in host memory"));
    }
    const Column column = frame != nullptr ? frame->columns[index] : matrix->column(index);
    const size_t rows = rows_of(batch);
    check_column(table, index, column, rows);
    as_labels = as_labels || holds_text(column);
    double* out = variable.values.data() + first_row;
    LabelText room;
    for (size_t begin = 0; begin < rows; begin += kRowsBetweenPolls) {
      job.interrupt.poll();
      const size_t end = std::min(rows, begin + kRowsBetweenPolls);
      if (!as_labels) read_numbers(column, {begin, end - begin}, 0, kMissing, out + begin);
      for (size_t row = begin; as_labels && row < end; ++row) {
        out[row] = coder.code(read_label(column, row, kMissing, room));
      }
    }
  });
  if (as_labels) variable.labels = coder.labels;
  return variable;
}

Array<double> match_ids(Job& job, const NamedTable& from, const std::string& name,
                        const Labels& ids) {
  Variable own = read_variable(job, from, name, true);
  const LevelIndex index(ids.all);
  const Array<double> places(job, own.labels->all.size());
  std::ranges::transform(own.labels->all, places.begin(), [&](const std::string& label) {
    const auto place = index.find(label);
    return place ? *place : kMissing;
  });
  for (double& code : own.values) {
    if (!is_missing(code)) code = places[static_cast<size_t>(code)];
  }
  return std::move(own.values);
}

}  // namespace leanboost::forecast
