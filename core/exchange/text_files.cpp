#include "exchange/text_files.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/error.hpp"
#include "table/value.hpp"

namespace leanboost {
namespace {

std::string without_percent_escapes(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = 0;
    const char* digits = text.data() + at + 1;
    const bool escape = text[at] == '%' && at + 2 < text.size() &&
                        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += escape ? static_cast<char>(byte) : text[at];
    at += escape ? 2 : 0;
  }
  return plain;
}

std::optional<int> as_integer(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return concat(number) == text ? std::optional(number) : std::nullopt;
}

void set_option(TextFile& file, std::string_view name, const std::string& value) {
  const auto require = [&](bool holds, std::string_view wanted) {
    if (holds) return;
    throw InvalidArgument(concat("the option ", name, " must be ", wanted, ", not '", value, "'"));
  };
  const bool csv = file.format == "csv";
  if (name == "format") {
    require(value == "csv" || value == "libsvm", "csv or libsvm");
    file.format = value;
  } else if (csv && (name == "label_column" || name == "weight_column")) {
    require(!value.empty(), "a column's number or name");
    (name == "label_column" ? file.label_column : file.weight_column) = value == "-1" ? "" : value;
  } else if (csv && name == "delimiter") {
    file.delimiter = value == "\\t" ? "\t" : value;
    require(file.delimiter.size() == 1 && value.find_first_of("\"\r\n") == std::string::npos,
            "one character");
  } else if (csv && name == "header") {
    require(value == "true" || value == "false", "true or false");
    file.header = value == "true";
  } else if (!csv && name == "indexing_mode") {
    require(as_integer(value).has_value(), "0, 1 or -1");
    file.indexing_mode = std::min(as_integer(value).value_or(0), 1);
  } else {
    throw InvalidArgument(concat("'", name, "' is not an option of this file. format=csv takes ",
                                 "label_column, weight_column, delimiter and header, and ",
                                 "format=libsvm takes indexing_mode"));
  }
}

[[noreturn]] void refuse_csv(const TextFile& file, std::string_view reason) {
  throw InvalidArgument(concat("cannot read ", file.path, " as csv: ", reason));
}

// For too long to be chance, or after the empty name of an index.
bool counts_from_zero(const std::vector<std::string>& cells) {
  const size_t first = cells[0].empty() ? 1 : 0;
  for (size_t at = first; at < cells.size(); ++at) {
    if (cells[at] != concat(at - first)) return false;
  }
  return cells.size() >= (first == 1 ? 3 : 5);
}

bool has_header(const TextFile& file, const std::vector<std::string>& cells,
                const std::vector<std::string>& missing) {
  if (file.header) return *file.header;
  const auto is_number = [](const std::string& cell) { return parse_number(cell).has_value(); };
  const auto text = std::ranges::find_if(cells, [&](const std::string& cell) {
    return !is_number(cell) && std::ranges::count(missing, cell) == 0;
  });
  if (text == cells.end() && counts_from_zero(cells)) {
    refuse_csv(file,
               "its first line counts from 0, as pandas' header does for unnamed columns. Add "
               "&header=true, or &header=false if it is a row");
  }
  if (text == cells.end()) return false;
  const bool has_numbers = std::ranges::any_of(cells, is_number);
  if ((cells.size() == 1 || has_numbers) && text->find_first_of(",;\t|") != std::string::npos) {
    refuse_csv(file, concat("its first line has the cell ", quoted_label(*text),
                            ". Give its delimiter, as in &delimiter=; or, for a tab, "
                            "&delimiter=%09. Numbers must have a decimal point and no other mark"));
  }
  if (!has_numbers) return true;
  refuse_csv(file, concat("its first line has numbers, and text such as ", quoted_label(*text),
                          ". If that line is a header, add &header=true. Cells must be numbers"));
}

int column_of(const TextFile& file, const std::string& given, const std::vector<std::string>& cells,
              bool header) {
  if (given.empty()) return -1;
  const auto count = static_cast<int>(cells.size());
  const int named =
      header ? static_cast<int>(std::ranges::find(cells, given) - cells.begin()) : count;
  const int column = as_integer(given).value_or(named);
  if (column >= 0 && column < count) return column;
  if (named < count) return named;
  refuse_csv(file, concat("it has no column ", given, " among its ", count, ", counting from 0"));
}

}  // namespace

TextFile parse_text_uri(std::string_view uri) {
  TextFile file{.path = std::string(uri.substr(0, uri.find('?')))};
  std::string_view query = uri.substr(std::min(uri.size(), file.path.size() + 1));
  query = query.substr(0, query.find('#'));  // names a cache, and none is needed
  std::vector<std::string_view> options;
  while (!query.empty()) {
    const std::string_view option = query.substr(0, query.find('&'));
    options.insert(option.starts_with("format=") ? options.begin() : options.end(), option);
    query.remove_prefix(std::min(query.size(), option.size() + 1));
  }
  for (const std::string_view option : options) {
    const std::string_view name = option.substr(0, option.find('='));
    const std::string_view value = option.substr(std::min(option.size(), name.size() + 1));
    set_option(file, name, without_percent_escapes(value));
  }
  return file;
}

CsvLayout csv_layout(const TextFile& file, const std::vector<std::string>& first_line) {
  for (const std::string_view ending : {".gz", ".bz2", ".xz"}) {
    if (file.path.ends_with(ending)) refuse_csv(file, "decompress it first");
  }
  if (first_line.empty()) refuse_csv(file, "its first line is empty");
  CsvLayout layout{.missing = {"", " ", "NA", " NA", "N/A", "#N/A", "<NA>", "NULL", "null", "NaN",
                               "nan", " nan", "-nan", "NAN"}};
  layout.block_bytes = static_cast<int>(std::clamp<size_t>(first_line.size(), 64, 8192)) * 8192;
  layout.skips_blank_lines = first_line.size() > 1;
  layout.header = has_header(file, first_line, layout.missing);
  if (layout.header && (first_line[0].empty() || first_line[0] == "Unnamed: 0")) {
    refuse_csv(file,
               "its header has no name for the first column, which so holds the rows' names. "
               "Write it with row.names = FALSE in R, or index=False in pandas");
  }
  layout.label = column_of(file, file.label_column, first_line, layout.header);
  layout.weight = column_of(file, file.weight_column, first_line, layout.header);
  if (layout.label >= 0 && layout.label == layout.weight) {
    refuse_csv(file, "label_column and weight_column are the same");
  }
  for (int column = 0; std::cmp_less(column, first_line.size()); ++column) {
    if (column == layout.label || column == layout.weight) continue;
    layout.features.push_back(column);
    if (layout.header) layout.names.push_back(first_line[column]);
  }
  if (layout.features.empty()) refuse_csv(file, "no column is left for the features");
  return layout;
}

}  // namespace leanboost
