#include "backend/loss_engine_on.hpp"
#include "cpu/cpu.hpp"
#include "objectives/host_executor.hpp"

namespace leanboost::cpu {

std::unique_ptr<LossEngine> make_loss_engine(Job& job, Arena& arena, const LossShape& shape) {
  return std::make_unique<LossEngineOn<loss::HostExecutor>>(job, arena, shape);
}

}  // namespace leanboost::cpu
