#include <dlfcn.h>

#include "platform/library.hpp"

namespace leanboost {

void* function_in_library(const char* library, const char* name) {
  void* loaded = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  return loaded == nullptr ? nullptr : dlsym(loaded, name);
}

}  // namespace leanboost
