// A loss engine on the CPU or the emulated GPU, with its arrays copied in and out.
#pragma once
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "base/error.hpp"
#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"

namespace leanboost::testing {

using Numbers = std::vector<double>;

struct Problem {
  Settings settings;
  size_t rows = 0;
  Numbers labels;   // [column][row]
  Numbers margins;  // [output][row]
  std::vector<float> weights;
  std::vector<uint32_t> group_begin;

  [[nodiscard]] double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }

  [[nodiscard]] TargetShape shape() const {
    TargetShape shape{rows, static_cast<uint32_t>(labels.size() / rows), true};
    shape.weighted = !weights.empty();
    for (size_t group = 1; group < group_begin.size(); ++group) {
      ++shape.groups;
      shape.largest_group =
          std::max(shape.largest_group, group_begin[group] - group_begin[group - 1]);
    }
    return shape;
  }

  // The same problem with row i there `times[i]` times, unweighted.
  [[nodiscard]] Problem repeated(const std::vector<float>& times) const {
    Problem result{settings};
    const auto repeat = [&](const Numbers& from, Numbers& to) {
      for (size_t at = 0; at < from.size(); ++at) to.insert(to.end(), times[at % rows], from[at]);
    };
    repeat(labels, result.labels);
    repeat(margins, result.margins);
    result.rows = result.labels.size() / (labels.size() / rows);
    for (const uint32_t begin : group_begin) {
      result.group_begin.push_back(std::accumulate(times.begin(), times.begin() + begin, 0.0F));
    }
    return result;
  }
};

struct Where {
  bool gpu = false;
  int threads = 1;
  Simd simd = Simd::baseline;
};

class Bench {
 public:
  explicit Bench(const Problem& problem, Where where = {}, uint64_t nodes = 1, uint32_t terms = 0)
      : problem(problem), params(parse_params(problem.settings)) {
    job.threads = where.threads;
    job.simd = where.simd;
    if (where.gpu) job.device = cuda::open_device(0);
    const TargetShape set = problem.shape();
    task = resolve_task(params, set, 0);
    const LossShape shape{&params, task, set, {set}, nodes, terms, where.threads};
    Arena measured(job.space());
    lay_out_loss_engine(measured, shape);
    arena_ = std::make_unique<Arena>(job, measured);
    engine = (where.gpu ? cuda::make_loss_engine : cpu::make_loss_engine)(job, *arena_, shape);
    EXPECT_EQ(arena_->bytes(), measured.bytes());
    targets = {
        set.rows,   set.label_columns,       nullptr, put(problem.labels), put(problem.weights),
        set.groups, put(problem.group_begin)};
    const std::vector<float> narrow(problem.labels.begin(), problem.labels.end());
    if (std::ranges::equal(narrow, problem.labels)) {
      targets.narrow_labels = put(narrow);
      targets.wide_labels = nullptr;
    }
    margins = put(problem.margins);
  }

  template <class T>
  T* put(const std::vector<T>& items) {
    if (items.empty()) return nullptr;
    const Buffer& buffer = buffers_.emplace_back(job, job.space(), items.size() * sizeof(T));
    job.copy(buffer.data(), items.data(), items.size() * sizeof(T));
    return buffer.data<T>();
  }

  template <class T>
  std::vector<T> get(const T* items, size_t count) const {
    std::vector<T> result(count);
    job.copy(result.data(), items, count * sizeof(T));
    return result;
  }

  std::vector<Gradient> gradients(uint32_t round = 0) {
    std::vector<uint32_t> keys;
    for (uint32_t row = 0, key = 0; row < problem.rows; ++row) {
      keys.push_back(problem.weight(row) > 0 ? key++ : 0);
    }
    Gradient* out = put(std::vector<Gradient>(problem.margins.size(), {NAN, NAN}));
    engine->gradients(targets, put(keys), round, margins, out);
    return get(out, problem.margins.size());
  }

  Numbers metrics() { return engine->evaluate(targets, margins); }

  // On the CPU only.
  Numbers intercept(bool on_margins = false) {
    return fit_intercept(job, task, params, targets, on_margins ? margins : nullptr);
  }

  Problem problem;
  Params params;
  Job job;
  Task task;
  TargetView targets;
  double* margins = nullptr;

 private:
  std::vector<Buffer> buffers_;
  std::unique_ptr<Arena> arena_;

 public:
  std::unique_ptr<LossEngine> engine;
};

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

inline std::string setting(const Settings& settings, const std::string& name) {
  for (const auto& [key, value] : settings) {
    if (key == name) return value;
  }
  return "";
}

// Random labels that suit the objective, with ties among labels, and random margins.
inline Problem make_problem(const Settings& settings, size_t rows, uint32_t columns = 1) {
  std::mt19937 random(rows);
  const auto uniform = [&] { return (random() + 0.5) / 0x1p32; };
  const std::string objective = setting(settings, "objective");
  const Params params = parse_params(settings);
  Problem problem{settings, rows};
  for (size_t at = 0; at < rows * columns; ++at) {
    double label = 0.25 * (1 + random() % 12);
    if (objective.starts_with("binary") || objective == "rank:map") {
      label = random() % 3 == 0;
    } else if (objective.starts_with("multi") || objective.starts_with("rank")) {
      label = random() % 3;
    } else if (objective == "reg:logistic") {
      label = uniform();
    } else if (objective == "survival:cox" && random() % 3 == 0) {
      label = -label;
    }
    problem.labels.push_back(label);
  }
  if (objective == "survival:aft") {  // exact, an interval, and censored on either side
    for (size_t row = 0; row < rows; ++row) {
      problem.labels.push_back(row % 4 == 2 ? INFINITY : problem.labels[row] * (1 + row % 4));
      if (row % 4 == 3) problem.labels[row] = 0;
    }
  }
  const size_t outputs = std::max<size_t>({columns, params.num_class, params.quantile_alpha.size(),
                                           objective == "reg:normal" ? 2U : 1U});
  for (size_t at = 0; at < rows * outputs; ++at) problem.margins.push_back(2.5 * uniform() - 0.5);
  if (objective.starts_with("rank")) {
    for (size_t row = 0; row < rows; row += 1 + random() % 14) problem.group_begin.push_back(row);
    problem.group_begin.push_back(rows);
  }
  return problem;
}

// Whole weights from 0 to 3 or, with groups, one from 1 to 3 for each and some rows left out.
inline void add_weights(Problem& problem) {
  std::mt19937 random(7);
  for (size_t row = 0; row < problem.rows; ++row) problem.weights.push_back(random() % 4);
  for (size_t group = 1; group < problem.group_begin.size(); ++group) {
    for (size_t row = problem.group_begin[group - 1]; row < problem.group_begin[group]; ++row) {
      if (problem.weights[row] > 0) problem.weights[row] = 1 + group % 3;
    }
  }
}

// Textbook formulas, with the standard library's functions.

inline double aft_loss(const std::string& noise, double scale, double lower, double upper,
                       double margin) {
  const auto below = [&](double time) {
    const double z = (std::log(time) - margin) / scale;
    if (noise == "normal") return std::erfc(-z / std::sqrt(2)) / 2;
    return noise == "logistic" ? 1 / (1 + std::exp(-z)) : -std::expm1(-std::exp(z));
  };
  if (lower != upper) return -std::log(below(upper) - below(lower));
  const double z = (std::log(lower) - margin) / scale;
  const double e = std::exp(z);
  const double density = noise == "normal"     ? std::exp(-z * z / 2) / std::sqrt(2 * M_PI)
                         : noise == "logistic" ? e / (1 + e) / (1 + e)
                                               : e * std::exp(-e);
  return -std::log(density / (scale * lower));
}

inline double cox_loss(const Problem& p) {
  double loss = 0;
  for (size_t i = 0; i < p.rows; ++i) {
    if (p.labels[i] <= 0 || p.weight(i) == 0) continue;
    double risk = 0;
    for (size_t j = 0; j < p.rows; ++j) {
      if (std::abs(p.labels[j]) >= p.labels[i]) risk += p.weight(j) * std::exp(p.margins[j]);
    }
    loss += p.weight(i) * (std::log(risk) - p.margins[i]);
  }
  return loss;
}

inline double softmax(const Problem& p, size_t row, size_t k) {
  double total = 0;
  for (size_t at = row; at < p.margins.size(); at += p.rows) total += std::exp(p.margins[at]);
  return std::exp(p.margins[k * p.rows + row]) / total;
}

// A group's rows of positive weight, best first.
inline std::vector<size_t> ranked(const Problem& p, size_t group) {
  std::vector<size_t> rows;
  for (size_t row = p.group_begin[group]; row < p.group_begin[group + 1]; ++row) {
    if (p.weight(row) > 0) rows.push_back(row);
  }
  std::ranges::stable_sort(rows, [&](size_t a, size_t b) { return p.margins[a] > p.margins[b]; });
  return rows;
}

inline Numbers labels_of(const Problem& p, const std::vector<size_t>& rows) {
  Numbers labels;
  for (const size_t row : rows) labels.push_back(p.labels[row]);
  return labels;
}

inline double dcg(const Numbers& labels, size_t top) {
  double sum = 0;
  for (size_t i = 0; i < std::min(top, labels.size()); ++i) {
    sum += (std::exp2(labels[i]) - 1) / std::log2(i + 2);
  }
  return sum;
}

inline double ideal_dcg(Numbers labels, size_t top) {
  std::ranges::sort(labels, std::greater<>());
  return dcg(labels, top);
}

// NaN with no relevant row.
inline double average_precision(const Numbers& labels, size_t top) {
  double hits = 0;
  double sum = 0;
  for (size_t i = 0; i < labels.size(); ++i) {
    hits += labels[i];
    if (i < top) sum += labels[i] * hits / (i + 1);
  }
  return sum / std::min<double>(hits, top);
}

}  // namespace leanboost::testing
