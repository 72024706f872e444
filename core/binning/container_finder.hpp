#pragma once
#include "binning/schema_finder.hpp"

namespace leanboost {

// Sets the schema's Container from the table's first batch, once its levels are known. A streamed
// table, or one on a cluster, has no one order of categories, and is known only to be dense, if its
// columns have names. A model that `goes_on` keeps its first table's categories.
void find_container(Job& job, const Table& table, FoundSchema& found, bool goes_on);

// Adds what the values of its columns show.
void note_values(std::span<const Summary> summaries, uint64_t total_weight, Schema& schema);

// The later schema, with what a model that was trained on both tables must remember.
std::shared_ptr<const Schema> after_both(const Schema& earlier,
                                         std::shared_ptr<const Schema> later);

}  // namespace leanboost
