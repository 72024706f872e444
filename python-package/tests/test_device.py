"""Arrays on the GPU, from two small producers."""

import contextlib
import ctypes
import os
import pickle
import subprocess
import sys
import types

import numpy as np
import pytest

import leanboost as lb
from leanboost import _core

pytestmark = pytest.mark.cuda


class Interface:
    """A contiguous array, copied to the GPU and offered by __cuda_array_interface__."""

    def __init__(self, array, stream=1, ordinal=0):
        self.memory = _core.copy_to_device(array.tobytes(order="A"), ordinal)
        self.fields = {**array.__array_interface__, "data": (self.memory.address, False)}
        self.__cuda_array_interface__ = {**self.fields, "stream": stream}


class Packed:
    """The same by DLPack. NumPy writes the capsule, and never reads the memory."""

    def __init__(self, array, ordinal=0):
        self.on_gpu = Interface(array, ordinal=ordinal)
        self.streams = []

    def __dlpack_device__(self):
        return 2, self.on_gpu.memory.ordinal

    def __dlpack__(self, *, stream=None):
        self.streams.append(stream)
        view = types.SimpleNamespace(__array_interface__=self.on_gpu.fields, owner=self.on_gpu)
        return np.asarray(view).__dlpack__()


@pytest.mark.parametrize("producer", [Interface, Packed])
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "F"), ("i2", "C")])
def test_input_on_the_gpu_gives_the_hosts_model(X, y, producer, dtype, order):
    X = (10 * X).astype(dtype, order=order)
    on_host = lb.LeanBoostRegressor(n_estimators=2, max_depth=3).fit(X, y, np.abs(y))
    model = lb.LeanBoostRegressor(n_estimators=2, max_depth=3)
    model.fit(producer(X), producer(y), producer(np.abs(y)))
    assert model.get_booster().save_raw() == on_host.get_booster().save_raw()
    result = model.predict(producer(X))
    assert result.__cuda_array_interface__["shape"] == (300,)
    np.testing.assert_array_equal(result, on_host.predict(X))
    assert lb.memory_usage()[:2] == (0, 0)


def test_dlpack_is_told_the_stream_that_will_be_waited_on(X, y):
    packed = Packed(X)
    lb.LeanBoostRegressor(n_estimators=1).fit(X, y).predict(packed)
    assert packed.streams == [1]


def test_an_array_is_exported_with_its_own_gpu_current(X, y):
    current = getattr(ctypes.CDLL(_core.__file__), "cuda_on_host_current_device", None)
    if current is None or lb.build_info()["gpus"] < 2:
        pytest.skip("needs the emulator, with two devices")

    class LikeCupy(Packed):
        def __dlpack__(self, *, stream=None):
            if current() != 1:
                raise BufferError("the array is not on the current device")
            return super().__dlpack__(stream=stream)

    model = lb.LeanBoostRegressor(n_estimators=2).fit(LikeCupy(X, 1), y)
    result = model.predict(LikeCupy(X, 1))
    assert (result.__dlpack_device__(), current()) == ((2, 1), 0)
    np.testing.assert_array_equal(result, model.predict(X))


def test_a_tensor_is_exported_with_pytorchs_own_record_of_the_gpu_set(X, y, monkeypatch):
    if lb.build_info()["gpus"] < 2:
        pytest.skip("needs two GPUs")
    # Until GPU 0 has a context, PyTorch holds it to be current, whatever CUDA says.
    current = [0]

    @contextlib.contextmanager
    def device(ordinal):
        current.append(ordinal)
        yield
        current.pop()

    class Tensor(Packed):
        device = 1

        def __dlpack__(self, *, stream=None):
            if current[-1] != self.device:
                raise BufferError("Can't export tensors on a different CUDA device index")
            return super().__dlpack__(stream=stream)

    torch = types.SimpleNamespace(Tensor=Tensor, cuda=types.SimpleNamespace(device=device))
    monkeypatch.setitem(sys.modules, "torch", torch)
    model = lb.LeanBoostRegressor(n_estimators=2).fit(Tensor(X, 1), Tensor(y, 1))
    np.testing.assert_array_equal(model.predict(Tensor(X, 1)), model.predict(X))
    assert current == [0]


def test_an_old_driver_is_named_with_both_versions():
    if not hasattr(ctypes.CDLL(_core.__file__), "cuda_on_host_current_device"):
        pytest.skip("needs the emulator")
    assert lb.build_info()["gpu_problem"] is None
    script = """
import pytest, leanboost as lb
info = lb.build_info()
assert (info["gpus"], info["driver_cuda_version"], info["cuda_version"]) == (0, "12.4", "13.0")
for device in ["cuda", "auto"]:
    with pytest.raises(lb.DeviceError, match="too old.*CUDA 12.4.*CUDA 13.0") as caught:
        lb.check_device(device)
    assert str(caught.value) == info["gpu_problem"]
"""
    environment = {**os.environ, "CUDA_ON_HOST_DRIVER": "12040"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_check_device_names_the_gpu_and_finds_all_well():
    check = lb.check_device()
    assert (bool(check), check.same_bits, check.memory_returned) == (True, True, True)
    assert check.gpu.startswith("cuda:0 is ")
    assert check.driver in repr(check)
    with pytest.raises(lb.DeviceError, match="no GPU 7"):
        lb.check_device("cuda:7")
    with pytest.raises(ValueError, match="must name a GPU"):
        lb.check_device("cpu")


def test_a_classifier_leaves_probabilities_on_the_gpu(X, y):
    model = lb.LeanBoostClassifier(n_estimators=2).fit(X, np.where(y > 0, "up", "down"))
    probabilities = model.predict_proba(Interface(X, stream=None))
    assert isinstance(probabilities, lb.DeviceArray)
    np.testing.assert_array_equal(probabilities, model.predict_proba(X))
    np.testing.assert_array_equal(model.predict(Interface(X)), model.predict(X))

    second = lb.LeanBoostRegressor(n_estimators=1).fit(probabilities, y)
    np.testing.assert_array_equal(
        second.predict(probabilities), second.predict(np.array(probabilities))
    )


def test_a_result_describes_itself_by_dlpack(X, classes):
    result = lb.LeanBoostClassifier(n_estimators=1).fit(X, classes).predict_proba(Interface(X))
    capsule = result.__dlpack__(stream=1)
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    device = (ctypes.c_int32 * 2).from_address(tensor + 8)
    assert tuple(device) == result.__dlpack_device__()
    device[0] = 1  # the host, so that NumPy takes it
    taken = np.from_dlpack(types.SimpleNamespace(__dlpack__=lambda **options: capsule))
    assert (taken.shape, taken.dtype, taken.flags.c_contiguous) == ((300, 3), np.float64, True)
    assert taken.ctypes.data == result.__cuda_array_interface__["data"][0]


def test_a_dataset_from_the_gpu_lies_on_the_host(X, y):
    with lb.Dataset(Interface(X), Interface(y)) as dataset:
        assert lb.memory_usage().device_bytes == 0
        booster = lb.train({}, dataset, 2)
        np.testing.assert_array_equal(booster.predict(dataset), booster.predict(X))


@pytest.mark.parametrize("changes", [{}, {"max_bin": 63}, {"linear_tree": True}])
@pytest.mark.parametrize("on_gpu", ["training", "validation"])
def test_auto_follows_a_small_table_to_its_gpu(X, y, changes, on_gpu):
    there = Interface(X, ordinal=lb.build_info()["gpus"] - 1)
    training, validation = (there, X) if on_gpu == "training" else (X, there)

    def trained(device, training, validation):
        params = {"device": device, "max_depth": 2, **changes}
        data, evals = lb.Dataset(training, y), [(lb.Dataset(validation, y), "v")]
        model = lb.LeanBoostRegressor(n_estimators=2, **params)
        model.fit(training, y, eval_set=[(validation, y)], verbose=False)
        return (
            lb.train(params, data, 2, evals=evals, verbose_eval=False).save_raw(),
            model.get_booster().save_raw(),
            np.asarray(lb.cv(params, data, 1, nfold=2)).tolist(),
        )

    assert trained("auto", training, validation) == trained("cpu", X, X)


def test_a_dataset_of_a_result_on_the_gpu_can_be_sliced(X, y, classes):
    result = lb.LeanBoostClassifier(n_estimators=1).fit(X, classes).predict_proba(Interface(X))
    part = lb.Dataset(result, y).slice([4, 2])
    np.testing.assert_array_equal(part.get_data(), np.asarray(result)[[4, 2]])


@pytest.mark.parametrize("depth", [1, 5])
def test_the_plan_covers_the_fits_that_calibrate_intervals(X, y, depth):
    model = lb.LeanBoostRegressor(n_estimators=2, max_depth=depth, intervals=True, device="cuda")
    plan = model.plan(X, y)
    lb.reset_peak_memory()
    model.fit(X, y)
    assert 0.95 * plan.device_bytes <= lb.memory_usage().peak_device_bytes <= plan.device_bytes
    model.set_params(device_memory_limit=plan.min_device_bytes).fit(X, y)


def test_a_gpu_model_predicts_host_rows_on_the_cpu_unless_told(X, y):
    model = lb.LeanBoostRegressor(n_estimators=2, max_depth=3, device="cuda").fit(X, y)
    model = pickle.loads(pickle.dumps(model))
    lb.reset_peak_memory()
    on_cpu = model.predict(X)
    model.get_booster().predict(X)
    assert lb.memory_usage().peak_device_bytes == 0
    np.testing.assert_array_equal(model.predict(X, device="cuda"), on_cpu)
    assert lb.memory_usage().peak_device_bytes > 0


def test_what_cannot_be_read_on_the_gpu_is_refused(X, y):
    model = lb.LeanBoostRegressor(n_estimators=1)
    pretender = types.SimpleNamespace(__cuda_array_interface__=X.__array_interface__)
    for data, message in [(pretender, "no GPU holds"), (Interface(X.astype(complex)), "numbers")]:
        with pytest.raises(ValueError, match=message):
            model.fit(data, y)
    with pytest.raises(ValueError, match="device"):
        model.set_params(device="cpu").fit(Interface(X), y)
