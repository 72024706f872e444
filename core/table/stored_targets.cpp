#include "table/stored_targets.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

#include "table/argument.hpp"
#include "table/pieces.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

// Distinct texts, numbered in the order that they came.
class CodedTexts final : public Texts {
 public:
  explicit CodedTexts(const Job& job) : counted_(job.budget, Space::host, 0) {}

  [[nodiscard]] size_t size() const override { return texts_.size(); }
  [[nodiscard]] std::optional<std::string_view> at(size_t index) const override {
    return texts_[index];
  }

  int32_t code_of(std::string_view text) {
    constexpr uint64_t kEntryBytes = 144;  // a node of the map, and its places in the vectors
    if (!texts_.empty() && texts_[latest_] == text) return latest_;
    auto found = codes_.find(text);
    if (found == codes_.end()) {
      counted_.resize(counted_.bytes() + kEntryBytes + text.size());
      found = codes_.emplace(text, static_cast<int32_t>(texts_.size())).first;
      texts_.emplace_back(found->first);
    }
    return latest_ = found->second;
  }

  // Numbers the texts in byte order, and changes `codes` to match.
  void sort(std::span<int32_t> codes) {
    std::vector<int32_t> ranks(texts_.size());
    int32_t rank = 0;
    for (auto& [text, code] : codes_) {
      ranks[code] = rank;
      texts_[rank] = text;
      code = rank++;
    }
    for (int32_t& code : codes) code = code < 0 ? code : ranks[code];
  }

 private:
  Reservation counted_;
  std::map<std::string, int32_t, std::less<>> codes_;
  std::vector<std::string_view> texts_;
  int32_t latest_ = 0;
};

// A whole column, put together from its pieces. Numbers keep their type, and text becomes codes.
class GatheredColumn {
 public:
  GatheredColumn(Job& job, const Column& type, size_t rows, bool keep_dictionary_order)
      : job_(job), keeps_order_(keep_dictionary_order && is_coded(type)) {
    if (holds_text(type)) {
      texts_ = std::make_shared<CodedTexts>(job);
      column_ = {.type = CellType::i32, .texts = texts_};
    } else {
      column_ = type;
      column_.validity = column_.mask = nullptr;
      column_.pieces = nullptr;
      if (type.type == CellType::bit) column_.type = CellType::boolean;
    }
    width_ = cell_bytes(column_.type);
    cells_ = Buffer(job, Space::host, rows * width_);
    column_.data = cells_.data();
    column_.length = rows;
    column_.stride = static_cast<ptrdiff_t>(width_);
  }

  void add(const Column& piece, size_t first_row) {
    if (piece.unsupported != nullptr) {
      column_.unsupported = "one that is nested or binary";  // refused once the pass is over
      return;
    }
    if (texts_) return add_texts(piece, first_row);
    const bool same_cells = piece.type == column_.type || piece.type == CellType::bit;
    const auto* cells = static_cast<const std::byte*>(piece.data);
    Argument{job_, piece}.for_each_cell([&](size_t row, double number) {
      std::byte* out = cells_.data() + (first_row + row) * width_;
      if (is_missing(number)) return note_missing(first_row + row);
      if (!same_cells) throw InvalidArgument("the data changed while it was being read");
      if (piece.type == CellType::bit) {
        *out = static_cast<std::byte>(number != 0);
      } else {
        std::memcpy(out, cells + static_cast<ptrdiff_t>(row) * piece.stride, width_);
      }
    });
  }

  Column finish() {
    if (texts_ && !keeps_order_ && column_.unsupported == nullptr) {
      texts_->sort({cells_.data<int32_t>(), column_.length});
    }
    return column_;
  }

 private:
  void add_texts(const Column& piece, size_t first_row) {
    LabelText room;
    if (keeps_order_ && is_coded(piece)) {
      const Column dictionary = dictionary_of(piece);
      for (size_t index = 0; index < dictionary.length; ++index) {
        if (const auto text = read_level(dictionary, index, kMissing, room)) texts_->code_of(*text);
      }
    }
    for (size_t row = 0; row < piece.length; ++row) {
      const auto text = read_label(piece, row, kMissing, room);
      cells_.data<int32_t>()[first_row + row] = text ? texts_->code_of(*text) : -1;
    }
  }

  void note_missing(size_t row) {
    if (column_.mask == nullptr) {
      mask_ = Buffer(job_, Space::host, column_.length);
      std::memset(mask_.data(), 0, column_.length);
      column_.mask = mask_.data<uint8_t>();
    }
    mask_.data<uint8_t>()[row] = 1;
    std::memset(cells_.data() + row * width_, 0, width_);
  }

  Job& job_;
  Column column_;
  bool keeps_order_;
  size_t width_ = 0;
  Buffer cells_;
  Buffer mask_;
  std::shared_ptr<CodedTexts> texts_;
};

// Puts together the targets that the caller holds in pieces.
void gather_pieces(Job& job, TargetInput& input, std::deque<GatheredColumn>& gathered) {
  const auto gather = [&](Column& column) {
    if (!column.pieces) return;
    const Reservation counted(job.budget, Space::host,
                              std::min(kPieceBytes, column.length * column.pieces->row_bytes));
    GatheredColumn& whole = gathered.emplace_back(job, column, column.length, true);
    for_each_piece(column, [&](const Column& piece, size_t first) { whole.add(piece, first); });
    column = whole.finish();
  };
  for (auto* list : {&input.labels, &input.base_margin, &input.offset}) {
    std::ranges::for_each(*list, gather);
  }
  for (auto* one : {&input.weights, &input.query_ids, &input.group_sizes, &input.holdout_groups}) {
    if (*one) gather(**one);
  }
}

}  // namespace

Targets read_targets(Job& job, const RawData& data, const Classes* classes) {
  TargetInput input = data.targets;
  std::deque<GatheredColumn> from_pieces;
  gather_pieces(job, input, from_pieces);
  const StreamedTable* table = as_streamed(data.table.get());
  if (table == nullptr) return read_targets(job, input, data.table->rows, classes);
  const StoredTargets& stored = table->targets;
  const StreamSource& source = *table->source;
  std::vector<uint32_t> columns;
  std::vector<Column*> places;
  std::deque<GatheredColumn> gathered;
  const auto gather = [&](const std::string& name, Column& place) {
    columns.push_back(source.column(name));
    places.push_back(&place);
    gathered.emplace_back(job, source.fields().types[columns.back()], table->rows,
                          !input.sorts_stored_codes);
  };
  const auto gather_all = [&](const std::vector<std::string>& names, std::vector<Column>& list) {
    if (!list.empty()) return false;
    list.resize(names.size());
    for (size_t index = 0; index < names.size(); ++index) gather(names[index], list[index]);
    return !names.empty();
  };
  if (gather_all(stored.labels, input.labels)) input.bounds = stored.bounds;
  if (gather_all(stored.base_margin, input.base_margin))
    input.margin_names.base_margin = stored.base_margin;
  if (gather_all(stored.offset, input.offset)) input.margin_names.offset = stored.offset;
  if (stored.holdout_groups && !input.holdout_groups) {
    gather(*stored.holdout_groups, input.holdout_groups.emplace());
  }
  if (stored.weights && !input.weights) gather(*stored.weights, input.weights.emplace());
  if (stored.query_ids && !input.query_ids && !input.group_sizes) {
    gather(*stored.query_ids, input.query_ids.emplace());
  }

  if (!columns.empty()) {
    source.read(job, columns, table->read_ahead_bytes(), [&](const Frame& frame, size_t first_row) {
      for (size_t index = 0; index < columns.size(); ++index) {
        gathered[index].add(frame.columns[index], first_row);
      }
    });
  }
  for (size_t index = 0; index < columns.size(); ++index) *places[index] = gathered[index].finish();
  return read_targets(job, input, table->rows, classes);
}

}  // namespace leanboost
