#include "binning/container_finder.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "base/limits.hpp"
#include "binning/heaviest_levels.hpp"
#include "cluster/cluster.hpp"
#include "table/pieces.hpp"
#include "table/stream.hpp"

namespace leanboost {
namespace {

// A model's size must not follow categories that it has no use for.
constexpr size_t kMostUnusedLevels = 4096;
// A piece has all its column's categories only if it has as many rows.
constexpr size_t kPieceRows = size_t{1} << 14;

std::optional<DeclaredLevels> declared_in(const Column& dictionary, const Feature& feature) {
  DeclaredLevels own;
  LabelText room;
  for (size_t index = 0; index < dictionary.length; ++index) {
    own.labels.emplace_back(read_level(dictionary, index, kMissing, room).value_or("<NA>"));
  }
  const bool numbers = std::ranges::all_of(
      own.labels, [](const std::string& label) { return parse_number_label(label).has_value(); });
  if (!numbers && own.labels == feature.levels) return {};
  if (dictionary.type >= CellType::i8 && dictionary.type <= CellType::u64) {
    own.integer_bytes = static_cast<uint8_t>(cell_bytes(dictionary.type));
    own.is_signed = dictionary.type <= CellType::i64;
  }
  return own;
}

void note_frame(const Frame& frame, FoundSchema& found) {
  for (uint32_t index = 0; index < frame.columns.size(); ++index) {
    const Column& column = frame.columns[index];
    const Feature& feature = std::as_const(found.schema).features[index];
    if (!is_coded(column) || column.plain_text) {
      // A reader must make a factor of text, in an order that the model cannot know.
      if (feature.level_kind == ValueKind::text) found.schema.container.keeps_codes = false;
      continue;
    }
    const size_t rows = std::min(column.length, kPieceRows);
    const ColumnPiece first = column.pieces
                                  ? column.pieces->piece(0, rows, rows * column.pieces->row_bytes)
                                  : ColumnPiece{column};
    const Column dictionary = dictionary_of(first.column);
    if (dictionary.length > std::min(kMaxBins, feature.levels.size() + kMostUnusedLevels)) {
      found.schema.container.keeps_codes = false;
      continue;
    }
    auto own = declared_in(dictionary, feature);
    if (!own) continue;
    uint64_t bytes = found.reservation.bytes();
    for (const std::string& label : own->labels) bytes += level_bytes(label);
    found.reservation.resize(bytes);
    found.schema.container.declared.emplace(index, *std::move(own));
  }
}

}  // namespace

void find_container(Job& job, const Table& table, FoundSchema& found, bool goes_on) {
  bool sparse = false;
  const bool in_memory = as_streamed(&table) == nullptr;
  if (!goes_on) found.schema.container.keeps_codes = in_memory && !job.cluster;
  if (in_memory) {
    for_each_batch(job, table, {}, [&](const Batch& batch, size_t first_row) {
      if (rows_of(batch) == 0) return;
      sparse |= std::holds_alternative<SparseMatrix>(batch);
      const auto* frame = std::get_if<Frame>(&batch);
      if (frame != nullptr && first_row == 0 && !goes_on && !job.cluster) note_frame(*frame, found);
    });
  }
  found.schema.container.sparse = any_worker(job, sparse);
}

void note_values(std::span<const Summary> summaries, uint64_t total_weight, Schema& schema) {
  Container& container = schema.container;
  schema.seen.no_zeros = !schema.absent_is_missing;
  for (const Summary& own : summaries) {
    container.zeros_beside_missing |=
        container.sparse == true && !schema.absent_is_missing && own.missing_rows > 0;
    schema.seen.infinity |=
        own.count > 0 && std::max(-key_value(own.least), key_value(own.greatest)) > FLT_MAX;
    schema.seen.no_zeros &= own.weight + own.missing_weight == total_weight;
  }
}

std::shared_ptr<const Schema> after_both(const Schema& earlier,
                                         std::shared_ptr<const Schema> later) {
  if (earlier.seen == later->seen && earlier.container == later->container) return later;
  auto both = std::make_shared<Schema>(*later);
  both->seen.infinity |= earlier.seen.infinity;
  both->seen.no_zeros &= earlier.seen.no_zeros;
  Container& own = both->container;
  const std::optional<bool> before = earlier.container.sparse;
  const bool mixed = (before == true) != (own.sparse == true);
  own.zeros_beside_missing |=
      earlier.container.zeros_beside_missing || (mixed && !both->absent_is_missing);
  if (before == true || (!before && !earlier.seen.no_zeros)) own.sparse = before;
  return both;
}

}  // namespace leanboost
