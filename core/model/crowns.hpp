#pragma once
namespace leanboost {
struct Forest;
struct Crowns {
  explicit Crowns(const Forest&) {}
};
}  // namespace leanboost
