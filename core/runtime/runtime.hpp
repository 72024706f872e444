// Turns parameters into a job, and a job into its back end.
#pragma once
#include "backend/backend.hpp"
#include "params/params.hpp"
#include "table/table.hpp"

namespace leanboost {

struct BuildInfo {
  bool cuda = false;  // built with the CUDA back end
  int gpus = 0;       // usable ones
  std::string simd;
  int threads = 0;  // the default
  // Each is empty where there is none.
  std::string cuda_version;         // of the toolkit that it was built with
  std::string driver_cuda_version;  // the latest that the driver supports
  std::string gpu_problem;          // why no GPU is usable, or why some are not
};

BuildInfo build_info();

// The first GPU that opens, or null.
std::shared_ptr<Device> open_any_device();

enum class JobSize {
  tiny,   // over in less time than asking the system for its free memory and processors takes
  small,  // the CPU is faster than a GPU, so device="auto" takes it
  large,
};

// Only device="auto" tells small from large.
JobSize size_of_training(const Params& params, uint64_t rows, uint64_t columns);
// `steps` is over all rows, as forest_steps() counts them.
JobSize size_of_prediction(const Params& params, double steps);

// Opens the device that `params` names; with none named, the one where `input` lies. Limits that
// are not given become what is free, but a tiny job makes no system call to ask, and has one
// thread. Throws DeviceError if "cuda" cannot be had, and InvalidArgument if the input is on
// another device.
Job open_job(const Params& params, Interrupt interrupt = {}, const Table* input = nullptr,
             JobSize size = JobSize::large);

int threads_of(const Params& params);

const Backend& backend_of(const Job& job);

}  // namespace leanboost
