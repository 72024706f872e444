// XGBoost's text files, named as in "train.csv?format=csv&label_column=0". The bindings read a CSV
// file's cells with Arrow, by the layout that is decided here. No library reads LIBSVM with its
// weights in both languages, so that is read here. Bad options and cells are an InvalidArgument.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/interrupt.hpp"

namespace leanboost {

struct TextFile {
  std::string path;
  std::string format;  // "csv", "libsvm", or empty: a saved DMatrix, or else LIBSVM
  std::string delimiter = ",";
  std::optional<bool> header;  // unset: whether the first line is all text
  // A column's number from 0 or its name, or empty.
  std::string label_column;
  std::string weight_column;
  int indexing_mode = 0;  // the first column's index, or below 0: 1 if no index is 0
};

TextFile parse_text_uri(std::string_view uri);

struct CsvLayout {
  bool header = false;
  bool skips_blank_lines = true;  // unless there is one column, whose missing cells they are
  int label = -1;                 // columns from 0, or -1
  int weight = -1;
  std::vector<int> features;
  std::vector<std::string> names;    // of the features, if there is a header
  std::vector<std::string> missing;  // the cells that mean a missing value
  int block_bytes = 0;               // for the reader, which pays for each column of each block
};

CsvLayout csv_layout(const TextFile& file, const std::vector<std::string>& first_line);

// Each row's indices ascend. The weights and the queries are empty if the file has none.
struct LibsvmRows {
  std::vector<double> labels;
  std::vector<double> weights;
  std::vector<double> queries;
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> indices;
  std::vector<double> values;
  int32_t columns = 1;
};

// Throws FileError if it cannot be opened.
LibsvmRows read_libsvm(const TextFile& file, int threads, Interrupt interrupt);

}  // namespace leanboost
