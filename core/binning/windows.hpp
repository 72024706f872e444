// Gives a column's earlier rows to each row as further features, without copying them.
#pragma once
#include "binning/dataset.hpp"

namespace leanboost {

struct Window {
  uint32_t feature = 0;
  std::vector<std::string> names;  // of its values 1, 2, ... rows earlier
};

// Each window's features follow its own, and share its cuts or levels. The first rows, which have
// too few before them, must have weight zero. `windows` ascend by feature. The source is on the
// host, and its targets are taken. Throws InvalidArgument for a feature of more than 256 codes, or
// a name that is taken.
DatasetPtr with_windows(Job& job, Dataset source, std::span<const Window> windows);

}  // namespace leanboost
