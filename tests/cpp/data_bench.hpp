// What the tests of core/data share.
#pragma once
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "binning/dataset.hpp"
#include "binning/scanner.hpp"
#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"

namespace leanboost {

constexpr Bytes kAnyRoom{kUnlimited, kUnlimited};

template <class T>
Column column_of(CellType type, const std::vector<T>& cells) {
  return {.type = type, .data = cells.data(), .length = cells.size(), .stride = sizeof(T)};
}

inline Column column_of(const std::vector<double>& cells) {
  return column_of(CellType::f64, cells);
}

inline Column text_column(std::vector<std::optional<std::string>> strings) {
  return {
      .type = CellType::text, .length = strings.size(), .texts = make_texts(std::move(strings))};
}

inline std::shared_ptr<Table> frame_of(std::vector<Column> columns,
                                       std::vector<std::string> names = {}) {
  return make_table({Frame{columns[0].length, std::move(columns)}}, std::move(names));
}

inline std::unique_ptr<Scanner> scanner_for(Job& job) {
  return job.device ? cuda::make_scanner(job) : cpu::make_scanner(job);
}

struct Binning {
  Settings settings;
  TargetInput targets;
  SurveyOptions options;
  Job job;
  Placement placement = Placement::host;
  Bytes room = kAnyRoom;

  DatasetPtr operator()(const std::shared_ptr<const Table>& table) {
    const DeviceScope scope(job.device.get());
    const auto scanner = scanner_for(job);
    return encode(job, *scanner,
                  survey(job, *scanner, {table, targets}, parse_params(settings), options), table,
                  placement, room);
  }
};

inline std::vector<uint32_t> codes_of(const Dataset& dataset, size_t feature) {
  const BinView view = dataset.bins.view();
  std::vector<uint32_t> codes(view.rows);
  for (size_t row = 0; row < view.rows; ++row) {
    codes[row] = view.code(dataset.layout.features[feature], dataset.layout.groups.data(), row);
  }
  return codes;
}

template <class Failure = InvalidArgument, class Action>
void expect_error(const Action& action, const std::string& words) {
  try {
    action();
    ADD_FAILURE() << "no error; expected: " << words;
  } catch (const Failure& error) {
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
}

}  // namespace leanboost
