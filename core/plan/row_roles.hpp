// Which of the training set's rows train, and which are held out.
#pragma once
#include "plan/inputs.hpp"
#include "plan/run_shape.hpp"

namespace leanboost {

// Where the parts of RowRoles lie, on the host or in a copy. Null for a part that is not there.
struct RoleView {
  RoleView(std::byte* data, const RunShape& shape);

  uint32_t* keys = nullptr;  // each row's rank among all the rows that train
  float* training_weights = nullptr;
  float* held_out_weights = nullptr;
};

struct RowRoles {
  // Throws InvalidArgument for a hold-out that names no such row, or leaves a side with no weight.
  RowRoles(const Job& job, const RunShape& shape, const Targets& targets,
           const TrainingInputs& inputs);

  Buffer buffer;
  RoleView view;
  TargetView training;  // on the host, with the weights that training uses
  double total_weight = 0;
  bool is_trial = false;  // as in TrainingInputs
};

// Deals items into hands of set sizes, each arrangement as likely as any other, in one pass.
class Dealer {
 public:
  explicit Dealer(std::vector<uint64_t> hands);
  // The hand that the next item goes to. `draw` is in [0, 1).
  uint32_t deal(double draw);
  // How many more each hand takes.
  [[nodiscard]] const std::vector<uint64_t>& hands() const { return hands_; }

 private:
  std::vector<uint64_t> hands_;
  uint64_t left_ = 0;
};

}  // namespace leanboost
