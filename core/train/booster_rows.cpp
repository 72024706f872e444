// What a Booster tells of its rows, and takes for them: on a cluster, those of all workers.
#include <algorithm>

#include "cluster/cluster.hpp"
#include "objectives/breslow.hpp"
#include "objectives/link.hpp"
#include "train/booster_state.hpp"
#include "train/custom_gradients.hpp"

namespace leanboost {
namespace {

using Values = std::vector<double>;  // [column][row]

Values of_all_workers(TrainingCache& cache, int set, Values own, uint32_t columns) {
  if (!cache.data().job.cluster) return own;
  Job on_host = cache.data().job;
  on_host.device = nullptr;
  const Targets& targets = cache.data().sets[cache.set_of(set)]->targets;
  const uint64_t all_rows = targets.shape.all_rows();
  Values all(columns * all_rows);
  for (uint32_t column = 0; column < columns; ++column) {
    gather_rows(on_host, targets.row_share, own.data() + column * targets.shape.rows,
                sizeof(double), all.data() + column * all_rows);
  }
  return all;
}

Values of_this_worker(const Targets& targets, std::span<const double> all, uint32_t columns) {
  const uint64_t all_rows = targets.shape.all_rows();
  if (all.size() != columns * all_rows) {
    throw InvalidArgument(concat("the objective gave ", all.size(), " values, but there are ",
                                 all_rows, " rows and ", columns, " outputs"));
  }
  Values own;
  for (uint32_t column = 0; column < columns; ++column) {
    for (const OwnPartition& rows : targets.row_share.own) {
      const auto part = all.subspan(column * all_rows + rows.first_of_all, rows.end - rows.begin);
      own.insert(own.end(), part.begin(), part.end());
    }
  }
  return own;
}

Values responses_of(const Task& task, Values margins) {
  const uint64_t rows = margins.size() / task.outputs;
  if (!task.declared->predicts_class) {
    for (uint64_t row = 0; row < rows; ++row)
      apply_link(task.link, &margins[row], task.outputs, rows);
    return margins;
  }
  Values classes(rows);
  for (uint64_t row = 0; row < rows; ++row) {
    uint32_t best = 0;
    for (uint32_t k = 1; k < task.outputs; ++k) {
      if (margins[k * rows + row] > margins[best * rows + row]) best = k;
    }
    classes[row] = best;
  }
  return classes;
}

}  // namespace

void Booster::step(std::span<const double> gradients, std::span<const double> hessians,
                   bool weighted) {
  const auto lock = state_->lock();
  TrainingCache& current = state_->training();
  const Targets& targets = current.data().sets[0]->targets;
  Values own_gradients;
  Values own_hessians;
  if (current.data().job.cluster) {
    gradients = own_gradients = of_this_worker(targets, gradients, outputs());
    hessians = own_hessians = of_this_worker(targets, hessians, outputs());
  }
  const CustomGradients custom(gradients, hessians, weighted, current.targets(-1), outputs(),
                               targets.first_row);
  state_->step([&](TrainingCache& cache) {
    custom.in_runs(
        [&](uint64_t first, std::span<const Gradient> run) { cache.set_gradients(first, run); });
  });
}

std::shared_ptr<const BaselineHazard> baseline_hazard(TrainingCache& used,
                                                      const ModelParts& parts) {
  const Values margins = of_all_workers(used, -1, used.margins(parts, -1, false), 1);
  TargetView targets = used.targets(-1);
  Values labels;
  std::vector<float> weights;
  if (used.data().job.cluster) {
    const auto gathered = [&](const auto& of_row) {
      Values own(targets.rows);
      for (uint64_t row = 0; row < targets.rows; ++row) own[row] = of_row(row);
      return of_all_workers(used, -1, std::move(own), 1);
    };
    labels = gathered([&](uint64_t row) { return targets.label(row); });
    const Values wide = gathered([&](uint64_t row) { return targets.weight(row); });
    weights.assign(wide.begin(), wide.end());
    targets = {labels.size(), 1, nullptr, labels.data(), weights.data()};
  }
  return std::make_shared<const BaselineHazard>(breslow_hazard(targets, margins));
}

uint64_t Booster::rows(int set) const {
  const auto lock = state_->lock();
  return state_->training().data().sets[state_->training().set_of(set)]->targets.shape.all_rows();
}

std::vector<double> Booster::margins(int set) {
  const auto lock = state_->lock();
  return state_->use_cache([&](TrainingCache& cache) {
    return of_all_workers(cache, set, cache.margins(state_->parts, set, set == -1), outputs());
  });
}

std::vector<double> Booster::responses(int set) {
  const auto lock = state_->lock();
  return responses_of(state_->training().task(), margins(set));
}

std::vector<double> Booster::labels(int set) {
  const auto lock = state_->lock();
  return state_->use_cache([&](TrainingCache& cache) {
    const TargetView targets = cache.targets(set);
    Values labels(targets.rows * targets.label_columns);
    for (uint64_t at = 0; at < labels.size(); ++at) labels[at] = targets.label(at);
    return of_all_workers(cache, set, std::move(labels), targets.label_columns);
  });
}

bool Booster::renumbers_classes() const {
  const auto lock = state_->lock();
  const Classes& classes = state_->parts.classes;
  return std::ranges::any_of(state_->sources, [&](const auto& source) {
    const DatasetPtr data = source.first.lock();
    if (!data || classes.labels.empty()) return false;
    const std::vector<std::string>& own = data->targets.classes.labels;
    return own.empty() ? !are_numbered(classes) : own != classes.labels;
  });
}

std::vector<double> Booster::weights(int set) {
  const auto lock = state_->lock();
  return state_->use_cache([&](TrainingCache& cache) {
    const TargetView targets = cache.targets(set);
    if (!any_worker(cache.data().job, targets.weights != nullptr)) return Values{};
    return of_all_workers(cache, set, {targets.weights, targets.weights + targets.rows}, 1);
  });
}

std::vector<uint32_t> Booster::group_ends(int set) const {
  const auto lock = state_->lock();
  const TargetView targets = state_->training().targets(set);
  if (targets.groups == 0) return {};
  return {targets.group_begin + 1, targets.group_begin + targets.groups + 1};
}

std::optional<std::vector<double>> Booster::known_predictions(const Dataset& data,
                                                              bool as_margins) {
  const auto lock = state_->lock();
  for (const auto& [source, number] : state_->sources) {
    const int set = number;
    if (state_->busy || source.lock().get() != &data || !state_->cache->predicts(set)) continue;
    return state_->use_cache([&](TrainingCache& cache) {
      Values margins = cache.margins(state_->parts, set, false);
      return as_margins ? margins : responses_of(cache.task(), std::move(margins));
    });
  }
  return {};
}

}  // namespace leanboost
