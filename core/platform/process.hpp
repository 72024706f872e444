#pragma once
#include <cstdint>

namespace leanboost {

// Tells a forked child from its parent.
int64_t process_id();

}  // namespace leanboost
