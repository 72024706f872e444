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
};

BuildInfo build_info();

// Opens the device that `params` names; with none named, the one where `input` lies. Limits that
// are not given become what is free, but `small` work, such as predicting a few rows, makes no
// system call to ask, and has one thread.
// Throws DeviceError if "cuda" cannot be had, and InvalidArgument if the input is on another
// device.
Job open_job(const Params& params, Interrupt interrupt = {}, const Table* input = nullptr,
             bool small = false);

int threads_of(const Params& params);

const Backend& backend_of(const Job& job);

}  // namespace leanboost
