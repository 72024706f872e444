import gc
import itertools
import pickle

import numpy as np
import pytest

import leanboost as lb
from leanboost import _core


@pytest.fixture(autouse=True)
def _no_collector():
    gc.disable()
    yield
    gc.enable()


def held():
    return lb.memory_usage()[:2]


def test_a_hundred_models_hold_nothing(X, y, device):
    X, y = X[:32], y[:32] > 0
    options = {"objective": "binary:logistic", "device": device, "tree_method": "hist"}
    models = [lb.LeanBoostClassifier(n_estimators=3, **options).fit(X, y) for _ in range(100)]
    assert held() == (0, 0)
    on_cpu = lb.LeanBoostClassifier(n_estimators=3, objective="binary:logistic").fit(X, y)
    assert models[99].get_booster().save_raw() == on_cpu.get_booster().save_raw()
    np.testing.assert_array_equal(models[99].predict(X, device=device), on_cpu.predict(X))
    assert held() == (0, 0)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_kept_traceback_holds_nothing(X, y, device, error):
    def fail(*arguments):
        assert held() > before
        raise error

    params, before = {"device": device}, (0, 0)
    with pytest.raises(error) as first:
        lb.LeanBoostRegressor(objective=fail, **params).fit(X, y)
    assert held() == before
    with lb.Dataset(X, y) as dataset:
        before = held()
        with pytest.raises(error) as second:
            lb.train(params, dataset, evals=[(dataset, "a")], custom_metric=fail)
        with pytest.raises(error) as third:
            lb.cv(params, dataset, obj=fail)
        assert held() == before
    assert held() == (0, 0)
    assert all(caught.tb is not None for caught in (first, second, third))


def test_each_reservation_can_fail(X, classes, device):
    model = lb.LeanBoostClassifier(n_estimators=1, max_depth=2, device=device)
    for successes in itertools.count():
        _core.fail_reservation_after(successes)
        try:
            model.fit(X, classes, eval_set=[(X[:9], classes[:9])], verbose=False).predict(X)
            break
        except lb.OutOfMemoryError:
            assert held() == (0, 0)
        finally:
            _core.fail_reservation_after(-1)
    assert successes > 3


def test_the_plan_and_the_limit_hold(rng, tmp_path):
    X = rng.normal(size=(40_000, 30)).astype(np.float32)
    model = lb.LeanBoostRegressor(n_estimators=2, spill_dir=tmp_path)
    plan = model.plan(X, X[:, 0])
    assert held() == (0, 0)
    lb.reset_peak_memory()
    free = model.fit(X, X[:, 0]).get_booster().save_raw()
    assert 0.95 * plan.host_bytes <= lb.memory_usage().peak_host_bytes <= plan.host_bytes
    assert plan.host_bytes <= lb.plan(rows=40_000, columns=30).host_bytes

    lb.reset_peak_memory()
    model.set_params(memory_limit=plan.min_host_bytes).fit(X, X[:, 0]).predict(X)
    assert lb.memory_usage().peak_host_bytes <= plan.min_host_bytes < plan.host_bytes
    assert model.get_booster().save_raw() == free
    assert not list(tmp_path.iterdir())

    with pytest.raises(MemoryError) as caught:
        model.set_params(memory_limit=plan.min_host_bytes - 1).fit(X, X[:, 0])
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, lb.OutOfMemoryError)
    assert str(error) == str(caught.value)
    assert (error.needed_bytes, error.available_bytes) == (
        plan.min_host_bytes,
        plan.min_host_bytes - 1,
    )


def test_a_gpu_plan_needs_no_gpu():
    plan = lb.plan({"device": "cuda"}, rows=10_000_000, columns=100)
    assert plan.min_device_bytes < 10**9 < plan.device_bytes
    assert all(name in repr(plan) for name, *sizes in plan.items if any(sizes))


def test_limits_apply_to_prediction(rng):
    X = rng.normal(size=(20_000, 4))
    model = lb.LeanBoostRegressor(n_estimators=2).fit(X, X[:, 0])
    with pytest.raises(lb.OutOfMemoryError):
        model.set_params(memory_limit=8).predict(X)
    with pytest.raises(lb.OutOfMemoryError):
        lb.Booster({"memory_limit": 8}, model_file=model).predict(X)


@pytest.mark.skipif(lb.build_info()["gpus"] > 0, reason="a GPU is usable")
def test_cuda_without_a_gpu_is_an_error(X, y):
    with pytest.raises(lb.DeviceError):
        lb.LeanBoostRegressor(device="cuda").fit(X, y)
    model = lb.LeanBoostRegressor(n_estimators=1, device="auto").fit(X, y)
    assert model.set_params(device="cuda").predict(X).shape == (300,)
