// Describes one column to the core: NumPy's, Arrow's, or one that Python converts in pieces.
#include <cmath>

#include "base/error.hpp"
#include "bindings.hpp"
#include "table/arrow.hpp"
#include "table/levels.hpp"
#include "table/periods.hpp"
#include "table/pieces.hpp"

namespace leanboost::python {

Column view_of(const py::array& cells) {
  if (cells.ndim() != 1) throw InvalidArgument("a column must have one dimension");
  return {.type = cell_type(cells.dtype()),
          .data = cells.data(),
          .length = static_cast<size_t>(cells.size()),
          .stride = cells.size() > 1 ? cells.strides(0) : cells.itemsize()};
}

namespace {

using Mask = py::array_t<bool, py::array::c_style>;

template <class... Parts>
std::shared_ptr<const void> together(Parts... parts) {
  return std::make_shared<std::tuple<Parts...>>(std::move(parts)...);
}

void require_whole(const HeldColumn& held) {
  if (held.column.pieces) throw Error("internal: this column cannot be in pieces");
}

HeldColumn array_column(const py::array& cells, const std::optional<Mask>& mask,
                        std::pair<int64_t, int64_t> tick, ValueKind kind, bool zoned) {
  Column column = view_of(cells);
  if (mask) {
    if (mask->size() != cells.size()) throw InvalidArgument("a mask must have a flag per row");
    column.mask = reinterpret_cast<const uint8_t*>(mask->data());
  }
  std::tie(column.seconds_per_tick, column.ticks_per_second) = tick;
  column.kind = kind;
  column.zoned = zoned;
  return {std::move(column), keep(py::make_tuple(cells, mask))};
}

HeldColumn coded_column(HeldColumn codes, const HeldColumn& values, bool ordered) {
  require_whole(values);
  if (values.column.type == CellType::text && values.column.first_row == 0) {
    codes.column.texts = values.column.texts;
  } else {
    codes.column.values = std::make_shared<Column>(values.column);
  }
  codes.column.unsupported = values.column.unsupported;
  codes.column.ordered = ordered;
  return {std::move(codes.column), together(codes.arrays, values.arrays)};
}

HeldColumn period_column(const py::array& ordinals, const std::string& frequency) {
  Column column = view_of(ordinals);
  if (column.type != CellType::i64 || !read_as_periods(frequency, column)) {
    column.unsupported = "periods of an unknown frequency";
  }
  return {std::move(column), keep(ordinals)};
}

HeldColumn interval_column(const HeldColumn& left, const HeldColumn& right, bool closed_left,
                           bool closed_right) {
  require_whole(left);
  require_whole(right);
  IntervalEnds ends{left.column, right.column, closed_left, closed_right};
  return {{.length = std::min(left.column.length, right.column.length),
           .ends = std::make_shared<IntervalEnds>(std::move(ends))},
          together(left.arrays, right.arrays)};
}

HeldColumn sparse_column(const py::array_t<int32_t, py::array::c_style>& stored_rows,
                         const py::array& values, double fill, size_t rows) {
  Column column = view_of(values);
  if (stored_rows.size() != values.size()) {
    throw InvalidArgument("a sparse column must have a row for each stored value");
  }
  column.sparse = std::make_shared<StoredRows>(StoredRows{stored_rows.data(), column.length, fill});
  column.length = rows;
  return {std::move(column), keep(py::make_tuple(stored_rows, values))};
}

HeldColumn arrow_column(const py::capsule& capsule) {
  void* stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (stream == nullptr) throw py::error_already_set();
  ColumnPiece whole = without_gil(
      [&] { return whole_column(import_arrow(static_cast<ArrowArrayStream*>(stream))); });
  return {std::move(whole.column), std::move(whole.owner)};
}

py::object checked(PyObject* object) {
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

// Lone surrogates are not UTF-8, so they are written as escapes.
void add_string(PackedTexts& texts, const py::handle& string) {
  // Asking any other string for its UTF-8 would leave a copy in it for good.
  if (PyUnicode_IS_ASCII(string.ptr())) return texts.add(string.cast<std::string_view>());
  const py::bytes utf8 =
      checked(PyUnicode_AsEncodedString(string.ptr(), "utf-8", "backslashreplace"));
  texts.add(static_cast<std::string_view>(utf8));
}

// The leading cells' labels, until they pass `bytes`. `label_of` gives that of a cell which is not
// a string or a float, or None if it is missing.
HeldColumn text_column(const py::list& cells, uint64_t bytes, const py::function& label_of) {
  const auto texts = std::make_shared<PackedTexts>();
  LabelText room;
  for (const py::handle cell : cells) {
    if (PyUnicode_Check(cell.ptr())) {
      add_string(*texts, cell);
    } else if (PyFloat_Check(cell.ptr())) {
      const double number = PyFloat_AS_DOUBLE(cell.ptr());
      texts->add(std::isnan(number) ? std::nullopt : std::optional(number_label(number, room)));
    } else if (const py::object label = cell.is_none() ? py::none() : label_of(cell);
               label.is_none()) {
      texts->add({});
    } else {
      add_string(*texts, py::str(label));
    }
    if (texts->bytes() > bytes) break;
  }
  return {{.type = CellType::text, .length = texts->size(), .texts = texts}, nullptr};
}

std::optional<std::string> first_label(const HeldColumn& held) {
  require_whole(held);
  LabelText room;
  const auto label =
      held.column.length == 0 ? std::nullopt : read_level(held.column, 0, kMissing, room);
  return label ? std::optional<std::string>(*label) : std::nullopt;
}

// `convert(begin, end, bytes)` gives a piece.
class PythonPieces final : public ColumnPieces {
 public:
  PythonPieces(py::object convert, uint64_t row_bytes)
      : ColumnPieces(row_bytes), convert_(keep(std::move(convert))) {}

  [[nodiscard]] ColumnPiece piece(size_t begin, size_t end, uint64_t bytes) const override {
    const GilHeld gil;
    auto held = (*convert_)(begin, end, bytes).cast<HeldColumn>();
    require_whole(held);
    return {std::move(held.column), std::move(held.arrays)};
  }

 private:
  Keeper convert_;
};

HeldColumn python_pieces(py::object convert, size_t rows, uint64_t row_bytes) {
  return {column_in_pieces(std::make_shared<PythonPieces>(std::move(convert), row_bytes), rows),
          nullptr};
}

}  // namespace

void bind_columns(py::module_& module) {
  py::enum_<ValueKind>(module, "ValueKind")
      .value("unknown", ValueKind::unknown)
      .value("logical", ValueKind::logical)
      .value("moment", ValueKind::moment)
      .value("duration", ValueKind::duration);
  py::class_<HeldColumn>(module, "Column")
      .def(py::init(&array_column), py::arg("cells"), py::arg("mask") = py::none(),
           py::arg("tick") = std::pair(1, 1), py::arg("kind") = ValueKind::unknown,
           py::arg("zoned") = false)
      .def("first_label", &first_label);
  module.def("coded_column", &coded_column);
  module.def("period_column", &period_column);
  module.def("interval_column", &interval_column);
  module.def("sparse_column", &sparse_column);
  module.def("arrow_column", &arrow_column);
  module.def("text_column", &text_column);
  module.def("column_in_pieces", &python_pieces);
  module.def("is_utc", &is_utc);
}

}  // namespace leanboost::python
