#include "base/from_text.hpp"

#ifndef __cpp_lib_to_chars
#include <fast_float/fast_float.h>
#endif

namespace leanboost {

std::from_chars_result from_text(const char* first, const char* last, double& number) {
#ifdef __cpp_lib_to_chars
  return std::from_chars(first, last, number);
#else
  const auto read = fast_float::from_chars(first, last, number);
  return {read.ptr, read.ec};
#endif
}

}  // namespace leanboost
