#include "platform/library.hpp"
#include "platform/windows.hpp"

namespace leanboost {

void* function_in_library(const char* library, const char* name) {
  const HMODULE loaded = LoadLibraryExA(library, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  return loaded == nullptr ? nullptr : reinterpret_cast<void*>(GetProcAddress(loaded, name));
}

}  // namespace leanboost
