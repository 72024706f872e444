// Tables that Python fetches anew for each pass.
#include "bindings.hpp"
#include "table/stream.hpp"

namespace leanboost::python {
namespace {

struct SourceHandle {
  std::shared_ptr<const StreamSource> source;
};

template <class Structure>
Structure* arrow_structure(const py::handle& capsule, const char* name) {
  void* structure = PyCapsule_GetPointer(capsule.ptr(), name);
  if (structure == nullptr) throw py::error_already_set();
  return static_cast<Structure*>(structure);
}

// `pieces(names, bytes, spill_dir)` yields a stream's capsule, its origin and the bytes held, for
// each piece.
SourceHandle make_source(const py::capsule& schema, uint64_t rows, py::object pieces, bool verify,
                         const std::vector<std::string>& spelt) {
  const auto read = [pieces = keep(std::move(pieces))](const PassRequest& pass,
                                                       FunctionRef<void(const Piece&)> visit) {
    const GilHeld gil;
    for (const py::handle item : (*pieces)(pass.columns, pass.bytes, py::bytes(pass.spill_dir))) {
      const auto [capsule, origin, bytes] =
          item.cast<std::tuple<py::capsule, std::string, uint64_t>>();
      const Piece piece{arrow_structure<ArrowArrayStream>(capsule, "arrow_array_stream"), origin,
                        bytes};
      without_gil([&] { visit(piece); });
    }
  };
  return {std::make_shared<StreamSource>(*arrow_structure<ArrowSchema>(schema, "arrow_schema"),
                                         rows, read, verify, spelt)};
}

TableHandle streamed_table(const SourceHandle& self, const std::vector<std::string>& features,
                           StoredTargets targets, std::pair<uint64_t, uint64_t> read_ahead,
                           bool named, std::optional<Header> header) {
  auto table = std::make_shared<StreamedTable>(self.source, features, std::move(targets),
                                               ReadAhead{read_ahead.first, read_ahead.second});
  if (!named) table->names.clear();
  return with_header(std::move(table), std::move(header));
}

}  // namespace

void bind_streams(py::module_& module) {
  using Names = std::vector<std::string>;
  using Name = std::optional<std::string>;
  py::class_<StoredTargets>(module, "StoredTargets")
      .def(py::init<Names, bool, Name, Names, Name, Names, Name>());
  py::class_<SourceHandle>(module, "StreamSource")
      .def(py::init(&make_source))
      .def("table", &streamed_table);
}

}  // namespace leanboost::python
