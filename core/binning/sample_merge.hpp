// Gives every worker the samples that one process would have drawn from all rows.
#pragma once
#include <span>

#include "binning/summary.hpp"
#include "memory/job.hpp"

namespace leanboost {

// Collective. A sampler that overflows gets only its count.
void merge_samples(const Job& job, std::span<Sampler> samplers, const Samples& samples);

}  // namespace leanboost
