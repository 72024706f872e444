// Describes NumPy arrays and Arrow streams to the core where they lie.
#include <map>

#include "base/error.hpp"
#include "bindings.hpp"
#include "table/arrow.hpp"
#include "table/pieces.hpp"

namespace leanboost::python {

CellType cell_type(const py::dtype& type) {
  static const std::map<std::pair<char, py::ssize_t>, CellType> types = {
      {{'b', 1}, CellType::boolean},   {{'i', 1}, CellType::i8},       {{'i', 2}, CellType::i16},
      {{'i', 4}, CellType::i32},       {{'i', 8}, CellType::i64},      {{'u', 1}, CellType::u8},
      {{'u', 2}, CellType::u16},       {{'u', 4}, CellType::u32},      {{'u', 8}, CellType::u64},
      {{'f', 2}, CellType::f16},       {{'f', 4}, CellType::f32},      {{'f', 8}, CellType::f64},
      {{'M', 8}, CellType::i64_or_na}, {{'m', 8}, CellType::i64_or_na}};
  const auto found = types.find({type.kind(), type.itemsize()});
  if (found == types.end() || type.byteorder() == '>') {
    throw py::type_error(concat("cannot read cells of type ", std::string(py::str(type))));
  }
  return found->second;
}

std::vector<Column> columns_of(const std::vector<HeldColumn>& held) {
  std::vector<Column> columns;
  columns.reserve(held.size());
  for (const HeldColumn& each : held) columns.push_back(each.column);
  return columns;
}

TableHandle with_header(std::shared_ptr<Table> table, std::optional<Header> header) {
  if (!header) return {std::move(table)};
  const auto check = [&](const char* argument, size_t given) {
    if (given == 0 || given == table->columns) return given != 0;
    throw InvalidArgument(
        concat(argument, " has ", given, " items, but the data has ", table->columns, " columns"));
  };
  if (check("feature_names", header->names.size())) table->names = std::move(header->names);
  if (check("feature_types", header->categorical.size())) {
    for (const std::optional<bool> stated : header->categorical) {
      table->categorical.push_back(stated == true);
      table->numeric.push_back(stated == false);
    }
  }
  return {std::move(table)};
}

namespace {

TableHandle matrix_table(const py::array& cells, std::optional<Header> header) {
  const Matrix matrix{.type = cell_type(cells.dtype()),
                      .data = cells.data(),
                      .rows = static_cast<size_t>(cells.shape(0)),
                      .columns = static_cast<size_t>(cells.shape(1)),
                      .row_stride = cells.strides(0),
                      .column_stride = cells.strides(1)};
  return with_header(make_table({matrix}, {}, keep(cells)), std::move(header));
}

TableHandle frame_table(std::vector<HeldColumn> columns, size_t rows,
                        std::optional<Header> header) {
  Frame frame{rows};
  frame.columns.reserve(columns.size());
  const auto owner = std::make_shared<std::vector<std::shared_ptr<const void>>>();
  for (HeldColumn& each : columns) {
    frame.columns.push_back(std::move(each.column));
    owner->push_back(std::move(each.arrays));
  }
  return with_header(make_frame_table(std::move(frame), {}, owner), std::move(header));
}

TableHandle sparse_table(bool by_row, std::pair<size_t, size_t> shape, const py::array& offsets,
                         const py::array& indices, const py::array& values,
                         std::optional<Header> header) {
  const SparseMatrix matrix{by_row,           shape.first,      shape.second,
                            view_of(offsets), view_of(indices), view_of(values)};
  const Keeper owner = keep(py::make_tuple(offsets, indices, values));
  return with_header(make_table({matrix}, {}, owner), std::move(header));
}

TableHandle arrow_table(const py::capsule& capsule, const std::vector<std::string>& left_out,
                        std::optional<Header> header) {
  void* stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (stream == nullptr) throw py::error_already_set();
  auto table =
      without_gil([&] { return import_arrow(static_cast<ArrowArrayStream*>(stream), left_out); });
  return with_header(std::move(table), std::move(header));
}

// Rows that Python prepares a piece at a time, anew for each pass.
class PiecewiseTable : public Table {
 public:
  PiecewiseTable(py::object pieces, uint64_t piece_bytes)
      : pieces_(keep(std::move(pieces))), piece_bytes_(piece_bytes) {}

  [[nodiscard]] uint64_t read_ahead_bytes() const override { return piece_bytes_; }

  void for_each_batch(FunctionRef<void(const Batch&)> visit) const override {
    const GilHeld gil;
    for (const py::handle piece : (*pieces_)()) {
      const auto table = piece.cast<TableHandle>().table;
      without_gil([&] { table->for_each_batch(visit); });
    }
  }

 private:
  Keeper pieces_;
  uint64_t piece_bytes_;
};

TableHandle piecewise_table(py::object pieces, std::pair<size_t, size_t> shape,
                            uint64_t piece_bytes, std::optional<Header> header) {
  auto table = std::make_shared<PiecewiseTable>(std::move(pieces), piece_bytes);
  std::tie(table->rows, table->columns) = shape;
  return with_header(std::move(table), std::move(header));
}

}  // namespace

void bind_tables(py::module_& module) {
  bind_columns(module);
  py::class_<Header>(module, "Header")
      .def(py::init<std::vector<std::string>, std::vector<std::optional<bool>>>());
  py::class_<TableHandle>(module, "Table")
      // These three are for a table that nothing else has yet.
      .def("read_as",
           [](const TableHandle& self, const Settings& settings) {
             std::const_pointer_cast<Table>(self.table)->reading.state(parse_params(settings));
           })
      .def("read_categories_as_codes",
           [](const TableHandle& self) {
             std::const_pointer_cast<Table>(self.table)->categories_are_codes = true;
           })
      .def("leave_open_ended",
           [](const TableHandle& self) {
             std::const_pointer_cast<Table>(self.table)->is_open_ended = true;
           })
      .def_property_readonly("rows", [](const TableHandle& self) { return self.table->rows; })
      .def_property_readonly("columns",
                             [](const TableHandle& self) { return self.table->columns; });
  module.def("matrix_table", &matrix_table);
  module.def("frame_table", &frame_table);
  module.def("sparse_table", &sparse_table);
  module.def("arrow_table", &arrow_table);
  module.def("piecewise_table", &piecewise_table);
}

}  // namespace leanboost::python
