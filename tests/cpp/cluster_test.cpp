// However the rows are spread over workers, each gets the bytes that one process does. The workers
// here are threads that take turns.
#include "cluster/cluster.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "end_to_end.hpp"
#include "fit/automatic.hpp"

namespace leanboost::end_to_end {
namespace {

constexpr int kRounds = 3;

struct Abandoned {};

// A worker holds the mutex except while it waits for the others.
struct Meeting {
  std::mutex mutex;
  std::condition_variable_any changed;
  std::vector<std::string> brought;
  std::vector<std::string> last;
  size_t present = 0;
  size_t meetings = 0;
  bool someone_left = false;
};

class ThreadPeers final : public Peers {
 public:
  ThreadPeers(Meeting& meeting, uint32_t own, uint64_t message) : meeting_(meeting) {
    rank = own;
    size = meeting.brought.size();
    message_bytes = message;
  }

  void reduce(std::span<uint64_t> cells, Combine how) override {
    EXPECT_LE(cells.size_bytes(), message_bytes);
    const auto parts = meet({reinterpret_cast<const char*>(cells.data()), cells.size_bytes()});
    for (uint32_t other = 0; other < size; ++other) {
      if (parts[other].size() != cells.size_bytes()) throw Error("the reductions differ in length");
      const auto* theirs = reinterpret_cast<const uint64_t*>(parts[other].data());
      uint64_t* own = cells.data();
      for (size_t at = 0, count = cells.size(); other != rank && at < count; ++at) {
        own[at] = how == Combine::add ? own[at] + theirs[at] : std::max(own[at], theirs[at]);
      }
    }
  }

  std::vector<std::string> gather(std::string_view bytes) override {
    EXPECT_LE(bytes.size() * size, message_bytes);
    return meet(bytes);
  }

 private:
  std::vector<std::string> meet(std::string_view bytes) {
    const size_t number = meeting_.meetings;
    meeting_.brought[rank] = bytes;
    if (++meeting_.present == size) {
      meeting_.last = meeting_.brought;
      meeting_.present = 0;
      ++meeting_.meetings;
      meeting_.changed.notify_all();
    }
    meeting_.changed.wait(meeting_.mutex,
                          [&] { return meeting_.meetings != number || meeting_.someone_left; });
    if (meeting_.meetings == number) throw Abandoned{};
    return meeting_.last;
  }

  Meeting& meeting_;
};

struct Share {
  Sample sample;
  std::vector<Partition> partitions;

  [[nodiscard]] RawData raw(const Sample& whole, Form form) const {
    RawData data = raw_data(sample, {form, 700});
    const auto table = table_of(sample, {form, 700});
    table->columns = whole.columns;
    data.table = table;
    if (!whole.weights.empty()) data.targets.weights = column_of(sample.weights);
    data.targets.partitions = partitions;
    return data;
  }
};

// Partitions of uneven sizes, some empty, each on a worker drawn from all but the `idle` one.
std::vector<Share> spread(const Sample& whole, uint32_t workers, uint32_t idle, uint64_t seed) {
  Random random(seed);
  std::vector<Share> shares(workers, {{.columns = whole.columns,
                                       .categorical = whole.categorical,
                                       .labels = decltype(whole.labels)(whole.labels.size()),
                                       .bounds = whole.bounds}});
  for (size_t first = 0, place = 0; first < whole.rows; ++place) {
    const size_t rows =
        random.chance(0.2) ? 0 : std::min(whole.rows - first, random.below(whole.rows / 3));
    size_t worker = random.below(workers);
    if (worker == idle) worker = (worker + 1) % workers;
    shares[worker].partitions.push_back({static_cast<uint32_t>(place), rows});
    Sample& own = shares[worker].sample;
    const auto append = [&](std::vector<double>& to, const std::vector<double>& from) {
      const size_t each = from.size() / whole.rows;
      to.insert(to.end(), from.data() + first * each, from.data() + (first + rows) * each);
    };
    append(own.cells, whole.cells);
    append(own.weights, whole.weights);
    for (size_t i = 0; i < own.labels.size(); ++i) append(own.labels[i], whole.labels[i]);
    own.rows += rows;
    first += rows;
  }
  return shares;
}

using Work = std::function<ModelPtr(uint32_t rank, const TrainingInputs&)>;

struct Outcome {
  ModelPtr model;
  std::string error;
};

// With three workers or more, one has no training rows and another no validation rows.
std::vector<Outcome> on_workers(const Case& job, uint32_t workers, const Work& work,
                                uint64_t message_bytes = 16 << 10) {
  const auto training =
      spread(job.training, workers, workers >= 3 ? 0 : workers, job.training.rows);
  const auto validation = spread(job.validation, workers, workers >= 3 ? 1 : workers, workers);
  Meeting meeting{.brought = std::vector<std::string>(workers)};
  std::vector<Outcome> outcomes(workers);
  std::vector<std::thread> threads;
  threads.reserve(workers);
  for (uint32_t rank = 0; rank < workers; ++rank) {
    threads.emplace_back([&, rank] {
      const std::lock_guard lock(meeting.mutex);
      const Form form = std::array{Form::matrix, Form::sparse, Form::frame}[rank % 3];
      try {
        outcomes[rank].model =
            work(rank, {.training = training[rank].raw(job.training, form),
                        .evals = {{"validation", validation[rank].raw(job.validation, form)}},
                        .peers = std::make_shared<ThreadPeers>(meeting, rank, message_bytes)});
      } catch (const Abandoned&) {
        outcomes[rank].error = "abandoned";
      } catch (const Error& error) {
        outcomes[rank].error = error.what();
      }
      meeting.someone_left = true;
      meeting.changed.notify_all();
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(memory_usage().held, Bytes{});
  return outcomes;
}

void expect_one_model(const Case& job, uint32_t workers, const Work& work, const Work& alone = {},
                      uint64_t message_bytes = 16 << 10) {
  SCOPED_TRACE(concat(workers, " workers, ", job.describe()));
  const ModelPtr model = (alone ? alone : work)(0, job.inputs());
  for (const Outcome& outcome : on_workers(job, workers, work, message_bytes)) {
    EXPECT_EQ(outcome.error, "");
    if (!outcome.model) continue;
    EXPECT_TRUE(same_model(model, outcome.model));
  }
}

Work fitting(const Settings& settings, double holdout = 0) {
  return [=](uint32_t rank, TrainingInputs inputs) {
    inputs.split.share = holdout;
    inputs.split.name = "held out";
    inputs.evals.push_back({"training"});
    return fit(settings + Settings{{"nthread", concat(1 + rank % 2)}}, inputs, kRounds);
  };
}

// Every objective but ranking's.
Case drawn_case(uint64_t number, size_t rows) {
  uint64_t seed = 0;
  while (kObjectives[seed % kObjectives.size()].starts_with("rank") || number-- > 0) ++seed;
  Case job(seed, rows);
  if (job.objective.starts_with("binary"))
    job.settings.emplace_back("eval_metric", "auc,error,aucpr");
  if (job.objective == "multi:softprob") job.settings.emplace_back("eval_metric", "merror,auc");
  return job;
}

Case plain_case(size_t rows, const std::string& objective, const Settings& settings = {}) {
  Case job(0, 10);
  job.training = make_sample(1, rows, 8, objective, true);
  job.validation = make_sample(2, 120, 8, objective, true);
  job.settings = Settings{{"objective", objective}, {"max_depth", "4"}} + settings;
  return job;
}

TEST(Cluster, GivesTheModelOfOneProcess) {
  for (uint64_t number = 0; number < 64; ++number) {
    const Case job = drawn_case(number, 200 + number);
    expect_one_model(job, 1 + number % 5, fitting(job.settings, number % 3 == 1 ? 0.25 : 0));
  }
}

// Gradients are narrow above 4,096 rows, cuts are sampled above 16,384, and sums pass 32 bits above
// 65,536: in all, that is, though on no one worker.
TEST(Cluster, GoesByTheRowsOfAllWorkers) {
  for (uint64_t number = 0; number < 6; ++number) {
    const Case job = drawn_case(number, number % 2 == 0 ? 9000 + number : 22000 + number);
    expect_one_model(job, 3 + number % 2, fitting(job.settings));
  }
  for (const char* objective : {"reg:squarederror", "binary:logistic"}) {
    const Case job = plain_case(140000, objective, {{"min_data_in_leaf", "50"}});
    expect_one_model(job, 4, fitting(job.settings));
  }
}

TEST(Cluster, OnCuda) {
  for (uint64_t number = 0; number < 18; ++number) {
    const Case job = drawn_case(number, number < 16 ? 200 + number : 6000);
    const double holdout = number % 3 == 1 ? 0.25 : 0;
    expect_one_model(job, 2 + number % 2, fitting(job.settings + kOnCuda, holdout),
                     fitting(job.settings, holdout));
  }
}

// Many columns that are mostly zero are stored sparse, though some worker has them all filled.
TEST(Cluster, LaysOutSparseColumnsAlike) {
  Case job = plain_case(3000, "reg:squarederror", {{"target_statistics", "8"}, {"max_bin", "64"}});
  job.training = make_sample(1, 3000, 120, "reg:squarederror", true);
  job.validation = make_sample(2, 120, 120, "reg:squarederror", true);
  Random random(3);
  for (size_t at = 0; at < job.training.cells.size(); ++at) {
    if (at % 120 < 8 || job.training.categorical[at % 120]) continue;
    job.training.cells[at] = at / 120 < 60 ? random.normal() : at % 3 == 0 ? std::nan("") : 0;
  }
  ASSERT_GT(make_dataset(raw_data(job.training), {}, nullptr, false)->layout.sparse_codes, 0U);
  expect_one_model(job, 3, fitting(job.settings));
  expect_one_model(job, 3, fitting(job.settings + kOnCuda), fitting(job.settings));
}

// Each worker but the last runs in the least memory that it accepts.
Work squeezed(const Settings& settings, uint32_t workers) {
  return [=](uint32_t rank, const TrainingInputs& inputs) {
    const Plan usual = plan(parse_params(settings), inputs);
    if (rank + 1 == workers) return fit(settings, inputs, kRounds);
    const Settings limits{{"memory_limit", concat(usual.least.host)},
                          {"device_memory_limit", concat(usual.least.device)}};
    return fit(settings + limits, inputs, kRounds);
  };
}

TEST(Cluster, EachWorkerKeepsToItsOwnLimit) {
  Case job = plain_case(6000, "multi:softprob", {{"eval_metric", "auc"}, {"max_bin", "32"}});
  job.training = make_sample(1, 6000, 64, "multi:softprob");
  job.validation = make_sample(2, 120, 64, "multi:softprob");
  for (const Settings& settings : {job.settings, job.settings + kOnCuda}) {
    expect_one_model(job, 3, squeezed(settings, 3), squeezed(job.settings, 1));
  }
}

// The counters of levels narrow, and take several passes.
TEST(Cluster, FindsTheHeaviestLevels) {
  Case job = plain_case(40000, "binary:logistic",
                        {{"max_categories", "300"}, {"target_statistics", "8"}, {"max_bin", "16"}});
  Random random(4);
  for (size_t row = 0; row < job.training.rows; ++row) {
    job.training.cells[row * 8 + 4] = double(random.below(1 + random.below(30000)));
  }
  expect_one_model(job, 3, squeezed(job.settings, 3), squeezed(job.settings, 1));
}

TEST(Cluster, ChoosesSettingsAsOneProcessDoes) {
  for (const char* has_time : {"false", "true"}) {
    Case job = plain_case(300, "binary:logistic");
    for (size_t row = 0; row < 300; ++row) job.training.weights.push_back(double(row % 4));
    expect_one_model(job, 3, [&](uint32_t /*rank*/, const TrainingInputs& inputs) {
      const Settings chosen{{"has_time", has_time}, {"learning_rate", "0.3"}};
      return fit({parse_params(job.settings + chosen), inputs});
    });
  }
}

TEST(Cluster, GoesOnFromAModelAndTakesNewParameters) {
  const Case job = plain_case(500, "reg:squarederror", {{"target_statistics", "8"}});
  const ModelPtr own = fit(job.settings, job.inputs(), 2);
  const ModelPtr foreign = fit(job.settings, job.validation, 2);
  for (const ModelPtr& start : {own, foreign}) {
    expect_one_model(job, 3, [&](uint32_t /*rank*/, const TrainingInputs& inputs) {
      Booster booster({}, inputs, start);
      for (const char* max_bin : {"256", "20"}) {
        booster.set_params(parse_params({{"max_depth", "3"}, {"max_bin", max_bin}}));
        booster.step();
        booster.record(booster.evaluate(0));
      }
      return booster.finish();
    });
  }
}

TEST(Cluster, RefusesWhatItCannotMerge) {
  const auto expect_error = [](const Case& job, const Work& work, std::string_view words) {
    std::string all;
    for (const Outcome& outcome : on_workers(job, 3, work)) {
      EXPECT_EQ(outcome.model, nullptr);
      all += outcome.error + "\n";
    }
    EXPECT_NE(all.find(words), std::string::npos) << all;
  };
  const auto on_last = [](const Settings& odd) -> Work {
    return [=](uint32_t rank, const TrainingInputs& inputs) {
      return fit(rank == 2 ? odd : Settings{}, inputs, 1);
    };
  };
  Case job = plain_case(300, "binary:logistic");
  expect_error(job, fitting({{"objective", "rank:map"}}), "not supported on a cluster");
  expect_error(job, on_last({{"max_depth", "2"}}), "differ in their parameters");
  expect_error(job, on_last(kOnCuda), "differ in their devices");
  expect_error(job, on_last({{"memory_limit", "70000"}}), "out of host memory");
  job.training.labels[0][299] = 2;
  expect_error(job, fitting(job.settings), "y is 2");
  std::ranges::fill(job.training.labels[0], 1);
  expect_error(job, fitting(job.settings), "only one class");
}

}  // namespace
}  // namespace leanboost::end_to_end
