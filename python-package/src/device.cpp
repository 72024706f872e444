// Arrays on a GPU: the caller's as tables, and results, both through DLPack.
#include <new>
#include <tuple>

#include "base/error.hpp"
#include "bindings.hpp"
#include "cuda/cuda.hpp"
#include "diagnostics/check_device.hpp"
#include "predict/predict.hpp"

namespace leanboost::python {
namespace {

// The layout of what a capsule named "dltensor" points to, as the DLPack standard fixes it.
struct Tensor {
  void* data;
  int32_t device_type;
  int32_t ordinal;
  int32_t dimensions;
  uint8_t type_code;
  uint8_t type_bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;  // in cells; null: row-major
  uint64_t byte_offset;
  void* context;
  void (*deleter)(Tensor*);
};

constexpr const char* kTensorName = "dltensor";
constexpr int32_t kCudaDevice = 2;
constexpr uint8_t kFloatCode = 2;

// The fields of a __cuda_array_interface__. They hold while the capsule lives.
py::dict read_dlpack(const py::capsule& capsule) {
  const auto* tensor = static_cast<Tensor*>(PyCapsule_GetPointer(capsule.ptr(), kTensorName));
  if (tensor == nullptr) throw py::error_already_set();
  constexpr std::string_view kKinds = "iuf???b";  // NumPy's kind for each type code
  if (tensor->type_code >= kKinds.size() || kKinds[tensor->type_code] == '?' ||
      tensor->lanes != 1 || tensor->type_bits % 8 != 0) {
    throw py::type_error("a GPU array must hold booleans, integers or IEEE floats");
  }
  const int cell_bytes = tensor->type_bits / 8;
  py::list shape;
  py::list strides;
  for (int32_t axis = 0; axis < tensor->dimensions; ++axis) {
    shape.append(tensor->shape[axis]);
    if (tensor->strides != nullptr) strides.append(tensor->strides[axis] * cell_bytes);
  }
  py::dict interface;
  interface["data"] =
      py::make_tuple(reinterpret_cast<uintptr_t>(tensor->data) + tensor->byte_offset, true);
  interface["typestr"] = concat(kKinds[tensor->type_code], cell_bytes);
  interface["shape"] = shape;
  interface["strides"] = strides;
  return interface;
}

py::capsule write_dlpack(const DeviceResult& result, std::vector<int64_t> shape) {
  struct Export {
    DeviceResult result;
    std::vector<int64_t> shape;
    Tensor tensor;
  };
  auto held = std::make_unique<Export>(Export{result, std::move(shape), {}});
  held->tensor = {.data = result.data.get(),
                  .device_type = kCudaDevice,
                  .ordinal = result.ordinal,
                  .dimensions = static_cast<int32_t>(held->shape.size()),
                  .type_code = kFloatCode,
                  .type_bits = 64,
                  .lanes = 1,
                  .shape = held->shape.data(),
                  .context = held.get(),
                  .deleter = [](Tensor* self) { delete static_cast<Export*>(self->context); }};
  // A consumer renames the capsule and then calls the deleter itself.
  py::capsule capsule(&held->tensor, kTensorName, [](PyObject* self) {
    if (PyCapsule_IsValid(self, kTensorName) == 0) return;
    auto* tensor = static_cast<Tensor*>(PyCapsule_GetPointer(self, kTensorName));
    tensor->deleter(tensor);
  });
  std::ignore = held.release();
  return capsule;
}

Matrix device_matrix(uintptr_t address, const py::dtype& type, std::pair<size_t, size_t> shape,
                     std::pair<ptrdiff_t, ptrdiff_t> strides, int ordinal, uintptr_t stream) {
  return {.type = cell_type(type),
          .data = reinterpret_cast<const void*>(address),  // NOLINT(performance-no-int-to-ptr)
          .rows = shape.first,
          .columns = shape.second,
          .row_stride = strides.first,
          .column_stride = strides.second,
          .device = DevicePlace{ordinal, stream}};
}

py::array host_copy(const Matrix& matrix, const py::dtype& type) {
  const auto table = without_gil([&] { return copy_to_host(matrix); });
  py::array copy(type, {matrix.rows, matrix.columns});
  table->for_each_batch([&](const Batch& batch) {
    const auto& host = std::get<Matrix>(batch);
    copy = py::array(type, {host.rows, host.columns}, {host.row_stride, host.column_stride},
                     host.data);
  });
  return copy;
}

// CuPy orders an export after the current GPU's stream.
py::object call_on_gpu(int ordinal, const py::function& work) {
  const std::shared_ptr<Device> device = without_gil([&] { return cuda::open_device(ordinal); });
  const DeviceScope scope(device.get());
  return work();
}

py::tuple checked_device(const std::string& device) {
  const Interrupt interrupt = signals();
  const DeviceCheck check = without_gil(
      [&] { return check_device(parse_params({{"device", device}}).device, interrupt); });
  return py::make_tuple(check.gpu, check.driver, check.same_bits(), check.memory_returned,
                        check.describe());
}

// For tests, which have no other library to put an array on a GPU.
DeviceResult device_copy(std::string_view bytes, int ordinal) {
  const std::shared_ptr<Device> device = cuda::open_device(ordinal);
  const DeviceScope scope(device.get());
  void* data = device->allocate(Space::device, bytes.size());
  if (data == nullptr) throw std::bad_alloc();
  const auto release = [device](double* held) { device->release_shared(held); };
  DeviceResult copy{{static_cast<double*>(data), release}, device->ordinal()};
  device->copy(data, bytes.data(), bytes.size());
  return copy;
}

}  // namespace

void bind_device(py::module_& module) {
  py::class_<Matrix>(module, "DeviceMatrix")
      .def(py::init(&device_matrix))
      .def("to_host", &host_copy)
      .def("table", [](const Matrix& self, py::object owner, std::optional<Header> header) {
        return with_header(make_table({self}, {}, keep(std::move(owner))), std::move(header));
      });
  py::class_<DeviceResult>(module, "DeviceResult")
      .def_readonly("ordinal", &DeviceResult::ordinal)
      .def_property_readonly(
          "address",
          [](const DeviceResult& self) { return reinterpret_cast<uintptr_t>(self.data.get()); })
      .def("to_dlpack", &write_dlpack);
  module.def("copy_to_device", &device_copy, NoGil());
  module.def("call_on_gpu", &call_on_gpu);
  module.def("check_device", &checked_device);
  module.def("read_dlpack", &read_dlpack);
}

}  // namespace leanboost::python
