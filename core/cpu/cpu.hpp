// The CPU back end, as the rest of the library sees it.
#pragma once
#include "backend/backend.hpp"

namespace leanboost::cpu {

std::unique_ptr<Scanner> make_scanner(Job& job);
std::unique_ptr<TreeEngine> make_tree_engine(Job& job, Arena& arena, const EngineShape& shape,
                                             const EngineInput& input);
std::unique_ptr<LossEngine> make_loss_engine(Job& job, Arena& arena, const LossShape& shape);
std::unique_ptr<ForestRunner> make_forest_runner(Job& job);

// Takes from the arena exactly what make_tree_engine takes.
void lay_out_tree_engine(Arena& arena, const EngineShape& shape);

}  // namespace leanboost::cpu
