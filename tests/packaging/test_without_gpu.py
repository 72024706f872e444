"""The installed wheel, run with CUDA_VISIBLE_DEVICES empty so that no GPU is in sight."""

import numpy as np
import pytest

import leanboost as lb

X = np.random.default_rng(0).normal(size=(50, 3))


def fit(device: str) -> lb.LeanBoostRegressor:
    return lb.LeanBoostRegressor(n_estimators=3, device=device).fit(X, X[:, 0])


def test_cuda_is_refused_with_a_reason() -> None:
    with pytest.raises(RuntimeError, match=r"GPU|CUDA") as caught:
        fit("cuda")
    assert lb.build_info()["gpu_problem"] == str(caught.value)
    assert lb.memory_usage().host_bytes == 0


def test_auto_falls_to_the_cpu() -> None:
    np.testing.assert_array_equal(fit("auto").predict(X), fit("cpu").predict(X))
