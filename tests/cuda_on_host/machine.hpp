// What the emulator's files share. All but Call need a Call in scope.
#pragma once
#include <mutex>

#include "cuda_on_host.hpp"

namespace cuda_on_host {

// One call of the runtime, which holds the emulator's only lock.
class Call {
 public:
  Call();
  // Whether Controls::calls_until_failure picks this one.
  [[nodiscard]] bool fails() const;

 private:
  std::lock_guard<std::recursive_mutex> lock_;
};

// Records the error for cudaGetLastError.
cudaError_t refuse(cudaError_t error);

// For a call that needs a context, which CUDA would make on this device if there were none.
int current_device();
// Ends the test unless this is the current device.
void require_current(int device);
Usage& counters();

// Ends the test if the bytes run past the allocation that they start in.
cudaMemoryType kind_of(const void* data, size_t bytes);
// Freeing the allocation that holds `data`, if one does, now ends the test until the host has
// waited for all that is queued on the stream so far.
void note_use(cudaStream_t stream, const void* data);
// cuPointerGetAttribute.
int pointer_attribute(void* value, int attribute, uint64_t address);
// Opens protected device memory to the emulator's own work, or closes it again.
void expose_memory(bool exposed);

// Null and the other built-in streams run their work at once.
void queue(cudaStream_t stream, std::function<void()> work);
// Calls `then` once the host has waited for all that is queued so far.
void once_known_done(cudaStream_t stream, std::function<void()> then);

}  // namespace cuda_on_host
