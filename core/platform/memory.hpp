#pragma once
#include <cstddef>
#include <cstdint>

namespace leanboost {

// Aligned to 256, or null. Large blocks come straight from the system, and go straight back.
void* allocate_block(size_t bytes);
void free_block(void* block, size_t bytes);

// What the machine could give this process now; UINT64_MAX if it does not say.
uint64_t available_memory();

// The data cache of one core; 32 KiB where the system does not say.
size_t first_level_cache_bytes();

}  // namespace leanboost
