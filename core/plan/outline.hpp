// What a set's targets are made of, as far as that shows without reading them.
#pragma once
#include "plan/inputs.hpp"

namespace leanboost {

struct TargetOutline {
  size_t label_columns = 0;  // bounds count as one
  bool queries = false;
  bool margin_is_offset = false;
};

TargetOutline outline_of(const Data& data);

}  // namespace leanboost
