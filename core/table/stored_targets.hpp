#pragma once
#include "table/targets.hpp"

namespace leanboost {

// read_targets for the data's own targets, and for those that its table stores, if it is streamed.
// These take one pass over their columns alone, and are counted while they wait to be checked.
Targets read_targets(Job& job, const RawData& data, const Classes* classes);

}  // namespace leanboost
