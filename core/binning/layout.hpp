// Chooses where each feature's codes are stored.
#pragma once
#include <span>
#include <vector>

#include "binning/bins.hpp"

namespace leanboost {

// Whether listing `listed` rows takes under half the room of a dense column. A listed row also
// costs more time than a cell does.
bool worth_listing(uint32_t codes, uint64_t listed, uint64_t rows);

// `features` come with codes, has_missing, categorical and common_code set, and listed[i] of the
// rows have a code other than that one.
BinLayout make_layout(uint64_t rows, std::vector<FeatureBins> features,
                      std::span<const uint64_t> listed);

// Turns the layout of all workers' rows into that of this worker's `rows`.
void keep_share(BinLayout& layout, uint64_t rows, std::vector<uint32_t> own_listed);

// The most that make_layout holds for each feature, beside its arguments.
constexpr uint64_t kLayoutScratchBytes = 64;

}  // namespace leanboost
