// Calibrating a finished model's intervals.
//
// Fits with its settings hold out each fold in turn, which gives every row an error that no tree
// has seen. A small model then learns the size of those errors, and each is divided by the size
// that was predicted for it without it. A new row's error is like one of those scores, times its
// own size.
#pragma once
#include "fit/request.hpp"
#include "plan/plan.hpp"
#include "train/booster.hpp"

namespace leanboost {

class Calibrator {
 public:
  // Throws InvalidArgument if the request cannot have intervals. It lowers the request's memory
  // limit by what calibrating will hold beside the same bins.
  explicit Calibrator(FitRequest& request);

  // Keeps the bins and the settings of the Booster, which must be training.
  void follow(const Booster& booster);
  [[nodiscard]] ModelPtr calibrated(const Model& model) const;

  // Adds to the plan of the fit itself.
  void add_to(Plan& whole, const FitRequest& request) const;
  [[nodiscard]] OutOfMemory added_to(const OutOfMemory& shortage) const;
  // The request's own.
  [[nodiscard]] uint64_t limit() const { return limit_; }

 private:
  uint64_t rows_;
  uint64_t limit_;
  Interrupt interrupt_;
  Settings settings_;
  TrainingInputs inputs_;
};

}  // namespace leanboost
