// std::from_chars, also for doubles where the standard library lacks that, as Apple's does.
#pragma once
#include <charconv>

namespace leanboost {

std::from_chars_result from_text(const char* first, const char* last, double& number);

template <class Integer>
std::from_chars_result from_text(const char* first, const char* last, Integer& number) {
  return std::from_chars(first, last, number);
}

}  // namespace leanboost
