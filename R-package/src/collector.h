// R's collector sees a dataset or a model as a pointer of a few bytes, and so would let thousands
// pile up. These run it on behalf of the memory that it cannot see.
#pragma once

namespace leanboost::r {

// Collects if native memory has grown enough since the last time to be worth it.
void collect_if_grown();
// Says that what has been allocated since collect_if_grown() belongs to a new handle.
void note_new_handle();
// If the exception being handled is for want of memory, collects, and returns whether any was
// freed.
bool freed_memory_for_error();

}  // namespace leanboost::r
