#include "binning/type_finder.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "binning/heaviest_levels.hpp"
#include "cluster/cluster.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

// What a column has been in any batch. The first three have a bit for each ValueKind.
struct Seen {
  uint8_t levels = 0;  // as text, intervals or categories
  uint8_t empty = 0;   // as categories with no dictionary, whose kind may be an accident
  uint8_t plain = 0;
  bool long_integers = false;
  bool ordered = false;
  bool unordered = false;
  bool categories = false;
  bool other_numbers = false;  // some category is a number, and not its own code

  void add(const Seen& other) {
    levels |= other.levels;
    empty |= other.empty;
    plain |= other.plain;
    long_integers |= other.long_integers;
    ordered |= other.ordered;
    unordered |= other.unordered;
    categories |= other.categories;
    other_numbers |= other.other_numbers;
  }

  // Labels of several kinds are as good as text.
  [[nodiscard]] ValueKind kind() const {
    const uint8_t kinds = levels != 0 ? levels : empty != 0 ? empty : plain;
    return std::has_single_bit(kinds) ? static_cast<ValueKind>(std::countr_zero(kinds))
                                      : ValueKind::text;
  }
};

Seen seen_in(const Column& column) {
  const auto kind = static_cast<uint8_t>(1U << static_cast<unsigned>(value_kind(column)));
  if (!holds_text(column)) {
    using enum CellType;
    const bool is_long = column.type == i64 || column.type == u64 || column.type == i64_or_na;
    const bool in_ticks = column.seconds_per_tick != 1 || column.ticks_per_second != 1;
    return {.plain = kind, .long_integers = is_long && !in_ticks};
  }
  const bool categories = is_coded(column) && !column.plain_text;
  if (is_coded(column) && dictionary_size(column) == 0) {
    return {.empty = kind, .ordered = column.ordered, .categories = categories};
  }
  return {.levels = kind,
          .ordered = column.ordered,
          .unordered = !column.ordered,
          .categories = categories};
}

bool is_said_numeric(const Table& table, size_t index) {
  return !table.numeric.empty() && table.numeric[index];
}

// Whether the column's categories are to be split in the order of its dictionary.
bool has_order(const Table& table, size_t index, const Column& column) {
  if (is_said_numeric(table, index)) return is_coded(column) && !column.plain_text;
  return column.ordered && !table.categories_are_codes;
}

Seen seen_in(const Table& table, size_t index, Column column) {
  column.ordered = has_order(table, index, column);
  Seen seen = seen_in(column);
  seen.other_numbers = table.categories_are_codes && seen.categories && has_other_numbers(column);
  return seen;
}

void note_batch(std::vector<Seen>& seen, const Table& table, const Batch& batch) {
  if (const auto* frame = std::get_if<Frame>(&batch)) {
    for (size_t index = 0; index < seen.size(); ++index) {
      seen[index].add(seen_in(table, index, frame->columns[index]));
    }
    return;
  }
  const auto* matrix = std::get_if<Matrix>(&batch);
  const Seen all = seen_in(
      {.type = matrix != nullptr ? matrix->type : std::get<SparseMatrix>(batch).values.type});
  for (Seen& each : seen) each.add(all);
}

// The order of a column's levels, put together from those of its dictionaries.
class LevelOrder {
 public:
  LevelOrder(const Job& job, std::string name)
      : name_(std::move(name)), counted_(job.budget, Space::host, 0) {}

  void add(const Column& column, double missing) {
    // Holding it keeps its address from being used again.
    std::shared_ptr<const void> dictionary = column.values;
    if (!dictionary) dictionary = column.texts;
    if (std::exchange(latest_, dictionary) == dictionary) return;
    const Column values = dictionary_of(column);
    std::vector<std::string> levels;
    LabelText room;
    for (size_t index = 0; index < values.length; ++index) {
      const auto label = read_level(values, index, missing, room);
      if (label) append(levels, *label);
    }
    merge(std::move(levels));
  }

  void share(const Job& job) {
    const std::vector<std::string> own = levels_;
    std::map<uint64_t, std::vector<std::string>> lists;  // by a digest, so in one order everywhere
    const auto take = [&](bool /*own*/, uint64_t tag, std::string_view label) {
      append(lists[tag], label);
    };
    uint64_t digest = 0;
    for (const std::string& level : own) digest = hash_of(digest, hash_label(level));
    Sharing sharing(job, take);
    for (const std::string& level : own) sharing.put(digest, level);
    sharing.finish();
    for (auto& entry : lists) merge(std::move(entry.second));
  }

  std::vector<std::string> finish(Reservation& counted) {
    const uint64_t bytes = counted_.bytes();
    counted_.resize(0);
    counted.resize(counted.bytes() + bytes);
    return std::move(levels_);
  }

 private:
  void append(std::vector<std::string>& levels, std::string_view label) {
    counted_.resize(counted_.bytes() + level_bytes(label));
    levels.emplace_back(label);
  }

  static void drop_repeats(std::vector<std::string>& levels) {
    const LevelIndex index(levels);
    std::vector<bool> is_first(levels.size());
    for (size_t at = 0; at < levels.size(); ++at) is_first[at] = index.find(levels[at]) == at;
    size_t kept = 0;
    for (size_t at = 0; at < levels.size(); ++at) {
      if (is_first[at]) std::swap(levels[kept++], levels[at]);
    }
    levels.resize(kept);
  }

  // Levels that only one list has must stand where the other has none of its own.
  void merge(std::vector<std::string> more) {
    drop_repeats(more);
    const LevelIndex in_known(levels_);
    const LevelIndex in_more(more);
    std::vector<std::string*> order;
    for (size_t known = 0, other = 0; known < levels_.size() || other < more.size();) {
      const bool only_known = known < levels_.size() && !in_more.find(levels_[known]);
      const bool only_other = other < more.size() && !in_known.find(more[other]);
      if (only_known != only_other) {
        order.push_back(only_known ? &levels_[known++] : &more[other++]);
      } else if (!only_known && levels_[known] == more[other]) {
        order.push_back(&levels_[known++]);
        ++other;
      } else {
        throw InvalidArgument(concat(name_, " is ordered, but its parts do not agree on whether '",
                                     levels_[known], "' comes before '", more[other],
                                     "'; give them all the same levels"));
      }
    }
    std::vector<std::string> merged;
    merged.reserve(order.size());
    uint64_t bytes = 0;
    for (std::string* level : order) bytes += level_bytes(merged.emplace_back(std::move(*level)));
    levels_ = std::move(merged);
    most_ = std::max(most_, bytes);
    counted_.resize(most_);
  }

  std::string name_;
  Reservation counted_;
  uint64_t most_ = 0;
  std::vector<std::string> levels_;
  std::shared_ptr<const void> latest_;
};

void agree(const Job& job, std::vector<Seen>& seen) {
  merge_items(job, std::span(seen), [](Seen& own, const Seen& other) { own.add(other); });
}

// Reads the dictionaries of the columns that are ordered, which may show that some are not.
std::map<uint32_t, LevelOrder> find_orders(Job& job, const Table& table, const Schema& schema,
                                           std::vector<Seen>& seen) {
  std::map<uint32_t, LevelOrder> orders;
  std::vector<uint32_t> wanted;
  for (uint32_t index = 0; index < seen.size(); ++index) {
    if (!seen[index].ordered || seen[index].unordered) continue;
    if (schema.features[index].kind == FeatureKind::categorical) continue;
    wanted.push_back(index);
    orders.try_emplace(index, job, column_name(table, index));
  }
  if (wanted.empty()) return orders;
  for_each_batch(job, table, wanted, [&](const Batch& batch, size_t /*first_row*/) {
    const auto* frame = std::get_if<Frame>(&batch);
    if (frame == nullptr) return;
    for (auto& [index, order] : orders) {
      const Column& column = frame->columns[index];
      check_column(table, index, column, frame->rows);
      seen[index].add(seen_in(table, index, column));
      if (has_order(table, index, column)) order.add(column, schema.missing);
    }
  });
  agree(job, seen);
  std::erase_if(orders, [&](const auto& entry) { return seen[entry.first].unordered; });
  for (auto& entry : orders) {
    if (job.cluster) entry.second.share(job);
  }
  return orders;
}

}  // namespace

FoundTypes find_types(Job& job, const Table& table, FoundSchema& found) {
  const Reservation counted(job.budget, Space::host, table.columns * sizeof(Seen));
  std::vector<Seen> seen(table.columns);
  if (const StreamedTable* streamed = as_streamed(&table)) {
    note_batch(seen, table, streamed->types());
  } else {
    for_each_batch(job, table, {}, [&](const Batch& batch, size_t /*first_row*/) {
      job.interrupt.poll();
      note_batch(seen, table, batch);
    });
  }
  if (job.cluster) {
    uint64_t columns = hash_of(table.columns);
    for (const std::string& name : table.names) columns = hash_of(columns, hash_label(name));
    require_same(job, columns, "the number or names of their columns");
    agree(job, seen);
  }
  auto orders = find_orders(job, table, found.schema, seen);

  FoundTypes types;
  for (uint32_t index = 0; index < seen.size(); ++index) {
    const Seen& own = seen[index];
    const bool marked = std::as_const(found.schema).features[index].kind != FeatureKind::numeric;
    if (!marked && (own.levels | own.empty) == 0) {
      found.long_integers[index] = own.long_integers;
      if (is_time(own.kind())) found.schema.features[index].time_kind = own.kind();
      continue;
    }
    Feature& feature = found.schema.features[index];
    feature.level_kind = own.kind();
    feature.takes_only_categories = own.other_numbers;
    if (const auto order = orders.find(index); order != orders.end()) {
      feature.levels = order->second.finish(found.reservation);
      if (!feature.levels.empty()) continue;
    }
    if (is_said_numeric(table, index) && own.unordered) {
      throw InvalidArgument(concat("feature_types says that ", column_name(table, index),
                                   " holds numbers, but it holds text. Give it the type 'c', or "
                                   "convert it"));
    }
    feature.kind = FeatureKind::categorical;
    if (!marked && !own.categories && own.kind() == ValueKind::text) {
      types.plain_text.push_back(index);
    }
  }
  return types;
}

}  // namespace leanboost
