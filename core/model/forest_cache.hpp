// Tables that are worked out from a forest on demand. They are larger than the forest, so only the
// forests used most lately keep theirs: the last one, and as many before it as take up no more than
// an eighth of what all forests do.
#pragma once
#include <cstdint>
#include <list>
#include <memory>
#include <optional>

namespace leanboost {

struct Paths;     // model/paths.hpp
struct TreeTops;  // model/tree_tops.hpp

// One forest's place in that order. Any thread may call it.
class ForestCache {
 public:
  struct Tables {
    std::shared_ptr<const Paths> paths;
    std::shared_ptr<const TreeTops> tops;

    [[nodiscard]] uint64_t bytes() const;
  };

  explicit ForestCache(uint64_t forest_bytes);
  ForestCache(const ForestCache&) = delete;
  ForestCache& operator=(const ForestCache&) = delete;
  ~ForestCache();

  // Null where a table is not kept.
  Tables find();
  // Adds those that are not null.
  void keep(const Tables& added);

 private:
  // These need the lock.
  void mark_used();
  void drop();

  uint64_t forest_bytes_;
  Tables tables_;
  std::optional<std::list<ForestCache*>::iterator> place_;
};

}  // namespace leanboost
