#include "backend/loss_engine_on.hpp"
#include "cuda/cuda.hpp"
#include "cuda/executor.cuh"

namespace leanboost::cuda {

std::unique_ptr<LossEngine> make_loss_engine(Job& job, Arena& arena, const LossShape& shape) {
  return std::make_unique<LossEngineOn<Executor>>(job, arena, shape);
}

}  // namespace leanboost::cuda
