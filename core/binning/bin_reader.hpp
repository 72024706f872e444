// Reads a Dataset's bins on the host, wherever they lie.
#pragma once
#include "binning/dataset.hpp"

namespace leanboost {

// Visits all rows in order, in ranges that the view holds. Not for a layout with windows.
void for_each_page(const Job& job, const Dataset& data,
                   FunctionRef<void(const BinView&, RowRange)> visit);

}  // namespace leanboost
