// Decides whether a column's cuts may part values that round to one float.
//
// The sines of 2 and 10 o'clock differ in their last bit. A cut between them would make the model
// depend on whether its input is rounded, so they count as one value. Times in seconds and large
// ids share floats too, but there the differences are the data, and the column needs doubles.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>

namespace leanboost {

// A sample's distinct values as ascending keys, and the weight of each.
struct DistinctValues {
  std::span<uint64_t> keys;
  std::span<uint64_t> weights;
};

bool any_share_a_float(const DistinctValues& values);

// Whether merging the values that share a float would lose what `bins` bins could tell apart.
bool needs_doubles(const DistinctValues& values, uint32_t bins);

// Keeps the first of each run that shares a float, with the weight of them all.
void merge_by_float(DistinctValues& values);

}  // namespace leanboost
