#pragma once
#include <functional>
#include <string_view>
#include <vector>

#include "memory/buffer.hpp"
#include "model/model.hpp"
#include "table/targets.hpp"

namespace leanboost {

// For n rows, K outputs, p columns and T trees, with the shape of each result:
enum class Output {
  response,       // n x K. Under multi:softmax, n x 1: the class's index.
  probability,    // n x K, as response, but always probabilities under multi:softmax and logitraw
  margin,         // n x K
  class_index,    // n x 1; for multi-label models n x K, of 0 and 1
  leaf,           // n x T: node numbers
  contributions,  // n x K x (p + 1), the last being the expected margin
  interactions,   // n x K x (p + 1) x (p + 1)
};

struct PredictOptions {
  Output output = Output::response;
  uint32_t begin_round = 0;
  uint32_t end_round = 0;           // 0: the last
  std::vector<Column> base_margin;  // on the host; none, or one per output
  bool match_names = true;          // false: columns go by position
  bool column_major = false;        // the first index runs fastest, as in R
  int first_row = 0;                // for messages
  std::vector<Column> offset;       // as base_margin; see ModelHead::adds_intercept
  bool both_classes = false;        // a model of one output gives probability as n x 2: 1 - p, p
  std::string* warning = nullptr;   // if given, takes what the caller should be told
  MarginNames margin_names;
};

// For predicting on a Dataset: its rows' own base margin or offset, unless `options` have one in
// its place. They then refer to `targets`. Throws InvalidArgument if only half of a sum is
// replaced.
void take_margins(const Targets& targets, PredictOptions& options);

// Throws InvalidArgument if the model cannot give that output, or has no such rounds.
std::vector<size_t> output_shape(const Model& model, size_t rows, const PredictOptions& options);

// Writes output_shape() doubles to `out`, on the host, working in chunks that fit the limits.
// `params` says where and how to run: on the device it names or else where the table lies. Any
// number of threads may use one model.
void predict(const Model& model, const Table& table, const PredictOptions& options,
             const Params& params, Interrupt interrupt, double* out);

// The same within a job that is already open. `out` is in `out_space`, the host's or the job's.
void predict(Job& job, const Model& model, const Table& table, const PredictOptions& options,
             double* out, Space out_space);

// The same for a table on a GPU, leaving the result on that GPU, complete. It is the caller's, and
// is not counted as working memory.
struct DeviceResult {
  std::shared_ptr<double> data;
  int ordinal = 0;
};
DeviceResult predict_on_device(const Model& model, const Table& table,
                               const PredictOptions& options, const Params& params,
                               Interrupt interrupt);

}  // namespace leanboost
