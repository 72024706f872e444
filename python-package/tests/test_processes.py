"""Forks, threads and signals."""

import contextlib
import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import leanboost as lb

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning"
)


@pytest.fixture
def big(rng):
    X = rng.normal(size=(30_000, 20))
    return X, X[:, 0] * X[:, 1]


def succeeds_in_a_fork(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0


@pytest.mark.linux
def test_a_forked_child_fits_and_predicts(big):
    model = lb.LeanBoostRegressor(n_estimators=3, n_jobs=4)
    expected = model.fit(*big).predict(big[0])
    assert succeeds_in_a_fork(
        lambda: np.testing.assert_array_equal(model.fit(*big).predict(big[0]), expected)
    )


@pytest.mark.cuda
def test_cuda_in_the_child_of_a_cuda_parent_is_an_error(X, y):
    model = lb.LeanBoostRegressor(n_estimators=1, device="cuda").fit(X, y)

    def work():
        model.predict(X)
        with pytest.raises(lb.DeviceError, match="fork"):
            model.fit(X, y)

    assert succeeds_in_a_fork(work)


def test_threads_share_a_model_and_fit_side_by_side(big):
    def fit(threads):
        return lb.LeanBoostRegressor(n_estimators=3, n_jobs=threads).fit(*big)

    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(fit, [1, 2, 3, 7]))
        parts = list(pool.map(models[0].predict, np.array_split(big[0], 40)))
    assert len({bytes(model.get_booster().save_raw()) for model in models}) == 1
    np.testing.assert_array_equal(np.concatenate(parts), models[1].predict(big[0]))


def test_reset_may_race_with_use(X, y):
    def use(_):
        for _ in range(30):
            with contextlib.suppress(lb.InvalidStateError):
                booster.update(dataset)
            assert np.isfinite(booster.predict(X)).all()
            booster.reset()

    with lb.Dataset(X, y) as dataset, lb.Booster({}, dataset) as booster:
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(use, range(3)))
        assert booster.num_boosted_rounds() > 0


def test_python_exits_cleanly_while_a_daemon_thread_trains():
    script = """
import threading, time, numpy as np, leanboost as lb
X = np.random.default_rng(0).normal(size=(20_000, 10))
fit = lb.LeanBoostRegressor(n_estimators=10**6).fit
threading.Thread(target=fit, args=(X, X[:, 0]), daemon=True).start()
time.sleep(0.1)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@contextlib.contextmanager
def interrupted():
    """The signal comes from another thread, which also shows that the GIL is released."""
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            yield caught
        assert lb.memory_usage()[:2] == (0, 0)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)


def test_ctrl_c_stops_a_fit(big):
    with interrupted():
        lb.LeanBoostRegressor(n_estimators=10**6).fit(*big)


def test_ctrl_c_stops_one_long_call(big):
    booster = lb.LeanBoostRegressor(n_estimators=20, max_depth=14).fit(*big).get_booster()
    minutes_of_work = np.broadcast_to(big[0][0], (2_000_000, 20))
    with interrupted():
        booster.predict(minutes_of_work, pred_contribs=True)
