"""Arrays of PyTorch, CuPy and JAX on a real GPU. Each test is skipped without its library."""

import importlib
import subprocess
import sys

import numpy as np
import pytest

import leanboost as lb

pytestmark = pytest.mark.cuda


def on_gpu(name, array, ordinal=0):
    library = pytest.importorskip(name)
    if name == "torch":
        if library.cuda.device_count() <= ordinal:
            pytest.skip("PyTorch sees no such GPU")
        return library.from_numpy(array).to(f"cuda:{ordinal}")
    if name == "cupy":
        with library.cuda.Device(ordinal):
            return library.asarray(array)
    if library.default_backend() != "gpu":
        pytest.skip("JAX sees no GPU")
    return library.device_put(array, library.devices()[ordinal])


def to_host(name, result):
    taken = importlib.import_module("jax.numpy" if name == "jax" else name).from_dlpack(result)
    return np.asarray(
        {"torch": lambda: taken.cpu(), "cupy": lambda: taken.get()}.get(name, lambda: taken)()
    )


@pytest.fixture(params=["torch", "cupy", "jax"])
def library(request):
    return request.param


@pytest.mark.parametrize("ordinal", [0, 1])
@pytest.mark.parametrize("dtype", ["f4", "f2", "i4"])
def test_arrays_give_the_hosts_model_and_take_its_results(library, ordinal, dtype, X, y):
    if ordinal >= lb.build_info()["gpus"]:
        pytest.skip("needs two GPUs")
    X, y = (10 * X).astype(dtype), y.astype("f4")
    expected = lb.LeanBoostRegressor(n_estimators=3).fit(X, y)
    rows = on_gpu(library, X, ordinal)
    model = lb.LeanBoostRegressor(n_estimators=3).fit(rows, on_gpu(library, y, ordinal))
    assert model.get_booster().save_raw() == expected.get_booster().save_raw()
    result = model.predict(rows)
    assert result.__dlpack_device__() == (2, ordinal)
    taken = to_host(library, result)
    np.testing.assert_array_equal(taken, expected.predict(X).astype(taken.dtype))


# In a new process, since the tests above have given GPU 0 a context.
def test_a_torch_tensor_on_the_second_gpu_leaves_the_first_alone():
    pytest.importorskip("torch")
    if lb.build_info()["gpus"] < 2:
        pytest.skip("needs two GPUs")
    script = """
import ctypes, types, torch, leanboost as lb
X = torch.rand(300, 4, device="cuda:1")
bare = types.SimpleNamespace(__cuda_array_interface__=X.__cuda_array_interface__)
for rows in [X, bare]:
    lb.LeanBoostRegressor(n_estimators=2).fit(rows, X[:, 0].cpu().numpy()).predict(rows)
flags, active = ctypes.c_uint(), ctypes.c_int(-1)
ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active))
assert active.value == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_strided_views_are_read_in_place(library, X, y):
    X = X.astype("f4")
    model = lb.LeanBoostRegressor(n_estimators=3).fit(X[::2, 1:], y[::2])
    np.testing.assert_array_equal(
        model.predict(on_gpu(library, X)[::2, 1:]), model.predict(X[::2, 1:])
    )


def test_work_queued_on_a_side_stream_is_waited_for(X, y):
    X = X.astype("f4")
    rows = on_gpu("torch", X)
    torch = importlib.import_module("torch")
    model = lb.LeanBoostRegressor(n_estimators=3).fit(X, y)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        busy = torch.ones(4096, 4096, device="cuda")
        for _ in range(20):
            busy = busy @ busy / 4096
        result = model.predict(rows * 2 * busy[0, 0])
    np.testing.assert_array_equal(result, model.predict(2 * X))
