#include "table/arrow.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "table/arrow_abi.hpp"
#include "table/levels.hpp"
#include "table/periods.hpp"

namespace leanboost {
namespace {

constexpr int64_t kDictionaryOrdered = 1;  // among ArrowSchema::flags

template <class Structure>
struct Released : Structure {
  Released() : Structure{} {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() {
    if (this->release != nullptr) this->release(this);
  }
};

// What the table's columns point into.
struct Imported {
  Released<ArrowSchema> schema;
  std::deque<Released<ArrowArray>> arrays;
  std::deque<std::string> type_names;
  // By field, the latest dictionary and its column. Batches that share one then share its identity.
  std::map<const ArrowSchema*, std::pair<const ArrowArray*, Column>> dictionaries;
};

// A slice of a utf8 ('u'), large_utf8 ('U') or string_view ('v') array.
class ArrowTexts final : public Texts {
 public:
  ArrowTexts(char layout, const void** buffers, const uint8_t* validity, size_t offset, size_t size)
      : layout_(layout), buffers_(buffers), validity_(validity), offset_(offset), size_(size) {}

  [[nodiscard]] size_t size() const override { return size_; }

  [[nodiscard]] std::optional<std::string_view> at(size_t index) const override {
    index += offset_;
    if (validity_ != nullptr && (validity_[index / 8] >> index % 8 & 1) == 0) return {};
    if (layout_ == 'u') return between_offsets<uint32_t>(index);
    if (layout_ == 'U') return between_offsets<uint64_t>(index);
    // A view is a length, then up to 12 bytes of text, or a prefix, a buffer and an offset.
    const char* view = buffer(1) + 16 * index;
    const auto length = load_cell<uint32_t>(view);
    if (length <= 12) return std::string_view(view + 4, length);
    return std::string_view(
        buffer(2 + load_cell<uint32_t>(view + 8)) + load_cell<uint32_t>(view + 12), length);
  }

 private:
  [[nodiscard]] const char* buffer(size_t index) const {
    return static_cast<const char*>(buffers_[index]);
  }

  template <class Offset>
  [[nodiscard]] std::string_view between_offsets(size_t index) const {
    const auto begin = load_cell<Offset>(buffer(1) + index * sizeof(Offset));
    return {buffer(2) + begin, load_cell<Offset>(buffer(1) + (index + 1) * sizeof(Offset)) - begin};
  }

  char layout_;
  const void** buffers_;
  const uint8_t* validity_;
  size_t offset_;
  size_t size_;
};

bool parse_time(std::string_view format, Column& column) {
  if (format.size() < 3 || std::string_view("dtsD").find(format[1]) == std::string_view::npos)
    return false;
  const char unit = format[2];
  const bool narrow = format == "tdD" || format == "tts" || format == "ttm";
  column.type = narrow ? CellType::i32 : CellType::i64;
  column.kind = format[1] == 'd' || format[1] == 's' ? ValueKind::moment : ValueKind::duration;
  column.zoned = format.size() > 4 && !is_utc(format.substr(4));
  if (unit == 'D') column.seconds_per_tick = 86400;
  if (unit == 'm') column.ticks_per_second = 1000;
  if (unit == 'u') column.ticks_per_second = 1000000;
  if (unit == 'n') column.ticks_per_second = 1000000000;
  return true;
}

// "d:precision,scale", with ",128" or without.
bool parse_decimal(std::string_view format, Column& column) {
  const size_t comma = format.find(',');
  if (comma == std::string_view::npos) return false;
  const char* end = format.data() + format.size();
  const std::string_view width(
      std::from_chars(format.data() + comma + 1, end, column.decimal_scale).ptr, end);
  column.type = CellType::decimal;
  return (width.empty() || width == ",128") && std::abs(column.decimal_scale) <= 308;
}

// Sets the column's type and units. False for a type that is not read.
bool parse_format(std::string_view format, Column& column) {
  using enum CellType;
  constexpr std::string_view kLetters = "bcsilCSILefguU";
  constexpr std::array kTypes{bit, i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64, text, text};
  if (format == "vu") format = "u";
  if (format.size() == 1 && kLetters.find(format) != std::string_view::npos) {
    column.type = kTypes[kLetters.find(format)];
    return true;
  }
  if (format.starts_with("d:")) return parse_decimal(format, column);
  return format.starts_with('t') && parse_time(format, column);
}

// The value of a key of a field's metadata, which is a count and then pairs of counted strings.
std::string_view metadata_of(const ArrowSchema& field, std::string_view key) {
  const char* at = field.metadata;
  const auto count = [&] { return load_cell<uint32_t>(std::exchange(at, at + 4)); };
  const auto text = [&] {
    const uint32_t length = count();
    return std::string_view(std::exchange(at, at + length), length);
  };
  for (uint32_t left = at == nullptr ? 0 : count(); left > 0; --left) {
    const std::string_view name = text();
    if (const std::string_view value = text(); name == key) return value;
  }
  return {};
}

// One setting of an extension type of pandas, if the field is of that type.
std::optional<std::string_view> pandas_setting(const ArrowSchema& field, std::string_view type,
                                               std::string_view quoted_key) {
  if (metadata_of(field, "ARROW:extension:name") != type) return {};
  const std::string_view json = metadata_of(field, "ARROW:extension:metadata");
  const size_t key = json.rfind(quoted_key);
  const size_t begin =
      key == std::string_view::npos ? key : json.find('"', key + quoted_key.size());
  if (begin == std::string_view::npos) return "";
  return json.substr(begin + 1, json.find('"', begin + 1) - begin - 1);
}

// Sets all that a field says of its column. False for a type that is not read.
bool parse_field(const ArrowSchema& field, Column& column) {
  const std::string_view format = field.format;
  if (const auto closed = pandas_setting(field, "pandas.interval", "\"closed\"")) {
    IntervalEnds ends{.closed_left = closed == "left" || closed == "both",
                      .closed_right = closed == "right" || closed == "both"};
    column.ends = std::make_shared<IntervalEnds>(std::move(ends));
    return format == "+s" && field.n_children == 2;
  }
  if (!parse_format(format, column)) return false;
  if (field.dictionary != nullptr) {
    column.ordered = (field.flags & kDictionaryOrdered) != 0;
    return true;
  }
  const auto frequency = pandas_setting(field, "pandas.period", "\"freq\"");
  column.from_arrow_periods = frequency.has_value();
  return !frequency || (format == "l" && read_as_periods(*frequency, column));
}

void set_dictionary(Column& column, const Column& values) {
  column.unsupported = values.unsupported;
  if (values.type == CellType::text) {
    column.texts = values.texts ? values.texts : make_texts({});
  } else {
    column.values = std::make_shared<Column>(values);
  }
}

bool same_cells(const ArrowArray& a, const ArrowArray& b) {
  if (a.length != b.length || a.offset != b.offset || a.n_buffers != b.n_buffers ||
      a.n_children != b.n_children || a.dictionary != b.dictionary) {
    return false;
  }
  // Further buffers only serve string views, and the last is made anew by each export.
  return std::equal(a.buffers, a.buffers + std::min<int64_t>(a.n_buffers, 3), b.buffers) &&
         std::equal(a.children, a.children + a.n_children, b.children,
                    [](const ArrowArray* x, const ArrowArray* y) { return same_cells(*x, *y); });
}

Column import_column(Imported& imported, const ArrowSchema& schema, const ArrowArray& array,
                     size_t skipped, size_t rows);

void import_dictionary(Imported& imported, const ArrowSchema& schema, const ArrowArray& dictionary,
                       Column& column) {
  auto& [latest, shared] = imported.dictionaries[&schema];
  if (latest == nullptr || !same_cells(*latest, dictionary)) {
    latest = &dictionary;
    shared = {};
    set_dictionary(shared, import_column(imported, *schema.dictionary, dictionary, 0,
                                         static_cast<size_t>(dictionary.length)));
  }
  column.unsupported = shared.unsupported;
  column.texts = shared.texts;
  column.values = shared.values;
}

// `rows` rows, from `skipped` past the array's own offset.
Column import_column(Imported& imported, const ArrowSchema& schema, const ArrowArray& array,
                     size_t skipped, size_t rows) {
  const std::string_view format = schema.format;
  Column column{.data = &kMissing, .length = rows};
  if (format == "n" || rows == 0) return column;
  if (!parse_field(schema, column)) {
    const std::string& name =
        imported.type_names.emplace_back(concat("Arrow format '", format, "'"));
    return {.data = &kMissing, .length = rows, .unsupported = name.c_str()};
  }
  if (array.n_buffers < (column.ends ? 1 : 2) || array.n_children != schema.n_children ||
      static_cast<size_t>(array.length) < skipped + rows ||
      (schema.dictionary != nullptr && array.dictionary == nullptr)) {
    throw InvalidArgument("an Arrow array does not match its schema or its batch's length");
  }
  const size_t offset = static_cast<size_t>(array.offset) + skipped;
  if (array.null_count != 0) column.validity = static_cast<const uint8_t*>(array.buffers[0]);
  column.bit_offset = offset;
  if (column.ends) {
    IntervalEnds ends = *column.ends;
    ends.left = import_column(imported, *schema.children[0], *array.children[0], offset, rows);
    ends.right = import_column(imported, *schema.children[1], *array.children[1], offset, rows);
    column.ends = std::make_shared<IntervalEnds>(std::move(ends));
    return column;
  }
  column.stride = static_cast<ptrdiff_t>(cell_bytes(column.type));
  column.data = static_cast<const char*>(array.buffers[1]) + offset * cell_bytes(column.type);
  if (column.type == CellType::text) {
    column.texts =
        std::make_shared<ArrowTexts>(format[0], array.buffers, column.validity, offset, rows);
  } else if (schema.dictionary != nullptr) {
    import_dictionary(imported, schema, *array.dictionary, column);
  }
  return column;
}

Column type_of(const ArrowSchema& field) {
  Column type;
  if (!parse_field(field, type)) return {};
  if (field.dictionary != nullptr) set_dictionary(type, type_of(*field.dictionary));
  return type;
}

}  // namespace

ArrowFields describe_arrow(const ArrowSchema& schema) {
  ArrowFields fields;
  for (int64_t index = 0; index < schema.n_children; ++index) {
    const ArrowSchema& field = *schema.children[index];
    fields.names.emplace_back(field.name != nullptr ? field.name : "");
    fields.types.push_back(type_of(field));
  }
  return fields;
}

std::shared_ptr<Table> import_arrow(ArrowArrayStream* stream,
                                    std::span<const std::string> left_out) {
  if (stream == nullptr || stream->release == nullptr) {
    throw InvalidArgument("the Arrow stream has already been consumed");
  }
  Released<ArrowArrayStream> source;
  static_cast<ArrowArrayStream&>(source) = *stream;
  stream->release = nullptr;
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* reason = source.get_last_error(&source);
    throw InvalidArgument(
        concat("the Arrow stream failed: ", reason != nullptr ? reason : concat("error ", status)));
  };

  const auto imported = std::make_shared<Imported>();
  const ArrowSchema& schema = imported->schema;
  check(source.get_schema(&source, &imported->schema));
  const bool of_records = std::string_view(schema.format) == "+s" && !type_of(schema).ends;
  std::vector<std::string> names;
  std::vector<int64_t> kept;
  for (int64_t index = 0; of_records && index < schema.n_children; ++index) {
    const char* name = schema.children[index]->name;
    if (name != nullptr && std::ranges::find(left_out, name) != left_out.end()) continue;
    names.emplace_back(name != nullptr ? name : "");
    kept.push_back(index);
  }
  std::vector<Batch> batches;
  for (;;) {
    ArrowArray& array = imported->arrays.emplace_back();
    check(source.get_next(&source, &array));
    if (array.release == nullptr) break;
    Frame frame{.rows = static_cast<size_t>(array.length)};
    if (!of_records) {
      frame.columns.push_back(import_column(*imported, schema, array, 0, frame.rows));
    } else if (array.n_children != schema.n_children || array.null_count > 0) {
      throw InvalidArgument("an Arrow batch has null rows, or does not match its schema");
    }
    for (const int64_t index : kept) {
      frame.columns.push_back(import_column(*imported, *schema.children[index],
                                            *array.children[index],
                                            static_cast<size_t>(array.offset), frame.rows));
    }
    batches.emplace_back(std::move(frame));
  }
  return make_table(std::move(batches), std::move(names), imported);
}

}  // namespace leanboost
