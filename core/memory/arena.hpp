// One layout function both predicts and allocates: it is run on a measuring arena for the plan,
// then on a real one made from that measure.
#pragma once
#include <array>
#include <string_view>
#include <vector>

#include "memory/buffer.hpp"

namespace leanboost {

struct PlanItem {
  std::string_view name;  // a literal, such as "margins"; equal names add up
  Bytes bytes;
};

void add_item(std::vector<PlanItem>& items, const PlanItem& item);

class Arena {
 public:
  // Measures only: take() returns null. `work` is where the back end keeps its arrays.
  explicit Arena(Space work) : work_(work) {}
  // Allocates what `measured` was asked for, as one block per space. The job must outlive the
  // calls to take(). Under AddressSanitizer, or with LEANBOOST_SEPARATE_ARRAYS set, each array is
  // an allocation of its own.
  Arena(const Job& job, const Arena& measured);

  // Uninitialised and aligned to 256. Null for no items.
  template <class T>
  T* take(Space space, std::string_view name, uint64_t count) {
    return static_cast<T*>(take_bytes(space, name, count * sizeof(T)));
  }
  template <class T>
  T* take(std::string_view name, uint64_t count) {
    return take<T>(work_, name, count);
  }

  [[nodiscard]] Space work_space() const { return work_; }
  [[nodiscard]] Bytes bytes() const { return {used_[0] + used_[1], used_[2]}; }
  [[nodiscard]] const std::vector<PlanItem>& items() const { return items_; }

 private:
  void* take_bytes(Space space, std::string_view name, uint64_t bytes);

  Space work_;
  const Job* job_ = nullptr;
  std::array<uint64_t, 3> used_{};  // by Space
  std::array<uint64_t, 3> capacity_{};
  bool separate_ = false;
  std::vector<Buffer> blocks_;
  std::vector<Reservation> padding_;  // of separate arrays, so that they count the same
  std::vector<PlanItem> items_;
};

}  // namespace leanboost
