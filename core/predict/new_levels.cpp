#include "predict/new_levels.hpp"

#include "base/error.hpp"

namespace leanboost {
namespace {

// A few rows may well all be of new levels.
constexpr size_t kLeastRows = 10;

}  // namespace

NewLevels::NewLevels(const TableReader& table) : table_(table) {
  if (table.table().rows < kLeastRows || table.table().device) return;
  for (uint32_t channel = 0; channel < table.channels(); ++channel) {
    if (table.matcher(channel) != nullptr) watched_.push_back({channel});
  }
}

void NewLevels::add(const Batch& batch) {
  const auto* frame = std::get_if<Frame>(&batch);
  const auto* matrix = std::get_if<Matrix>(&batch);
  if (frame == nullptr && matrix == nullptr) return;
  const size_t rows = rows_of(batch);
  LabelText room;
  for (auto own = watched_.begin(); own != watched_.end();) {
    const uint32_t index = table_.column(own->channel);
    const Column column = frame != nullptr ? frame->columns[index] : matrix->column(index);
    size_t row = 0;
    for (; row < rows; ++row) {
      const LevelMatch match =
          table_.matcher(own->channel)->match(column, row, table_.missing(), room);
      if (match.code) break;
      if (match.label && own->new_rows++ == 0) own->example = quoted_label(*match.label);
    }
    own = row < rows ? watched_.erase(own) : own + 1;
  }
}

std::string NewLevels::warning() const {
  std::string text;
  for (const Watched& own : watched_) {
    if (own.new_rows < kLeastRows) continue;
    const Feature& feature = table_.schema().features[table_.feature(own.channel)];
    if (feature.levels.empty()) continue;
    text += concat(text.empty() ? "" : " ", "No row of ",
                   column_name(table_.table(), table_.column(own.channel)),
                   " has a level that the model knows: it has levels such as ", own.example,
                   ", and the model such as ", quoted_label(feature.levels.front()), ".");
  }
  return text;
}

}  // namespace leanboost
