import sys

import numpy as np
import pytest

import leanboost as lb

collect_ignore = [] if sys.platform == "linux" else ["test_hardship.py"]  # it reads /proc


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")
    if item.get_closest_marker("cuda") and not lb.build_info()["gpus"]:
        pytest.skip("no usable GPU")


@pytest.fixture(autouse=True)
def _no_leak():
    yield
    assert lb.memory_usage()[:2] == (0, 0)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def X(rng):
    return rng.normal(size=(300, 4))


@pytest.fixture
def y(X, rng):
    return 2 * X[:, 0] - X[:, 1] + 0.5 * rng.normal(size=len(X))


@pytest.fixture
def classes(y):
    return np.digitize(y, [-1, 1])
