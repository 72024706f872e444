// Notices a few labels so far from all the others that a mean rests on them. They may be mistakes
// or rare events, so the fit goes on with them.
#pragma once
#include <string>

#include "memory/job.hpp"
#include "objectives/objective.hpp"

namespace leanboost {

// A warning, or empty. On a cluster it is collective.
std::string doubt_of_labels(const Job& job, const Task& task, const TargetView& targets);

}  // namespace leanboost
