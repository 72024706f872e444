"""On three worker processes. tests/cpp/cluster_test.cpp crosses the parameters."""

import itertools
import os
import pickle
import queue
import re
import signal
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
import scipy.sparse
from distributed import Client, LocalCluster

import leanboost as lb
import leanboost.dask as lbd
from leanboost.dask._collectives import Collectives

MANUAL = Path(__file__).parents[2] / "docs" / "cluster.md"
ENDS = (0, 700, 700, 2900, 2901, 4500, 4500, 6000)  # uneven partitions, two of them empty


@pytest.fixture(scope="module")
def client():
    # Otherwise Dask may move the partitions that these tests place.
    still = {"work-stealing": False, "active-memory-manager.start": False, "rootish-taskgroup": 0}
    with (
        dask.config.set({f"distributed.scheduler.{name}": each for name, each in still.items()}),
        LocalCluster(
            n_workers=3, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def table(rng):
    frame = pd.DataFrame(rng.normal(size=(ENDS[-1], 3)), columns=["a", "b", "c"])
    frame.loc[:500, "b"] = np.nan  # on one worker only
    frame["town"] = pd.Series(rng.integers(40, size=len(frame))).map("town {}".format)
    frame["id"] = 2**60 + rng.integers(9, size=len(frame))
    score = frame.a + frame.c**2 + frame.town.str.len() + frame.id % 2 + rng.normal(size=len(frame))
    label = pd.Series(np.where(score > 9, "high", "low"))
    label[5800:] = "early"  # a class that only one worker has, and that sorts first
    return frame, score, label


def spread(client, data, workers=3, ends=ENDS):
    """Deal the partitions out in turn, so that no worker's are adjacent."""
    addresses = itertools.cycle(sorted(client.nthreads())[:workers])
    parts = [data[begin:end] for begin, end in itertools.pairwise(ends)]
    futures = [client.scatter([part], workers=next(addresses), hash=False)[0] for part in parts]
    if isinstance(data, pd.DataFrame | pd.Series):
        return dd.from_delayed(futures, meta=data[:0], verify_meta=False)  # checks may run anywhere
    blocks = zip(futures, parts, strict=True)
    return da.concatenate([da.from_delayed(each, part.shape, data.dtype) for each, part in blocks])


def raw(model):
    return (model if isinstance(model, lb.Booster) else model.get_booster()).save_raw()


def assert_nothing_is_held(client):
    assert set(client.run(lambda: lb.memory_usage()[:2]).values()) == {(0, 0)}


@pytest.mark.parametrize("size", [1, 2, 3, 5, 8])
def test_collectives_of_any_size(size, rng):
    boxes = defaultdict(queue.SimpleQueue)

    class Post:
        def __init__(self, rank):
            self.send = lambda to, number, parts: boxes[rank, to, number].put(parts)
            self.receive = lambda sender, number: boxes[sender, rank, number].get(timeout=30)
            self.check = None

    for key in itertools.product(range(size), range(size), range(30)):
        boxes[key]
    cells = rng.integers(2**64, size=(size, 20_001), dtype=np.uint64)

    def work(rank):
        peers = Collectives(Post(rank), rank, size)
        assert peers.gather(b"x" * rank) == [b"x" * each for each in range(size)]
        for count, largest in itertools.product([3, 20_001], [False, True]):
            own, before = cells[rank, :count].copy(), peers.sent_bytes
            peers.reduce(own, largest)
            assert np.array_equal(own, (np.max if largest else np.sum)(cells[:, :count], axis=0))
        return peers.sent_bytes - before

    with ThreadPoolExecutor(size) as pool:
        sent = list(pool.map(work, range(size)))
    assert sent == pytest.approx([2 * (size - 1) / size * cells[0].nbytes] * size, rel=1e-3)


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_frames_give_the_model_of_one_process(client, table, workers, rng):
    frame, _, label = table
    weight = pd.Series(rng.integers(3, size=len(frame)) * 0.7)
    params = {
        "n_estimators": 4,
        "max_depth": 4,
        "subsample": 0.8,
        "target_statistics": 16,
        "eval_metric": ["auc", "mlogloss"],
    }
    alone = lb.LeanBoostClassifier(**params)
    alone.fit(frame, label, weight, eval_set=[(frame[:900], label[:900])], verbose=False)
    X = spread(client, frame, workers)
    y = dd.from_pandas(label, npartitions=4)
    evals = [(spread(client, frame, 1, (0, 900)), spread(client, label, workers, (0, 5, 900)))]
    model = lbd.DaskLeanBoostClassifier(**params)
    model.fit(X, y, spread(client, weight, workers), eval_set=evals, verbose=False)

    assert raw(model) == raw(alone)
    assert model.evals_result() == alone.evals_result()
    rows = {1: [6000], 2: [5999, 1], 3: [2201, 1599, 2200]}[workers]
    assert [each["rows"] for each in model.workers_.values()] == rows
    assert list(model.classes_) == ["early", "high", "low"]
    assert list(model.predict(X).compute()) == list(alone.predict(frame))
    assert np.array_equal(model.predict_proba(X).compute(), alone.predict_proba(frame))
    assert_nothing_is_held(client)


def test_class_weights_and_marked_columns_are_those_of_one_process(client, table):
    frame, _, label = table
    frame = frame.assign(id=frame.id % 9)
    params = {"n_estimators": 3, "class_weight": "balanced", "categorical_feature": ["id"]}
    alone = lb.LeanBoostClassifier(**params).fit(frame, label, eval_set=[(frame, label)])
    X, y = spread(client, frame), spread(client, label)
    model = lbd.DaskLeanBoostClassifier(**params).fit(X, y, eval_set=[(X, y)])
    assert raw(model) == raw(alone)
    whole = spread(client, frame.assign(y=label)[["y", *frame]])
    model = lbd.DaskLeanBoostClassifier(**params).fit(whole, "y", eval_set=[(whole, "y")])
    assert raw(model) == raw(alone)


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_arrays_give_the_model_of_one_process(client, table, workers, device, capsys):
    X, y = table[0][["a", "b", "c"]].to_numpy(np.float32), table[1].to_numpy()
    params = {"device": device, "max_depth": 3, "learning_rate": 1}
    options = {"num_boost_round": 30, "early_stopping_rounds": 1}
    with lb.Dataset(X[:4500], y[:4500]) as fit, lb.Dataset(X[4500:], y[4500:]) as test:
        evals = [(fit, "fit"), (test, "test")]
        alone = lb.train(params | {"device": "cpu"}, fit, evals=evals, **options)
    printed = capsys.readouterr().out

    # With three workers, the second has only rows to evaluate.
    ends = (0, 700, 700, 2900, 4500)
    fit = lbd.DaskDataset(client, spread(client, X, workers, ends), da.from_array(y[:4500], 999))
    test = lbd.DaskDataset(
        client, spread(client, X[4500:], workers, (0, 9, 1500)), da.from_array(y[4500:])
    )
    result = lbd.train(client, params, fit, evals=[(fit, "fit"), (test, "test")], **options)
    assert raw(result["booster"]) == raw(alone)
    assert alone.best_iteration + 2 == len(result["history"]["test"]["rmse"]) < 30
    assert capsys.readouterr().out == printed
    rows = {1: [4500], 2: [2900, 1600], 3: [2300, 0, 2200]}[workers]
    assert [each["rows"] for each in result["workers"].values()] == rows
    assert_nothing_is_held(client)


def test_parquet_with_no_round_count(client, table, tmp_path):
    frame = table[0][:90].assign(score=table[1], unused="x")
    for index, (begin, end) in enumerate(itertools.pairwise([0, 20, 20, 75, 90])):
        frame[begin:end].to_parquet(tmp_path / f"{index}.parquet")
    columns = ["a", "c", "town"]
    params = {"learning_rate": 0.5, "max_depth": 1, "has_time": True}
    alone = lb.LeanBoostRegressor(**params).fit(frame[columns], frame.score)
    files = dd.read_parquet(tmp_path)
    model = lbd.DaskLeanBoostRegressor(**params).fit(files[[*columns, "score"]], "score")
    assert raw(model) == raw(alone)
    assert model.fitted_params_ == alone.fitted_params_
    assert np.array_equal(model.predict(files).compute(), alone.predict(frame))

    given = lbd.DaskLeanBoostRegressor(**model.fitted_params_).fit(files[columns], files.score)
    assert raw(given) == raw(alone)
    given.client = client
    assert np.array_equal(pickle.loads(pickle.dumps(given)).predict(frame), alone.predict(frame))


def test_own_functions_and_callbacks_see_what_they_would_in_one_process(client, table):
    X, y = table[0][["a", "c"]].to_numpy(), table[1].to_numpy()

    def fitted(kind, X, y):
        model = kind(
            n_estimators=3,
            objective=lambda y, margin: (margin - y - np.median(margin) / 9, np.ones(len(y))),
            eval_metric=lambda y, margin: np.median(np.abs(margin - y)),
            callbacks=[
                lb.callback.LearningRateScheduler([0.5, 0.2, 0.1]),
                lb.callback.EarlyStopping(2, maximize=False),
            ],
        )
        return model.fit(X, y, eval_set=0.2, verbose=False)

    alone = fitted(lb.LeanBoostRegressor, X, y)
    model = fitted(lbd.DaskLeanBoostRegressor, spread(client, X), spread(client, y))
    assert raw(model) == raw(alone)
    assert model.evals_result() == alone.evals_result()


def test_predictions_of_every_shape(client, table):
    frame, _, label = table
    frame = frame[["a", "c"]]
    X, margin = frame.to_numpy(), np.tile(frame[["a"]], 3)
    booster = lb.LeanBoostClassifier(n_estimators=2).fit(frame, label).get_booster()
    blocks = da.from_array(X, (2500, 1))
    sparse = blocks.rechunk({1: 2}).map_blocks(scipy.sparse.csr_matrix)
    parts = dd.from_pandas(frame, npartitions=3)
    for data, options in itertools.product(
        [blocks, sparse, parts], [{}, {"pred_leaf": True}, {"pred_contribs": True}]
    ):
        found = lbd.predict(client, booster, data, **options).compute()
        assert np.array_equal(found, booster.predict(frame, **options))
    found = lbd.predict(client, booster, blocks, base_margin=da.from_array(margin, (2500, 3)))
    assert np.array_equal(found.compute(), booster.predict(X, base_margin=margin))
    assert lbd.predict(client, booster, parts).compute().index.equals(frame.index)
    with pytest.raises(ValueError, match="'c'"):
        lbd.predict(client, booster, parts[["a"]])


def test_errors_reach_the_caller_and_free_every_worker(client, table):
    X, y = table[0][["a", "c"]].to_numpy(), table[1].to_numpy().copy()
    blocks, labels = spread(client, X), spread(client, y)
    model = lbd.DaskLeanBoostRegressor(n_estimators=2)
    y[3000] = np.nan
    with pytest.raises(lb.InvalidArgumentError, match=r"(?s)missing.* row 99\b.*2901-4499"):
        model.fit(blocks, da.from_array(y))
    with pytest.raises(lb.InvalidArgumentError, match="label has 5999 rows"):
        model.fit(blocks, labels[1:])
    with pytest.raises(lb.InvalidArgumentError, match="no rows"):
        model.fit(blocks[:0], labels[:0])
    with pytest.raises(TypeError, match="must be a Dask"):
        model.fit(X, y)
    with pytest.raises(lb.OutOfMemoryError) as caught:
        lbd.DaskLeanBoostRegressor(n_estimators=2, memory_limit="1MB").fit(blocks, labels)
    assert caught.value.available_bytes == 10**6
    data = lbd.DaskDataset(client, blocks, labels)
    with pytest.raises(lb.InvalidArgumentError, match="not supported on a cluster"):
        lbd.train(client, {"objective": "rank:pairwise"}, data, 2)

    class Interrupt(lb.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lbd.train(client, {}, data, 2, callbacks=[Interrupt()])
    assert_nothing_is_held(client)


def test_training_opens_no_port(client, table):
    def ports():
        found = psutil.Process().net_connections()
        return {each.laddr for each in found if each.status == psutil.CONN_LISTEN}

    seen = []

    class Look(lb.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            seen.append((ports(), client.run(ports)))

    before = ports(), client.run(ports)
    model = lbd.DaskLeanBoostRegressor(n_estimators=1, callbacks=[Look()])
    model.fit(spread(client, table[0]), spread(client, table[1]))
    assert seen == [before]


def test_the_examples_run(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The first example starts a cluster like the one that is running.
    monkeypatch.setattr("distributed.LocalCluster", lambda **options: client.cluster)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL):
        exec(example, names)
    assert names["client"].status == "closed"


def test_a_killed_worker_is_an_error_and_the_checkpoint_goes_on(client, table, tmp_path):
    frame, score, _ = table
    params = {"max_depth": 3, "subsample": 0.7, "target_statistics": 16}
    with lb.Dataset(frame, score) as data:
        alone = lb.train(params, data, 8)
    victim = max(client.nthreads())
    process = client.run(os.getpid)[victim]
    calls = []

    def metric(predictions, rows):  # on the workers, so the others are left waiting mid-round
        calls.append(None)
        if len(calls) == 6 and os.getpid() == process:
            os.kill(process, signal.SIGKILL)
        return "nothing", 0.0

    data = lbd.DaskDataset(client, spread(client, frame), spread(client, score))
    saving = [lb.callback.TrainingCheckPoint(tmp_path, interval=2)]
    options = {"evals": [(data, "fit")], "custom_metric": metric, "verbose_eval": False}
    began = time.monotonic()
    with pytest.raises(lb.ClusterError, match=victim):
        lbd.train(client, params, data, 8, callbacks=saving, **options)
    assert time.monotonic() - began < 30
    others = [each for each in client.nthreads() if each != victim]
    assert set(client.run(lambda: lb.memory_usage()[:2], workers=others).values()) == {(0, 0)}

    assert max(tmp_path.iterdir()).name == "model_4.lbm"
    data = lbd.DaskDataset(client, spread(client, frame, 2), spread(client, score, 2))
    again = lbd.train(client, params, data, 3, xgb_model=tmp_path / "model_4.lbm")["booster"]
    assert again.get_dump(with_stats=True) == alone.get_dump(with_stats=True)
    with lb.Dataset(frame, score) as data:
        assert raw(again) == raw(lb.train(params, data, 3, xgb_model=tmp_path / "model_4.lbm"))
