#pragma once
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <utility>
#include <vector>

#include "model/feature.hpp"

namespace leanboost {

// A vector of features that can leave the plain ones out, so that a model of a million hashed
// columns holds none. Reading works in either state; a non-const call first puts them all back.
class Features {
 public:
  class Iterator {
   public:
    using value_type = Feature;
    using difference_type = ptrdiff_t;

    Iterator() = default;
    Iterator(const Features* list, size_t column) : list_(list), column_(column) {}

    const Feature& operator*() const { return (*list_)[column_]; }
    const Feature* operator->() const { return &**this; }
    Iterator& operator++() { return *this = {list_, column_ + 1}; }
    Iterator operator++(int) { return std::exchange(*this, {list_, column_ + 1}); }
    ptrdiff_t operator-(const Iterator& other) const {
      return static_cast<ptrdiff_t>(column_ - other.column_);
    }
    friend bool operator==(const Iterator&, const Iterator&) = default;

   private:
    const Features* list_ = nullptr;
    size_t column_ = 0;
  };

  Features() = default;
  Features(std::vector<Feature> all) : held_(std::move(all)) {}  // NOLINT(*-explicit-*)
  Features(std::initializer_list<Feature> all) : held_(all) {}
  // Of `count` columns, those in the ascending `columns` are `held`, and the others plain.
  Features(size_t count, std::vector<uint32_t> columns, std::vector<Feature> held);
  Features(size_t count, std::map<uint32_t, Feature> described);

  [[nodiscard]] size_t size() const { return held_.size() + left_out_; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  const Feature& operator[](size_t column) const {
    return left_out_ == 0 ? held_[column] : find(column);
  }
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, size()}; }

  // The columns that are not plain, ascending.
  [[nodiscard]] std::vector<uint32_t> described_columns() const;
  [[nodiscard]] size_t held_count() const { return held_.size(); }
  [[nodiscard]] Features without_plain() const;

  std::vector<Feature>& all();
  Feature& operator[](size_t column) { return all()[column]; }
  std::vector<Feature>::iterator begin() { return all().begin(); }
  std::vector<Feature>::iterator end() { return all().end(); }
  void resize(size_t count) { all().resize(count); }
  Feature& emplace_back(Feature feature = {}) { return all().emplace_back(std::move(feature)); }

  bool operator==(const Features& other) const;

 private:
  [[nodiscard]] const Feature& find(size_t column) const;

  std::vector<Feature> held_;
  std::vector<uint32_t> columns_;  // of those held, if any are left out
  size_t left_out_ = 0;
};

}  // namespace leanboost
