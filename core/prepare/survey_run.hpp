// The first stage of a run: its data is surveyed, and nothing large is allocated yet.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "plan/run_shape.hpp"
#include "prepare/inputs.hpp"

namespace leanboost {

// A set that is ready as it is, or else surveyed and still to be binned.
struct SurveyedSet {
  DatasetPtr ready;
  std::optional<Survey> fresh;
  std::shared_ptr<const Table> table;

  [[nodiscard]] const Survey& survey() const { return ready ? *ready : *fresh; }
};

struct Evaluation {
  std::string name;
  size_t set = 0;
  bool held_out = false;  // the training set's held-out rows
};

struct SurveyedRun {
  std::vector<SurveyedSet> sets;  // the training set first
  std::vector<Evaluation> evaluations;
  RunShape shape;  // refers to the sets and to the parameters
};

// The model's parameters, under those that come with the data, under the caller's. Throws
// InvalidArgument if they conflict.
Params params_in_force(const Params& given, const Data& training, const Model* start);

// Calls `use` with the training set's targets. Of raw data only those are read, which takes less
// memory than any run does.
void with_targets(const Params& params, const TrainingInputs& inputs, const Interrupt& interrupt,
                  FunctionRef<void(Job&, const Targets&)> use);

constexpr std::string_view kCallersDatasets = "the caller's datasets";
// Those among the inputs, each once.
std::vector<const Dataset*> datasets_of(const TrainingInputs& inputs);
// Their bytes and all else that counts against the run's limits without being its own.
std::vector<PlanItem> borrowed_by(const TrainingInputs& inputs);

// On the device that the parameters name or, for "auto", that the data's place and size call for.
Job open_job_for(const Params& params, const TrainingInputs& inputs, Interrupt interrupt);
// Such a job, whose budget is the limits less what is borrowed.
Job open_run(const Params& params, const TrainingInputs& inputs, Interrupt interrupt);
// The limits of such a job, with what is borrowed.
Bytes run_limit(const Job& job, const Params& params, Bytes borrowed);

// Checks that the data, the parameters and the model to go on from belong together. `space`
// is where the run would work, which for a plan need not be the job's.
SurveyedRun survey_run(Job& job, Space space, const Params& params, const TrainingInputs& inputs,
                       const Model* start);

}  // namespace leanboost
