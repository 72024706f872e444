// Columns that are converted a few rows at a time, and the frames that hold them.
#pragma once
#include <memory>
#include <vector>

#include "table/table.hpp"

namespace leanboost {

// What a pass over a frame holds of its converted columns, unless it is very wide.
constexpr uint64_t kPieceBytes = uint64_t{4} << 20;

// Some rows of a column, and what keeps their cells alive.
struct ColumnPiece {
  Column column;
  std::shared_ptr<const void> owner;
};

class ColumnPieces {
 public:
  explicit ColumnPieces(uint64_t row_bytes) : row_bytes(row_bytes) {}
  virtual ~ColumnPieces() = default;

  // The rows from `begin` on: at least one, and none from `end` on. It stops early where a chunk
  // ends, or where text passes `bytes`. Called on the thread that called the library.
  [[nodiscard]] virtual ColumnPiece piece(size_t begin, size_t end, uint64_t bytes) const = 0;

  // What converting a row holds; 0 if pieces are read in place.
  const uint64_t row_bytes;
};

// A column that has the type of its pieces, and no cells of its own. There must be a row.
Column column_in_pieces(std::shared_ptr<const ColumnPieces> pieces, size_t rows);

// A table's only column, read in place whatever its batches.
ColumnPiece whole_column(std::shared_ptr<const Table> table);

// Calls visit(piece, first_row) for each piece of a column that has them.
void for_each_piece(const Column& column, FunctionRef<void(const Column&, size_t)> visit);

// A table of one frame, any of whose columns may be in pieces. `owner` keeps the cells alive.
std::shared_ptr<Table> make_frame_table(Frame frame, std::vector<std::string> names = {},
                                        std::shared_ptr<const void> owner = {});

// Rows from `begin` on, in place.
Column slice(Column column, size_t begin, size_t rows);

// Strings stored end to end.
class PackedTexts final : public Texts {
 public:
  void add(std::optional<std::string_view> text);
  [[nodiscard]] uint64_t bytes() const { return text_.size() + ends_.size() * sizeof(uint64_t); }

  [[nodiscard]] size_t size() const override { return ends_.size(); }
  [[nodiscard]] std::optional<std::string_view> at(size_t index) const override;

 private:
  std::string text_;
  std::vector<uint64_t> ends_;  // doubled, and one more for a missing string
};

}  // namespace leanboost
