#include "diagnostics/check_device.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "cuda/cuda.hpp"
#include "fit/run.hpp"
#include "model/format.hpp"
#include "predict/predict.hpp"
#include "runtime/runtime.hpp"

namespace leanboost {
namespace {

constexpr size_t kColumns = 8;
constexpr size_t kPredictedRows = 200;

struct Trial {
  const char* name;
  size_t rows;  // above 4,096, gradients are summed in 32 bits
  uint32_t classes;
  Params params;
};

// The first column has gaps, the second holds levels and the third is sparse.
struct MadeTable {
  std::vector<double> cells;
  std::vector<double> labels;

  explicit MadeTable(const Trial& trial) : cells(trial.rows * kColumns) {
    for (size_t at = 0; at < cells.size(); ++at) cells[at] = uniform(hash_of(at));
    for (size_t row = 0; row < trial.rows; ++row) {
      double* own = &cells[row * kColumns];
      const double score = (own[0] + own[1] + own[3] * own[4]) / 3;
      labels.push_back(trial.classes == 0 ? score : std::floor(score * 7));
      if (trial.classes > 0) labels.back() = std::fmod(labels.back(), trial.classes);
      if (own[5] < 0.1) own[0] = std::nan("");
      own[1] = std::floor(12 * own[1]);
      if (own[2] < 0.97) own[2] = 0;
    }
  }

  [[nodiscard]] std::shared_ptr<Table> first_rows(size_t rows) const {
    auto table = make_table({Matrix{.data = cells.data(),
                                    .rows = rows,
                                    .columns = kColumns,
                                    .row_stride = kColumns * sizeof(double),
                                    .column_stride = sizeof(double)}});
    table->categorical.resize(kColumns);
    table->categorical[1] = true;
    return table;
  }
};

// The model's bytes, then those of what it gives.
std::string outcome(const Trial& trial, DeviceChoice device, const Interrupt& interrupt) {
  const MadeTable made(trial);
  const Params place = Params().set(&Params::device, device).set(&Params::nthread, 1);
  RawData data{made.first_rows(trial.rows)};
  data.targets.labels.push_back({CellType::f64, made.labels.data(), trial.rows, sizeof(double)});
  const ModelPtr model =
      Run(overlay(trial.params, place), {data}, nullptr, interrupt).train(3).finish();
  std::string bytes = serialize(*model);
  for (const Output output : {Output::response, Output::contributions}) {
    const PredictOptions options{.output = output};
    size_t count = 1;
    for (const size_t extent : output_shape(*model, kPredictedRows, options)) count *= extent;
    std::vector<double> values(count);
    predict(*model, *made.first_rows(kPredictedRows), options, place, interrupt, values.data());
    bytes.append(reinterpret_cast<const char*>(values.data()), count * sizeof(double));
  }
  return bytes;
}

}  // namespace

bool DeviceCheck::same_bits() const { return std::ranges::all_of(jobs, &Job::same_bits); }

std::string DeviceCheck::describe() const {
  std::string text = concat(gpu, "\n", driver, "\n");
  for (const Job& job : jobs) {
    text += concat("  ", job.name, ": ", job.same_bits ? "the same bits as" : "DIFFERS from",
                   " the CPU\n");
  }
  if (!same_bits()) text += "Do not use this GPU with this build, and please report the above.\n";
  return text + (memory_returned ? "All GPU memory came back.\n"
                                 : "The GPU has LESS free memory than before. Unless another "
                                   "program is using it, please report the above.\n");
}

DeviceCheck check_device(DeviceChoice choice, const Interrupt& interrupt) {
  if (choice.kind == DeviceKind::cpu) {
    throw InvalidArgument("device must name a GPU, such as \"cuda\" or \"cuda:1\"");
  }
  std::shared_ptr<Device> gpu = choice.kind == DeviceKind::cuda ? nullptr : open_any_device();
  if (!gpu) gpu = cuda::open_device(std::max(choice.ordinal, 0));
  const DeviceChoice place{DeviceKind::cuda, gpu->ordinal()};
  const cuda::DeviceDescription found = cuda::describe(*gpu);
  DeviceCheck check{concat("cuda:", place.ordinal, " is ", found.name, " (compute capability ",
                           found.capability / 10, ".", found.capability % 10, ", ",
                           format_bytes(found.total_bytes), ")."),
                    found.versions};

  using P = Params;
  const std::array trials{Trial{"two classes, depthwise", 5000, 2,
                                P().set(&P::objective, "binary:logistic").set(&P::max_depth, 4)},
                          Trial{"three classes, lossguide", 600, 3,
                                P().set(&P::objective, "multi:softprob")
                                    .set(&P::grow_policy, GrowPolicy::lossguide)
                                    .set(&P::max_leaves, 7)},
                          Trial{"regression, symmetric", 1000, 0,
                                P().set(&P::grow_policy, GrowPolicy::symmetric)
                                    .set(&P::max_depth, 3)
                                    .set(&P::subsample, 0.8)}};
  for (const Trial& trial : trials) {
    check.jobs.push_back(
        {trial.name, outcome(trial, place, interrupt) == outcome(trial, {}, interrupt)});
  }
  // CUDA keeps each kernel's code from its first launch, so only a later run can show a leak. There
  // are several, since other programs move the count too.
  for (int attempt = 0; attempt < 3 && !check.memory_returned; ++attempt) {
    const uint64_t free = gpu->free_bytes();
    for (const Trial& trial : trials) outcome(trial, place, interrupt);
    check.memory_returned = gpu->free_bytes() >= free;
  }
  return check;
}

}  // namespace leanboost
