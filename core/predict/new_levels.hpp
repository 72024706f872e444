// Notices a column in which no row has a level that the model knows, as when a feed has changed its
// spelling. Each row is then read as missing, and nothing else would show that.
#pragma once
#include <string>
#include <vector>

#include "table/reader.hpp"

namespace leanboost {

class NewLevels {
 public:
  explicit NewLevels(const TableReader& table);

  // Reads each column as far as its first known level. The batch has been checked.
  void add(const Batch& batch);
  // Empty if there is nothing to warn of.
  [[nodiscard]] std::string warning() const;

 private:
  struct Watched {
    uint32_t channel = 0;
    size_t new_rows = 0;
    std::string example;
  };

  const TableReader& table_;
  std::vector<Watched> watched_;  // those with no known level so far
};

}  // namespace leanboost
