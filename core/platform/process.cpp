#include "platform/process.hpp"

#ifdef _WIN32
#include <process.h>
#else
#include <unistd.h>
#endif

namespace leanboost {

int64_t process_id() { return getpid(); }

}  // namespace leanboost
