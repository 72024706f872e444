// Reads a table for its features' names, kinds and levels.
#pragma once
#include <vector>

#include "binning/scanner.hpp"
#include "memory/job.hpp"
#include "params/params.hpp"

namespace leanboost {

struct FoundSchema {
  Schema schema;
  Reservation reservation;          // counts the schema, with the indexes that readers make of it
  std::vector<bool> long_integers;  // per feature: some batch holds it as 64-bit integers
};

// With `start`, the result is that schema with the table's new levels appended. Sets no origin.
// Messages count rows from `first_row`.
FoundSchema find_schema(Job& job, Scanner& scanner, const Table& table, const RowWeights& weights,
                        const Params& params, const Schema* start, int first_row);

}  // namespace leanboost
