// R's vectors as the core's columns: in place, or else a piece at a time.
#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <utility>

#include "data.h"
#include "table/pieces.hpp"
#include "table/value.hpp"

namespace leanboost::r {
namespace {

// A vector up to this long is converted at once.
constexpr size_t kFewRows = 1024;
// What a row of a piece holds, in R and here.
constexpr uint64_t kNumberBytes = 24;
constexpr uint64_t kTextBytes = 160;

// Classes whose cells are read as they are stored, or that describe() knows.
constexpr std::array<std::string_view, 20> kKnownClasses{
    "factor", "ordered",  "Date",  "IDate", "POSIXct",   "POSIXt", "difftime",
    "hms",    "ITime",    "AsIs",  "ts",    "integer64", "matrix", "array",
    "poly",   "Duration", "basis", "bs",    "ns",        "numeric"};

Rcpp::Function r_function(const char* name) {
  return Rcpp::Environment::namespace_env("leanboost")[name];
}

bool inherits(SEXP values, const char* name) { return Rf_inherits(values, name) != 0; }

std::string_view text_of(SEXP element) {
  return {CHAR(element), static_cast<size_t>(LENGTH(element))};
}

bool is_utf8(SEXP element, bool native_is_utf8) {
  const cetype_t encoding = Rf_getCharCE(element);
  if (encoding != CE_NATIVE) return encoding == CE_UTF8;
  return native_is_utf8 ||
         std::ranges::all_of(text_of(element), [](unsigned char letter) { return letter < 0x80; });
}

bool native_is_utf8() {
  constexpr std::string_view kEuro = "\xE2\x82\xAC";
  const void* mark = vmaxget();
  const bool unchanged = Rf_reEnc(kEuro.data(), CE_UTF8, CE_NATIVE, 1) == kEuro;
  vmaxset(mark);
  return unchanged;
}

std::span<const SEXP> elements_of(SEXP strings) {
  return {static_cast<const SEXP*>(cells(strings)), static_cast<size_t>(Rf_xlength(strings))};
}

// R's own strings, which it neither moves nor changes. Only those in other encodings are copied.
class StringsInPlace final : public Texts {
 public:
  explicit StringsInPlace(std::span<const SEXP> elements) : elements_(elements) {
    const bool native = native_is_utf8();
    for (SEXP element : elements) {
      if (is_utf8(element, native) || translated_.contains(element)) continue;
      translated_.emplace(element, utf8(element));
    }
  }

  [[nodiscard]] size_t size() const override { return elements_.size(); }
  [[nodiscard]] std::optional<std::string_view> at(size_t index) const override {
    SEXP element = elements_[index];
    if (element == NA_STRING) return {};
    const auto found = translated_.empty() ? translated_.end() : translated_.find(element);
    return found != translated_.end() ? std::string_view(found->second) : text_of(element);
  }

 private:
  std::span<const SEXP> elements_;
  std::unordered_map<SEXP, std::string> translated_;
};

// Whether reading a whole vector would make R expand it, or us translate it.
bool needs_copy(SEXP values) {
  const SEXPTYPE type = TYPEOF(values);
  if (type != STRSXP && type != REALSXP && type != INTSXP && type != LGLSXP) return false;
  if (DATAPTR_OR_NULL(values) == nullptr) return true;
  const bool native = type == STRSXP && native_is_utf8();
  return type == STRSXP && !std::ranges::all_of(elements_of(values), [native](SEXP element) {
           return is_utf8(element, native);
         });
}

// Pieces that R's subsetting makes.
class Subsets final : public ColumnPieces {
 public:
  Subsets(SEXP values, std::string name)
      : ColumnPieces(TYPEOF(values) == STRSXP || TYPEOF(values) == VECSXP ? kTextBytes
                                                                          : kNumberBytes),
        values_(values),
        name_(std::move(name)) {}

  [[nodiscard]] ColumnPiece piece(size_t begin, size_t end, uint64_t /*bytes*/) const override {
    const Rcpp::RObject some = r_function("column_piece")(
        values_, static_cast<double>(begin + 1), static_cast<double>(end),
        static_cast<double>((end - begin) * row_bytes));
    const auto reader = std::make_shared<Reader>();
    return {reader->read(some, name_, 0, end - begin), reader};
  }

 private:
  Rcpp::RObject values_;
  std::string name_;
};

int64_t seconds_per_unit(SEXP difftime, const std::string& name) {
  const std::map<std::string, int64_t> seconds = {
      {"secs", 1}, {"mins", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}};
  const std::vector<std::string> units = utf8_strings(Rf_getAttrib(difftime, Rf_install("units")));
  if (units.size() != 1 || !seconds.contains(units[0])) {
    throw InvalidArgument(concat("'", name, "' is a difftime in unknown units."));
  }
  return seconds.at(units[0]);
}

// Whether R shows these times in a zone other than UTC.
bool is_zoned(SEXP times) {
  const std::vector<std::string> zone = utf8_strings(Rf_getAttrib(times, Rf_install("tzone")));
  if (!zone.empty() && !zone[0].empty()) return !is_utc(zone[0]);
  return Rf_asLogical(r_function("is_local_time_zoned")()) == TRUE;
}

}  // namespace

void Reader::describe(SEXP values, const std::string& name, Column& column) {
  const std::vector<std::string> classes = utf8_strings(Rf_getAttrib(values, R_ClassSymbol));
  const auto is_known = [](const std::string& each) {
    return std::ranges::find(kKnownClasses, each) != kKnownClasses.end();
  };
  if (!std::ranges::all_of(classes, is_known) &&
      Rf_asLogical(r_function("is_stored_as_shown")(values)) != TRUE) {
    column.unsupported =
        notes_
            .emplace_back(concat("class ", classes.at(0), "; convert it to numbers or text first"))
            .c_str();
  } else if (Rf_isFactor(values) != 0) {
    SEXP levels = Rf_getAttrib(values, R_LevelsSymbol);
    column.texts = std::make_shared<StringsInPlace>(
        TYPEOF(levels) == STRSXP ? elements_of(keep(levels)) : std::span<const SEXP>());
    column.first_code = 1;
    column.ordered = inherits(values, "ordered");
  } else if (inherits(values, "Date")) {
    column.kind = ValueKind::moment;
    column.seconds_per_tick = 86400;
  } else if (inherits(values, "POSIXct")) {
    column.kind = ValueKind::moment;
    column.zoned = is_zoned(values);
  } else if (inherits(values, "difftime")) {
    column.kind = ValueKind::duration;
    column.seconds_per_tick = seconds_per_unit(values, name);
  } else if (inherits(values, "ITime") || inherits(values, "Duration")) {
    column.kind = ValueKind::duration;
  }
}

Column Reader::read(SEXP values, const std::string& name, size_t first, size_t length) {
  Column column{.length = length, .stride = sizeof(int)};
  switch (TYPEOF(keep(values))) {
    case REALSXP:
      column.type = inherits(values, "integer64") ? CellType::i64_or_na : CellType::f64;
      column.stride = sizeof(double);
      break;
    case INTSXP:
      column.type = CellType::r_integer;
      break;
    case LGLSXP:
      column.type = CellType::r_logical;
      break;
    case RAWSXP:
      column.type = CellType::u8;
      column.stride = 1;
      break;
    case STRSXP:
      return {
          .type = CellType::text,
          .length = length,
          .texts = std::make_shared<StringsInPlace>(elements_of(values).subspan(first, length))};
    default:
      throw InvalidArgument(concat("'", name, "' is of type ", Rf_type2char(TYPEOF(values)),
                                   "; use numbers, logicals, text, factors, dates or times."));
  }
  column.data = static_cast<const char*>(cells(values)) + first * column.stride;
  if (Rf_isObject(values) != 0) describe(values, name, column);
  return column;
}

Column Reader::read_lazily(SEXP values, const std::string& name) {
  const bool in_fields = inherits(values, "POSIXlt");
  const auto rows = static_cast<size_t>(
      in_fields ? Rf_asReal(Rcpp::Function("length", R_BaseEnv)(values)) : Rf_xlength(values));
  if (rows > kFewRows && (in_fields || (Rf_isS4(values) == 0 && needs_copy(values)))) {
    return column_in_pieces(std::make_shared<Subsets>(values, name), rows);
  }
  if (in_fields) values = keep(Rcpp::Function("as.POSIXct", R_BaseEnv)(values));
  return read(values, name, 0, rows);
}

}  // namespace leanboost::r
