// What cpu/ and cuda/ each provide. Whatever is made here must not outlive its job or arena.
#pragma once
#include <memory>

#include "backend/loss_engine.hpp"
#include "backend/tree_engine.hpp"

namespace leanboost {

class Scanner;       // binning/scanner.hpp
class ForestRunner;  // backend/forest_runner.hpp

struct Backend {
  std::unique_ptr<Scanner> (*scanner)(Job&);
  std::unique_ptr<TreeEngine> (*tree_engine)(Job&, Arena&, const EngineShape&, const EngineInput&);
  std::unique_ptr<LossEngine> (*loss_engine)(Job&, Arena&, const LossShape&);
  std::unique_ptr<ForestRunner> (*forest_runner)(Job&);
};

}  // namespace leanboost
