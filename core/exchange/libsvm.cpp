// A line is "label[:weight] [qid:query] index:value ... [# comment]".
#include <algorithm>
#include <cmath>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "base/from_text.hpp"
#include "base/limits.hpp"
#include "base/thread_pool.hpp"
#include "exchange/text_files.hpp"
#include "platform/files.hpp"
#include "table/value.hpp"

namespace leanboost {
namespace {

constexpr uint32_t kBlockBytes = 1U << 20;

bool is_space(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

// Reads a block of whole lines.
class BlockReader {
 public:
  std::string text;
  LibsvmRows rows;
  std::string fault;  // in the line after the last that was counted
  uint64_t lines = 0;

  void read() {
    rows.indices.reserve(std::ranges::count(text, ':'));
    rows.values.reserve(rows.indices.capacity());
    for (std::string_view rest = text; !rest.empty(); ++lines) {
      line_ = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(rest.size(), line_.size() + 1));
      line_ = line_.substr(0, line_.find('#'));
      if (has_item() && !read_row()) break;
    }
    text = std::string();
  }

 private:
  bool has_item() {
    while (!line_.empty() && is_space(line_.front())) line_.remove_prefix(1);
    item_ = line_;
    return !line_.empty();
  }

  bool take(std::string_view start) {
    if (!line_.starts_with(start)) return false;
    line_.remove_prefix(start.size());
    return true;
  }

  template <class Number>
  bool take_number(Number& number) {
    take("+");
    const auto [end, error] = from_text(line_.data(), line_.data() + line_.size(), number);
    if (error == std::errc()) line_.remove_prefix(end - line_.data());
    return error == std::errc();
  }

  [[nodiscard]] bool item_ends() const { return line_.empty() || is_space(line_.front()); }

  bool fail(std::string_view wanted) {
    fault = concat(quoted_label(item_.substr(0, item_.find_first_of(" \t\r"))), " is not ", wanted);
    return false;
  }

  bool read_row() {
    if (!take_number(rows.labels.emplace_back()) ||
        (take(":") && !take_number(rows.weights.emplace_back())) || !item_ends()) {
      return fail("a label, or label:weight");
    }
    if (has_item() && take("qid:")) {
      int64_t query = 0;
      if (!take_number(query) || !item_ends() || !(std::abs(static_cast<double>(query)) < 0x1p53)) {
        return fail("a query's number below 2^53");
      }
      rows.queries.push_back(static_cast<double>(query));
    }
    bool ascends = true;
    for (int32_t last = -1; has_item();) {
      int32_t index = 0;
      double value = NAN;
      if (!take_number(index) || !take(":") || !(take_number(value) || take("NA")) ||
          !item_ends()) {
        return fail("index:value");
      }
      if (index < 0 || std::cmp_greater_equal(index, kMaxColumns)) {
        return fail(concat("in a column from 0 to ", kMaxColumns - 1));
      }
      ascends = ascends && index > std::exchange(last, index);
      rows.indices.push_back(index);
      rows.values.push_back(value);
    }
    if (!ascends && !sort_row()) return false;
    rows.offsets.push_back(static_cast<int64_t>(rows.indices.size()));
    return true;
  }

  bool sort_row() {
    const auto begin = static_cast<size_t>(rows.offsets.back());
    cells_.clear();
    for (size_t at = begin; at < rows.indices.size(); ++at) {
      cells_.emplace_back(rows.indices[at], rows.values[at]);
    }
    std::ranges::sort(cells_, {}, &Cell::first);
    for (size_t at = 0; at < cells_.size(); ++at) {
      std::tie(rows.indices[begin + at], rows.values[begin + at]) = cells_[at];
    }
    const auto twice = std::ranges::adjacent_find(cells_, {}, &Cell::first);
    if (twice != cells_.end()) fault = concat("the index ", twice->first, " is there twice");
    return twice == cells_.end();
  }

  using Cell = std::pair<int32_t, double>;
  std::string_view line_;
  std::string_view item_;  // from the start of the one being read
  std::vector<Cell> cells_;
};

// Gives about kBlockBytes of whole lines, or nothing at the end. `rest` is the start of the next.
std::string next_block(const InputFile& input, std::string& rest) {
  std::string block = std::move(rest);
  rest.clear();
  for (;;) {
    const size_t held = block.size();
    block.resize(held + kBlockBytes);
    block.resize(held + input.read(block.data() + held, kBlockBytes));
    if (block.size() == held) return block;
    const size_t last = std::string_view(block).substr(held).rfind('\n');
    if (last == std::string_view::npos) continue;
    rest = block.substr(held + last + 1);
    block.resize(held + last + 1);
    return block;
  }
}

[[noreturn]] void refuse_file(const TextFile& file, std::string_view reason) {
  throw InvalidArgument(
      concat("cannot read ", file.path, " as libsvm: ", reason,
             file.format.empty()
                 ? ". Nor did leanboost save it in this language, and a CSV file needs ?format=csv"
                 : ""));
}

std::vector<BlockReader> read_blocks(const TextFile& file, int threads, Interrupt& interrupt) {
  const InputFile input(file.path);
  std::vector<BlockReader> blocks;
  std::string rest;
  uint64_t lines = 0;
  for (size_t first = 0;; first = blocks.size()) {
    interrupt.poll();
    for (int left = 4 * threads; left > 0; --left) {
      std::string text = next_block(input, rest);
      if (blocks.empty() && text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
      if (text.empty()) break;
      blocks.emplace_back().text = std::move(text);
    }
    if (first == blocks.size()) return blocks;
    run_tasks(threads, blocks.size() - first,
              [&](size_t index, int) { blocks[first + index].read(); });
    for (; first < blocks.size(); ++first) {
      lines += blocks[first].lines;
      const std::string& fault = blocks[first].fault;
      if (!fault.empty()) refuse_file(file, concat("in line ", lines + 1, ", ", fault));
    }
  }
}

LibsvmRows joined(std::vector<BlockReader> blocks) {
  LibsvmRows all;
  for (const BlockReader& block : blocks) {
    const int64_t before = all.offsets.back();
    for (size_t row = 1; row < block.rows.offsets.size(); ++row) {
      all.offsets.push_back(before + block.rows.offsets[row]);
    }
  }
  all.indices.reserve(all.offsets.back());
  all.values.reserve(all.offsets.back());
  for (BlockReader& block : blocks) {
    const LibsvmRows own = std::move(block.rows);
    for (const auto part :
         {&LibsvmRows::labels, &LibsvmRows::weights, &LibsvmRows::queries, &LibsvmRows::values}) {
      (all.*part).insert((all.*part).end(), (own.*part).begin(), (own.*part).end());
    }
    all.indices.insert(all.indices.end(), own.indices.begin(), own.indices.end());
  }
  return all;
}

}  // namespace

LibsvmRows read_libsvm(const TextFile& file, int threads, Interrupt interrupt) {
  LibsvmRows rows;
  try {
    rows = joined(read_blocks(file, threads, interrupt));
  } catch (const std::system_error& error) {
    throw FileError(concat("cannot read ", file.path, ": ", error.code().message()));
  }
  const auto is_partial = [&](const auto& field) {
    return !field.empty() && field.size() != rows.labels.size();
  };
  if (rows.labels.empty()) refuse_file(file, "it has no rows");
  if (is_partial(rows.weights)) refuse_file(file, "only some rows have a weight");
  if (is_partial(rows.queries)) refuse_file(file, "only some rows have a qid");
  if (rows.indices.empty()) return rows;
  const auto [least, greatest] = std::ranges::minmax(rows.indices);
  if (file.indexing_mode > 0 && least == 0) {
    refuse_file(file, "it has the index 0, but indexing_mode=1 counts from 1");
  }
  const int32_t first = file.indexing_mode != 0 && least > 0 ? 1 : 0;
  if (first != 0) {
    for (int32_t& index : rows.indices) --index;
  }
  rows.columns = greatest + 1 - first;
  return rows;
}

}  // namespace leanboost
