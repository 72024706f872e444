#pragma once

namespace leanboost {

// A function of a shared library, which stays loaded. Null if either is not there.
void* function_in_library(const char* library, const char* name);

}  // namespace leanboost
