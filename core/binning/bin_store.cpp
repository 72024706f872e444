#include "binning/bin_store.hpp"

#include <array>
#include <cstring>
#include <optional>

#include "binning/bin_writer.hpp"
#include "platform/spill_file.hpp"

namespace leanboost {
namespace {

uint64_t padded_cell_bytes(const BinLayout& layout) {
  return round_up<uint64_t>(layout.dense_bytes(layout.rows) + kBinSlack, 64);
}

uint64_t offset_bytes(const BinLayout& layout) {
  return layout.sparse_codes == 0 ? 0 : (layout.rows + 1) * sizeof(uint64_t);
}

uint64_t entry_bytes(const BinLayout& layout) { return layout.sparse_entries * sizeof(uint32_t); }

Space space_of(Placement placement) {
  if (placement == Placement::device) return Space::device;
  return placement == Placement::pinned ? Space::pinned : Space::host;
}

}  // namespace

uint64_t BinLayout::bytes() const {
  return padded_cell_bytes(*this) + entry_bytes(*this) + offset_bytes(*this);
}

struct BinStore::State {
  Placement placement = Placement::host;
  uint64_t rows = 0;
  uint64_t row_bytes = 0;
  uint64_t overlap_bytes = 0;
  uint64_t entries_at = 0;  // in `cells`, or in the file
  Buffer cells;             // with the entries after them
  Buffer offsets;
  std::optional<SpillFile> file;

  static void copy(const Job& job, const Buffer& to, uint64_t at, const void* data, uint64_t bytes,
                   Space from) {
    if (to.space() == Space::device || from == Space::device) {
      job.copy(to.data() + at, data, bytes);
    } else if (bytes != 0) {
      std::memcpy(to.data() + at, data, bytes);
    }
  }

  void write(const Job& job, uint64_t at, const void* data, uint64_t bytes, Space from) {
    if (file) return file->write(at, data, bytes);
    copy(job, cells, at, data, bytes, from);
  }
};

BinStore::BinStore() : state_(std::make_unique<State>()) {}
BinStore::BinStore(BinStore&&) noexcept = default;
BinStore& BinStore::operator=(BinStore&&) noexcept = default;
BinStore::~BinStore() = default;

BinStore::BinStore(const Job& job, const BinLayout& layout, Placement placement) : BinStore() {
  State& state = *state_;
  state.placement = placement;
  state.rows = layout.rows;
  state.row_bytes = layout.dense_row_bytes;
  state.overlap_bytes = layout.overlap_bytes;
  state.entries_at = padded_cell_bytes(layout);
  const uint64_t bytes = state.entries_at + entry_bytes(layout);
  if (placement == Placement::spilled) {
    state.file.emplace(job.spill_dir, bytes);
  } else {
    state.cells = Buffer(job, space_of(placement), bytes);
  }
  state.offsets = Buffer(job, space_of(placement), offset_bytes(layout));
  const std::array<uint8_t, kBinSlack + 64> slack{};
  const uint64_t used = layout.dense_bytes(layout.rows);
  state.write(job, used, slack.data(), state.entries_at - used, Space::host);
}

Bytes BinStore::bytes(const BinLayout& layout, Placement placement) {
  Bytes bytes;
  bytes.in(space_of(placement)) =
      placement == Placement::spilled ? offset_bytes(layout) : layout.bytes();
  return bytes;
}

Placement BinStore::placement() const { return state_->placement; }

BinView BinStore::view() const {
  const State& state = *state_;
  BinView view{.rows = state.rows,
               .cells = state.file ? state.file->data() : state.cells.data<uint8_t>(),
               .offsets = state.offsets.data<uint64_t>()};
  if (view.offsets != nullptr) {
    view.entries = reinterpret_cast<const uint32_t*>(view.cells + state.entries_at);
  }
  return view;
}

std::vector<RowRange> BinStore::pages(uint64_t page_bytes) const {
  const uint64_t* offsets = state_->offsets.data<uint64_t>();
  const auto bytes_of = [&](uint64_t begin, uint64_t end) {
    const uint64_t cells = (end - begin) * state_->row_bytes + state_->overlap_bytes;
    if (offsets == nullptr) return cells;
    return cells + (end - begin + 1) * sizeof(uint64_t) +
           (offsets[end] - offsets[begin]) * sizeof(uint32_t);
  };
  std::vector<RowRange> pages;
  for (uint64_t begin = 0; begin < state_->rows; begin = pages.back().end) {
    uint64_t end = begin + 1;
    for (uint64_t most = state_->rows; end < most;) {
      const uint64_t middle = (end + most + 1) / 2;
      if (bytes_of(begin, middle) <= page_bytes) {
        end = middle;
      } else {
        most = middle - 1;
      }
    }
    pages.push_back({begin, end});
  }
  return pages;
}

void BinStore::evict() const {
  if (state_->file) state_->file->evict();
}

uint8_t* BinWriter::cells() const { return store_.state_->cells.data<uint8_t>(); }

void BinWriter::write_cells(uint64_t first_row, uint64_t rows, const uint8_t* cells, Space from) {
  for (const Group& group : layout_.groups) {
    store_.state_->write(job_, layout_.rows * group.bytes_before + first_row * group.row_bytes(),
                         cells + rows * group.bytes_before, rows * group.row_bytes(), from);
  }
}

void BinWriter::write_entries(uint64_t first, uint64_t count, const uint32_t* entries, Space from) {
  store_.state_->write(job_, store_.state_->entries_at + first * sizeof(uint32_t), entries,
                       count * sizeof(uint32_t), from);
}

void BinWriter::write_offsets(uint64_t first_row, uint64_t count, const uint64_t* offsets) {
  BinStore::State::copy(job_, store_.state_->offsets, first_row * sizeof(uint64_t), offsets,
                        count * sizeof(uint64_t), Space::host);
}

}  // namespace leanboost
