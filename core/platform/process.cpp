#include "platform/process.hpp"

#include <unistd.h>

namespace leanboost {

int64_t process_id() { return getpid(); }

}  // namespace leanboost
