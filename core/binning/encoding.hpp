// What a back end is given to bin a table.
#pragma once
#include <span>

#include "binning/bin_writer.hpp"
#include "binning/dataset.hpp"
#include "binning/scanner.hpp"

namespace leanboost {

// A stored feature, as one channel of the encoding's reader.
struct ChannelBins {
  FeatureBins bins;
  uint64_t first_cut = 0;
  uint32_t cuts = 0;
  bool lists_absent = false;  // TableReader::absent is not in the common code
  // The values of the common code, unless that is the missing values'.
  double common_from = kMissing;
  double common_to = kMissing;

  // Whether code(value) is other than the common one, without a search.
  [[nodiscard]] bool lists(double value) const {
    return is_missing(value) ? bins.common_code != 0
                             : !(value >= common_from && value <= common_to);
  }

  [[nodiscard]] LB_SHARED uint32_t code(double value, const double* all_cuts) const {
    if (is_missing(value)) return 0;
    const uint32_t first = bins.has_missing ? 1 : 0;
    if (bins.categorical) return first + static_cast<uint32_t>(value);
    const double* own = all_cuts + first_cut;
    uint32_t below = 0;
    uint32_t left = cuts;
    for (; left > 1; left -= left / 2) {
      below += left / 2 * static_cast<uint32_t>(own[below + left / 2 - 1] <= value);
    }
    return first + below + (left == 0 ? 0 : static_cast<uint32_t>(own[below] <= value));
  }
};

// A column of a group, and the channels whose codes it holds.
struct CellColumn {
  Group group;
  uint32_t column = 0;
  uint32_t first_channel = 0;
  uint32_t end_channel = 0;
};

// Where cells are written: the store itself, or a chunk of `rows` rows laid out as a store is.
struct CellTarget {
  uint8_t* cells = nullptr;
  uint64_t rows = 0;
  uint64_t first_row = 0;  // the place of the chunk's first row

  [[nodiscard]] LB_SHARED uint8_t* cell(const CellColumn& at, uint64_t row) const {
    return cells + rows * at.group.bytes_before + (first_row + row) * at.group.row_bytes() +
           size_t{at.column} * at.group.cell_bytes;
  }
};

// Everything that encode() holds beside the store. Arrays that a job does not need are null.
struct EncodeScratch {
  uint32_t dense_channels =
      0;  // they come first, in the order of their cells; then the sparse ones
  uint32_t all_channels = 0;
  uint32_t dense_columns = 0;
  uint32_t* features = nullptr;  // per channel
  ChannelBins* channels = nullptr;
  CellColumn* columns = nullptr;

  uint64_t chunk_rows = 0;
  uint8_t* cells = nullptr;  // of a chunk on its way to the disk
  uint64_t sparse_rows = 0;
  uint64_t* offsets = nullptr;  // sparse_rows + 1
  uint64_t entry_room = 0;
  uint32_t* entries = nullptr;

  // Raw cells on their way to a GPU, twice over, so that one half fills while the other is sent.
  uint64_t upload_bytes = 0;
  std::byte* pinned_uploads = nullptr;

  struct OnDevice {
    std::byte* uploads = nullptr;
    ChannelBins* channels = nullptr;
    CellColumn* columns = nullptr;
    double* cuts = nullptr;
    CellRule* rules = nullptr;
    NumberLevel* levels = nullptr;
    uint8_t* cells = nullptr;
    uint64_t* offsets = nullptr;
    uint32_t* entries = nullptr;
  } device;
};

struct Encoding {
  Job& job;
  const TableReader& reader;
  const BinLayout& layout;
  const Cuts& cuts;
  const EncodeScratch& scratch;
  BinWriter writer;
  uint64_t entries_written = 0;

  // Stores the sparse features of a batch, a run of its rows at a time. count(rows, counts) writes
  // how many entries each row lists. fill(rows, starts, entries) lists row i's from place starts[i]
  // on, where it may overwrite `starts`, and hands all `entries` of them to the writer.
  void list_rows(size_t first_row, size_t rows, FunctionRef<void(Range, uint64_t*)> count,
                 FunctionRef<void(Range, uint64_t*, uint64_t)> fill);
};

}  // namespace leanboost
