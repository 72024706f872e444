// Calibrating a finished model's intervals.
//
// Fits with its settings hold out rows, which gives those an error that no tree has seen. A small
// model then learns the size of the errors (fit/spread.hpp), and each is divided by the size that
// was predicted for it without it. A new row's error is like one of those scores, times its own
// size.
#pragma once
#include "fit/request.hpp"
#include "fit/spread.hpp"
#include "plan/plan.hpp"
#include "train/booster.hpp"

namespace leanboost {

// Adds what calibrating will hold to the request's inputs. Throws InvalidArgument if the request
// cannot have intervals.
void make_room_for_intervals(FitRequest& request);

// Adds what calibrating needs on a GPU, where each of its runs takes the place of the fit.
void add_calibration(Plan& whole, const FitRequest& request);

class Calibrator {
 public:
  // Keeps the bins of a Booster that is training. Throws for what would make calibrating fail.
  Calibrator(const Booster& booster, Interrupt interrupt);

  // Before each of its rounds, so that the repeated fits follow any change of parameters.
  void follow(const Booster& booster);
  [[nodiscard]] ModelPtr calibrated(const Model& model) const;

 private:
  // Repeats the fit over this split, for the errors of the rows that it holds out.
  void add_errors(RowSplit split, uint32_t rounds, Errors& errors) const;

  Interrupt interrupt_;
  TrainingInputs inputs_;
  std::vector<std::pair<uint32_t, Params>> schedule_;  // those in force from each of these rounds
};

}  // namespace leanboost
