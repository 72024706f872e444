#include "cpu/ranked_rows.hpp"

#include <algorithm>
#include <cstring>

namespace leanboost::cpu {

// NOLINTNEXTLINE(*-member-init): the rows' codes and ranks are written before they are read
RankedRows::RankedRows(Simd simd, const BinView& bins, const Group& group, const Block& block,
                       uint32_t columns, std::span<const uint32_t> rows)
    : rows_(rows.size()) {
  Row kept{};
  for (uint32_t column = 0; column < group.columns; ++column) {
    const bool pays = block.columns[column].cells > rows_ + 1;
    ranked_ |= pays ? columns & block.rankable & 1U << column : 0;
    kept[column] = is_ranked(column) ? 0 : 0xFF;
  }
  // The bytes past a narrower group's last column are some other row's, or the slack.
  for (size_t i = 0; i < rows_; ++i) {
    std::memcpy(codes_[i].data(), bins.row_of(group, rows[i]), kGroupColumns);
  }
  // Each row is compared with every other, in all the columns at once.
  in_vectors(simd, [&](auto bytes) {
    constexpr size_t kWidth = bytes;
    constexpr size_t kTogether = 4;
    using Bytes = Vector<uint8_t, kWidth>;
    using Signed = Vector<int8_t, kWidth>;
    const size_t count = rows_;
    for (size_t first = 0; first < group.columns; first += kWidth) {
      const auto at = [first](Row& row) { return reinterpret_cast<Bytes*>(row.data() + first); };
      for (size_t i = 0; i < count; i += kTogether) {
        Signed own[kTogether];    // NOLINT(modernize-avoid-c-arrays): std::array drops attributes
        Signed below[kTogether];  // NOLINT(modernize-avoid-c-arrays)
        for (size_t k = 0; k < kTogether; ++k) {
          own[k] = reinterpret_cast<Signed>(*at(codes_[std::min(i + k, count - 1)]) ^ 0x80);
          below[k] = own[k] != -128;  // as masks, the counts are negative
        }
        for (size_t j = 0; j < count; ++j) {
          const auto other = reinterpret_cast<Signed>(*at(codes_[j]) ^ 0x80);
          for (size_t k = 0; k < kTogether; ++k) below[k] += other < own[k];
        }
        for (size_t k = 0; k < kTogether && i + k < count; ++k) {
          const Bytes code = *at(codes_[i + k]);
          const Bytes rank = -reinterpret_cast<Bytes>(below[k]);
          *at(ranks_[i + k]) = (code & *at(kept)) | (rank & ~*at(kept));
          *at(top_rank_) = rank > *at(top_rank_) ? rank : *at(top_rank_);
          *at(top_code_) = code > *at(top_code_) ? code : *at(top_code_);
        }
      }
    }
  });
}

uint32_t RankedRows::code_of(uint32_t column, uint32_t cell) const {
  for (size_t i = 0; i < rows_; ++i) {
    if (ranks_[i][column] == cell) return codes_[i][column];
  }
  return 0;
}

}  // namespace leanboost::cpu
