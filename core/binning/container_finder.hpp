#pragma once
#include "binning/schema_finder.hpp"

namespace leanboost {

// Sets the schema's Container, once its levels are known. The categories are the first batch's: a
// streamed table, or one on a cluster, has no one order of them. A model that `goes_on` keeps its
// first table's.
void find_container(Job& job, const Table& table, FoundSchema& found, bool goes_on);

// Adds what the values of its columns show.
void note_values(std::span<const Summary> summaries, uint64_t total_weight, Schema& schema);

// The later schema, with what a model that was trained on both tables must remember.
std::shared_ptr<const Schema> after_both(const Schema& earlier,
                                         std::shared_ptr<const Schema> later);

}  // namespace leanboost
