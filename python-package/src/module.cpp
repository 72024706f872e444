// The module, its errors and the process's counters.
#include <new>
#include <string>

#include "base/error.hpp"
#include "bindings.hpp"
#include "memory/budget.hpp"
#include "platform/spill_file.hpp"
#include "runtime/runtime.hpp"

namespace leanboost::python {

Keeper keep(py::object object) {
  return {new py::object(std::move(object)), [](const py::object* kept) {
            const GilHeld gil;
            delete kept;
          }};
}

Interrupt signals() {
  return Interrupt([] {
    const GilHeld gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
}

py::array_t<double> to_array(std::vector<double> values) {
  auto held = std::make_unique<std::vector<double>>(std::move(values));
  const py::capsule owner(held.get(),
                          [](void* vector) { delete static_cast<std::vector<double>*>(vector); });
  const std::vector<double>* taken = held.release();
  return py::array_t<double>(static_cast<py::ssize_t>(taken->size()), taken->data(), owner);
}

namespace {

template <class... Details>
void raise(const char* name, std::string_view message, const Details&... details) {
  const py::object type = py::module_::import("leanboost.errors").attr(name);
  // A message may quote bytes of a damaged file, or a path that is not UTF-8.
  const py::object text = py::bytes(message).attr("decode")("utf-8", "backslashreplace");
  py::set_error(type, type(text, details...));
}

void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const OutOfMemory& error) {
    raise("OutOfMemoryError", error.what(), error.needed, error.available, error.on_device);
  } catch (const std::bad_alloc&) {
    raise("OutOfMemoryError", "out of host memory: the system refused an allocation");
  } catch (const InvalidArgument& error) {
    raise("InvalidArgumentError", error.what());
  } catch (const InvalidState& error) {
    raise("InvalidStateError", error.what());
  } catch (const FormatError& error) {
    raise("ModelFormatError", error.what());
  } catch (const FileError& error) {
    raise("FileError", error.what());
  } catch (const DeviceError& error) {
    raise("DeviceError", error.what());
  } catch (const Error& error) {
    raise("LeanBoostError", error.what());
  }
}

void bind_process(py::module_& module) {
  module.def("memory_usage", [] {
    const MemoryUsage usage = memory_usage();
    return py::make_tuple(usage.held.host, usage.held.device, usage.peak.host, usage.peak.device);
  });
  module.def("reset_peak_memory", &reset_peak_memory);
  module.def("fail_reservation_after", &fail_reservation_after);
  module.def("spill_folder",
             [](const std::string& given) { return py::bytes(spill_folder(given)); });
  module.def("build_info", [] {
    const BuildInfo info = without_gil(build_info);
    return py::make_tuple(info.cuda, info.gpus, info.simd, info.threads, info.cuda_version,
                          info.driver_cuda_version, info.gpu_problem);
  });
}

}  // namespace

void bind_params(py::module_& module) {
  py::class_<Params>(module, "Params")
      .def(py::init(&parse_params))
      .def_property_readonly("given", &to_settings);
  module.def("merge_settings", [](const Settings& base, const Settings& changes) {
    return to_settings(overlay(parse_params(base), parse_params(changes)));
  });
  module.def("parameter_names", [] {
    py::dict aliases;
    for (const ParameterInfo& info : parameter_table()) {
      aliases[info.name.c_str()] = py::make_tuple(info.aliases, info.for_compatibility);
    }
    return aliases;
  });
}

}  // namespace leanboost::python

PYBIND11_MODULE(_core, module) {
  namespace python = leanboost::python;
  pybind11::register_local_exception_translator(python::translate);
  python::bind_process(module);
  python::bind_params(module);
  python::bind_tables(module);
  python::bind_streams(module);
  python::bind_device(module);
  python::bind_model(module);
  python::bind_dataset(module);
  python::bind_cluster(module);
  python::bind_training(module);
  python::bind_forecast(module);
}
