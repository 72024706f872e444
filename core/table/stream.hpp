// Tables whose rows are fetched anew for each pass, as Arrow C streams: files, queries, generators.
#pragma once
#include <atomic>
#include <functional>
#include <mutex>
#include <span>

#include "memory/job.hpp"
#include "table/arrow.hpp"
#include "table/reader.hpp"

namespace leanboost {

// Some rows that are in memory together.
struct Piece {
  ArrowArrayStream* stream = nullptr;  // taken over by whoever visits the piece
  std::string origin;                  // for messages, such as "file 'day_0.parquet'"
  uint64_t held_bytes = 0;             // all that the reader holds meanwhile, the piece included
};

struct PassRequest {
  std::vector<std::string> columns;
  uint64_t bytes = 0;  // that the reader should keep within
  // Where it may put rows that it has to decode by groups of columns; empty for the usual place.
  std::string spill_dir;
};

// Visits every row once, in the same order each time, in pieces with just the named columns. It is
// called on the thread that called the library.
using ReadPieces = std::function<void(const PassRequest&, FunctionRef<void(const Piece&)>)>;

// What a pass is expected to hold: at the least, and when it goes as fast as it can.
struct ReadAhead {
  uint64_t least = 0;
  uint64_t most = 0;
};

// Any number of threads may make passes at once, if `read` allows that.
class StreamSource {
 public:
  // `read` either notices when its data changes, or else must be verified. Every pass then reads
  // all the columns, and compares a digest of each with the first pass's.
  // `spelt` names columns of integers that were text, as the values of partitions are.
  StreamSource(const ArrowSchema& schema, uint64_t rows, ReadPieces read, bool verify,
               const std::vector<std::string>& spelt = {});

  [[nodiscard]] uint64_t rows() const { return rows_; }
  [[nodiscard]] const ArrowFields& fields() const { return fields_; }
  // Throws InvalidArgument if there is no such column.
  [[nodiscard]] uint32_t column(const std::string& name) const;

  // Visits frames of these columns, each with its first row. The caller has counted `counted` bytes
  // for the pass; whatever a piece holds beyond them is counted here.
  void read(Job& job, std::span<const uint32_t> columns, uint64_t counted,
            FunctionRef<void(const Frame&, size_t)> visit) const;

 private:
  void check_types(const Frame& frame, std::span<const uint32_t> columns, const Piece& piece) const;
  void check_digests(const std::vector<uint64_t>& digests) const;

  ArrowFields fields_;
  LevelIndex index_;
  uint64_t rows_;
  ReadPieces read_;
  bool verify_;
  mutable std::mutex mutex_;
  mutable std::vector<uint64_t> digests_;
};

// Columns of the source that serve as targets, wherever a TargetInput gives none of its own.
struct StoredTargets {
  std::vector<std::string> labels;
  bool bounds = false;
  std::optional<std::string> weights;
  std::vector<std::string> base_margin;
  std::optional<std::string> query_ids;
  std::vector<std::string> offset;
  std::optional<std::string> holdout_groups;
};

// Some columns of a source. Its source notices any change, so it needs no fingerprint.
class StreamedTable final : public Table {
 public:
  // `read_ahead` is for a pass over the features or the targets.
  StreamedTable(std::shared_ptr<const StreamSource> source,
                const std::vector<std::string>& features, StoredTargets targets,
                ReadAhead read_ahead);

  void for_each_batch(FunctionRef<void(const Batch&)> visit) const override;
  // As the latest plan_reading() left it, and until then the least.
  [[nodiscard]] uint64_t read_ahead_bytes() const override { return allowance_; }
  void allow_for(uint64_t memory_limit) const;
  // Fetches only the columns listed. The others are missing in every row.
  void read(Job& job, std::span<const uint32_t> wanted,
            FunctionRef<void(const Batch&, size_t)> visit) const;
  // A frame of no rows.
  [[nodiscard]] Frame types() const;

  const std::shared_ptr<const StreamSource> source;
  const StoredTargets targets;

 private:
  std::vector<uint32_t> source_columns_;
  ReadAhead read_ahead_;
  mutable std::atomic<uint64_t> allowance_;
};

// Null for any other table.
inline const StreamedTable* as_streamed(const Table* table) {
  return dynamic_cast<const StreamedTable*>(table);
}

// Whoever makes passes over a table counts this much until the last one has ended.
inline uint64_t read_ahead_bytes(const Table* table) {
  return table != nullptr ? table->read_ahead_bytes() : 0;
}

// Lets a streamed table take its share of the job's limit, and returns read_ahead_bytes().
uint64_t plan_reading(const Job& job, const Table& table);

// for_each_batch for a pass that looks only at the cells of these columns.
void for_each_batch(Job& job, const Table& table, std::span<const uint32_t> columns,
                    FunctionRef<void(const Batch&, size_t)> visit);

// for_each_batch for a pass that looks only at the reader's channels.
void for_each_batch(Job& job, const TableReader& reader,
                    FunctionRef<void(const Batch&, size_t)> visit);

}  // namespace leanboost
