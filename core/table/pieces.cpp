#include "table/pieces.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "table/reader.hpp"

namespace leanboost {
namespace {

constexpr size_t kLeastRows = 64;

size_t rows_at_once(uint64_t row_bytes) {
  return row_bytes == 0 ? SIZE_MAX / 2 : std::max<size_t>(kLeastRows, kPieceBytes / row_bytes);
}

// `step` rows make a whole piece. They end at its multiples, so that all columns' ends agree.
ColumnPiece fetch(const Column& column, size_t begin, size_t step) {
  const size_t end = std::min(column.length, (begin / step + 1) * step);
  const uint64_t rows = std::min(step, column.length);
  ColumnPiece piece = column.pieces->piece(begin, end, rows * column.pieces->row_bytes);
  if (piece.column.length == 0 || piece.column.length > end - begin) {
    throw InvalidArgument("the data changed while it was being read");
  }
  return piece;
}

class Chunks final : public ColumnPieces {
 public:
  Chunks(std::vector<Column> chunks, std::shared_ptr<const void> owner)
      : ColumnPieces(0), chunks_(std::move(chunks)), owner_(std::move(owner)) {
    for (const Column& chunk : chunks_) starts_.push_back(starts_.back() + chunk.length);
  }

  [[nodiscard]] ColumnPiece piece(size_t begin, size_t end, uint64_t /*bytes*/) const override {
    const size_t index = std::ranges::upper_bound(starts_, begin) - starts_.begin() - 1;
    const size_t rows = std::min(end, starts_[index + 1]) - begin;
    return {slice(chunks_[index], begin - starts_[index], rows)};
  }

 private:
  std::vector<Column> chunks_;
  std::vector<size_t> starts_{0};
  std::shared_ptr<const void> owner_;
};

class FrameInPieces final : public Table {
 public:
  FrameInPieces(Frame frame, std::shared_ptr<const void> owner)
      : owner_(std::move(owner)), frame_(std::move(frame)) {
    uint64_t row_bytes = 0;
    for (const Column& column : frame_.columns) {
      if (column.pieces) row_bytes += column.pieces->row_bytes;
    }
    step_ = rows_at_once(row_bytes);
    read_ahead_ = std::min(step_, frame_.rows) * row_bytes;
  }

  [[nodiscard]] uint64_t read_ahead_bytes() const override { return read_ahead_; }

  void for_each_batch(FunctionRef<void(const Batch&)> visit) const override {
    std::vector<uint32_t> all(columns);
    std::iota(all.begin(), all.end(), 0);
    for_each_batch_of(all, visit);
  }

  // A batch ends where the first of the wanted columns' pieces does.
  void for_each_batch_of(std::span<const uint32_t> wanted,
                         FunctionRef<void(const Batch&)> visit) const override {
    struct Held {
      uint32_t index;
      ColumnPiece piece;
      size_t begin = 0;
    };
    std::vector<Held> held;
    for (const uint32_t index : wanted) {
      if (frame_.columns[index].pieces) held.push_back({index});
    }
    Batch batch = frame_;
    auto& frame = std::get<Frame>(batch);
    for (size_t begin = 0; begin < rows; begin += frame.rows) {
      size_t end = rows;
      for (Held& each : held) {
        if (each.begin + each.piece.column.length == begin) {
          each.piece = {};
          frame.columns[each.index] = {};
          each.piece = fetch(frame_.columns[each.index], begin, step_);
          each.begin = begin;
        }
        end = std::min(end, each.begin + each.piece.column.length);
      }
      frame.rows = end - begin;
      for (size_t index = 0; index < columns; ++index) {
        frame.columns[index] = slice(frame_.columns[index], begin, frame.rows);
      }
      for (const Held& each : held) {
        frame.columns[each.index] = slice(each.piece.column, begin - each.begin, frame.rows);
      }
      visit(batch);
    }
  }

 private:
  std::shared_ptr<const void> owner_;
  Frame frame_;
  size_t step_ = 0;
  uint64_t read_ahead_ = 0;
};

// A column's pieces, with the first row's cells, to which its type may refer.
struct TypedPieces {
  std::shared_ptr<const ColumnPieces> pieces;
  ColumnPiece first;
};

}  // namespace

Column column_in_pieces(std::shared_ptr<const ColumnPieces> pieces, size_t rows) {
  ColumnPiece first = pieces->piece(0, 1, 0);
  const auto held = std::make_shared<TypedPieces>(TypedPieces{std::move(pieces), std::move(first)});
  Column column = held->first.column;
  column.length = rows;
  column.pieces = {held, held->pieces.get()};
  return column;
}

ColumnPiece whole_column(std::shared_ptr<const Table> table) {
  if (table->columns != 1 && table->rows != 0) throw InvalidArgument("expected one column");
  std::vector<Column> chunks;
  table->for_each_batch([&](const Batch& batch) {
    if (rows_of(batch) != 0) chunks.push_back(std::get<Frame>(batch).columns.front());
  });
  if (chunks.size() <= 1) return {chunks.empty() ? Column{} : chunks.front(), std::move(table)};
  const size_t rows = table->rows;
  return {column_in_pieces(std::make_shared<Chunks>(std::move(chunks), std::move(table)), rows)};
}

void for_each_piece(const Column& column, FunctionRef<void(const Column&, size_t)> visit) {
  const size_t step = rows_at_once(column.pieces->row_bytes);
  for (size_t begin = 0; begin < column.length;) {
    const ColumnPiece piece = fetch(column, begin, step);
    visit(piece.column, begin);
    begin += piece.column.length;
  }
}

std::shared_ptr<Table> make_frame_table(Frame frame, std::vector<std::string> names,
                                        std::shared_ptr<const void> owner) {
  const auto in_pieces = [](const Column& column) { return column.pieces != nullptr; };
  const auto is_whole = [&](const Column& column) { return column.length == frame.rows; };
  // A column of another length is refused when it is read.
  if (std::ranges::none_of(frame.columns, in_pieces) ||
      !std::ranges::all_of(frame.columns, is_whole)) {
    std::vector<Batch> batches;
    batches.emplace_back(std::move(frame));
    return make_table(std::move(batches), std::move(names), std::move(owner));
  }
  const size_t rows = frame.rows;
  const size_t columns = frame.columns.size();
  auto table = std::make_shared<FrameInPieces>(std::move(frame), std::move(owner));
  table->rows = rows;
  table->columns = columns;
  table->names = std::move(names);
  return table;
}

Column slice(Column column, size_t begin, size_t rows) {
  column.length = rows;
  if (column.pieces) return column;
  column.first_row += begin;
  column.bit_offset += begin;
  if (column.mask != nullptr) column.mask += begin;
  if (column.data != nullptr && column.type != CellType::bit && !column.sparse) {
    column.data =
        static_cast<const char*>(column.data) + static_cast<ptrdiff_t>(begin) * column.stride;
  }
  return column;
}

void PackedTexts::add(std::optional<std::string_view> text) {
  text_ += text.value_or("");
  ends_.push_back(2 * text_.size() + (text ? 0 : 1));
}

std::optional<std::string_view> PackedTexts::at(size_t index) const {
  if (ends_[index] % 2 != 0) return {};
  const size_t begin = index == 0 ? 0 : ends_[index - 1] / 2;
  return std::string_view(text_.data() + begin, ends_[index] / 2 - begin);
}

}  // namespace leanboost
