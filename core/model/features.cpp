#include "model/features.hpp"

#include <algorithm>

namespace leanboost {
namespace {

const Feature& plain_feature() {
  static const Feature plain;
  return plain;
}

}  // namespace

Features::Features(size_t count, std::vector<uint32_t> columns, std::vector<Feature> held)
    : held_(std::move(held)), left_out_(count - held_.size()) {
  if (left_out_ > 0) columns_ = std::move(columns);
}

const Feature& Features::find(size_t column) const {
  const auto found = std::ranges::lower_bound(columns_, column);
  return found != columns_.end() && *found == column ? held_[found - columns_.begin()]
                                                     : plain_feature();
}

Features::Features(size_t count, std::map<uint32_t, Feature> described) {
  std::vector<uint32_t> columns;
  std::vector<Feature> held;
  for (auto& entry : described) {
    columns.push_back(entry.first);
    held.push_back(std::move(entry.second));
  }
  *this = {count, std::move(columns), std::move(held)};
}

std::vector<uint32_t> Features::described_columns() const {
  std::vector<uint32_t> columns;
  for (uint32_t index = 0; index < held_.size(); ++index) {
    if (held_[index] != plain_feature())
      columns.push_back(left_out_ == 0 ? index : columns_[index]);
  }
  return columns;
}

Features Features::without_plain() const {
  std::vector<uint32_t> columns = described_columns();
  std::vector<Feature> held;
  held.reserve(columns.size());
  for (const uint32_t column : columns) held.push_back((*this)[column]);
  return {size(), std::move(columns), std::move(held)};
}

std::vector<Feature>& Features::all() {
  if (left_out_ == 0) return held_;
  std::vector<Feature> every(size());
  for (size_t index = 0; index < held_.size(); ++index) {
    every[columns_[index]] = std::move(held_[index]);
  }
  *this = std::move(every);
  return held_;
}

bool Features::operator==(const Features& other) const {
  if (size() != other.size()) return false;
  const std::vector<uint32_t> columns = described_columns();
  return columns == other.described_columns() &&
         std::ranges::all_of(columns, [&](uint32_t at) { return (*this)[at] == other[at]; });
}

}  // namespace leanboost
