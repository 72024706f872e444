"""Absurd input, full disks and killed processes. Each runs in a child with limits of its own."""

import contextlib
import multiprocessing
import os
import resource
import signal
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import leanboost as lb

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning"
)


def limit(kind, value):
    resource.setrlimit(kind, (value, resource.getrlimit(kind)[1]))


def mapped_and_resident_bytes():
    pages = Path("/proc/self/statm").read_text().split()[:2]
    return [int(count) * resource.getpagesize() for count in pages]


def exit_code_of(work):
    """Run `work` with 300 MB more memory than now, and 5 seconds of processor time."""

    def limited():
        limit(resource.RLIMIT_AS, mapped_and_resident_bytes()[0] + 300_000_000)
        limit(resource.RLIMIT_CPU, 5)
        limit(resource.RLIMIT_CORE, 0)
        work()

    child = multiprocessing.get_context("fork").Process(target=limited)
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode


def resealed(raw):
    header = raw[:12] + struct.pack("<QI", len(raw), zlib.crc32(raw[28:]))
    return header + struct.pack("<I", zlib.crc32(header)) + raw[28:]


def with_word(raw, at, value):
    return resealed(raw[:at] + struct.pack("<I", value) + raw[at + 4 :])


@pytest.fixture
def booster(X, y):
    return lb.LeanBoostRegressor(n_estimators=2, max_depth=2).fit(X, y).get_booster()


def test_no_count_in_a_file_is_believed():
    folder = Path(__file__).parents[2] / "tests/compatibility/v1"

    def work():
        refused = 0
        for name in ("classifier.model", "linear.model"):
            raw = (folder / name).read_bytes()
            for at in range(28, len(raw) - 3):
                try:
                    lb.Booster(model_file=with_word(raw, at, 0xFFFFFFF0))
                except lb.ModelFormatError:
                    refused += 1
        assert refused > 1000

    assert exit_code_of(work) == 0


def test_a_file_that_claims_an_exabyte_is_truncated(booster, tmp_path):
    raw = booster.save_raw()
    header = raw[:12] + struct.pack("<Q", 10**18) + raw[20:24]
    (tmp_path / "model").write_bytes(header + struct.pack("<I", zlib.crc32(header)) + raw[28:])

    def work():
        with pytest.raises(lb.ModelFormatError, match="truncated"):
            lb.Booster(model_file=tmp_path / "model")

    assert exit_code_of(work) == 0


@pytest.mark.parametrize(("node", "child"), [(1, 1), (2, 1), (2, 2)])
def test_a_cyclic_tree_is_refused(booster, node, child):
    raw = booster.save_raw()
    root = raw.index(b"TREE") + 28  # past the length, the count of trees, a weight and a count
    at = root + 30 * node
    assert struct.unpack_from("<I", raw, at) == (2 * node + 1,)

    def work():
        with pytest.raises(lb.ModelFormatError, match="children do not follow"):
            lb.Booster(model_file=with_word(raw, at, child))

    assert exit_code_of(work) == 0


def test_training_goes_on_from_a_history_with_no_scores(X, y):
    with lb.Dataset(X, y) as data:
        options = {"evals": [(data, "own")], "verbose_eval": False}
        raw = lb.train({}, data, 1, **options).save_raw()
        # The file ends with a count of 1, that one score, and a count of no notes.
        at = raw.rindex(b"HIST") + 4
        raw = raw[:at] + struct.pack("<Q", len(raw) - at - 16) + raw[at + 8 : -16] + bytes(8)
        model = lb.Booster(model_file=resealed(raw))
        assert exit_code_of(lambda: lb.train({}, data, 1, xgb_model=model, **options)) == 0


def zeros(*shape):
    return np.broadcast_to(np.float32(0), shape)


@pytest.mark.parametrize(
    ("estimator", "data", "words"),
    [
        (lb.LeanBoostRegressor, lambda: (zeros(2**31, 1), zeros(2**31)), "limit is 2147483647"),
        (lb.LeanBoostClassifier, lambda: (zeros(2**31, 1), zeros(2**31)), "limit is 2147483647"),
        (lb.LeanBoostRegressor, lambda: (zeros(2, 2**24 + 1), zeros(2)), "limit is 16777216"),
        (lb.LeanBoostRegressor, lambda: (sparse.csr_array((2, 2**40)), [0, 1]), "is 16777216"),
        (lb.LeanBoostRegressor, lambda: (zeros(2, 1), zeros(2, 2**14 + 1)), "limit is 16384"),
        (lb.LeanBoostClassifier, lambda: (zeros(10**5, 1), np.arange(10**5) // 5), "16384 classes"),
    ],
    ids=["rows", "rows to classify", "columns", "sparse columns", "targets", "classes"],
)
@pytest.mark.parametrize("rounds", [1, None])
def test_data_past_a_limit_is_refused(estimator, data, words, rounds):
    def work():
        with pytest.raises(lb.InvalidArgumentError, match=words):
            estimator(n_estimators=rounds, n_jobs=1).fit(*data())

    assert exit_code_of(work) == 0


@pytest.mark.parametrize("grow_policy", ["depthwise", "lossguide", "symmetric", "mixed"])
def test_depth_costs_only_what_the_rows_can_use(X, y, grow_policy):
    model = lb.LeanBoostRegressor(n_estimators=3, n_jobs=1, grow_policy=grow_policy)
    assert exit_code_of(lambda: model.set_params(max_depth=2**31 - 1).fit(X, y)) == 0
    with pytest.raises(lb.InvalidArgumentError, match=r"max_depth.*2147483647"):
        model.set_params(max_depth=2**31).fit(X, y)


@pytest.mark.parametrize("killed", [False, True])
def test_a_save_that_stops_half_way_leaves_the_old_file(booster, tmp_path, killed):
    path = tmp_path / "model"
    booster[:1].save_model(path)

    def work():
        # The kernel sends this signal, which kills, at the first byte past the limit.
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
        limit(resource.RLIMIT_FSIZE, len(booster.save_raw()) // 2)
        with pytest.raises(lb.FileError, match="cannot write the model file"):
            booster.save_model(path)

    assert exit_code_of(work) == (-signal.SIGXFSZ if killed else 0)
    assert path.read_bytes() == booster[:1].save_raw()
    assert len(list(tmp_path.iterdir())) == 1 + killed


def files_open_in(folder):
    found = []
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found += [link] * os.readlink(link).startswith(f"{folder}/")
    return found


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_full_spill_disk_is_an_error_that_leaves_nothing(rng, tmp_path, from_the_start):
    X = rng.normal(size=(100_000, 30)).astype(np.float32)

    def batches():
        for part in np.array_split(X, 10):
            if files_open_in(tmp_path):
                limit(resource.RLIMIT_FSIZE, 100_000)
            yield part

    source = lb.scan_batches(batches)
    model = lb.LeanBoostRegressor(n_estimators=1, n_jobs=1, spill_dir=tmp_path)
    model.set_params(memory_limit=model.plan(source, X[:, 0]).min_host_bytes)

    def work():
        if from_the_start:
            limit(resource.RLIMIT_FSIZE, 100_000)
        with pytest.raises(lb.FileError, match=r"cannot spill .* Choose another spill_dir"):
            model.fit(source, X[:, 0])
        assert lb.memory_usage()[:2] == (0, 0)
        assert not files_open_in(tmp_path)
        assert str(tmp_path) not in Path("/proc/self/maps").read_text()
        model.set_params(memory_limit=None).fit(source, X[:, 0])

    assert exit_code_of(work) == 0
    assert not list(tmp_path.iterdir())


def resident_growth(X, classes, cycles):
    def resident_after(count):
        for _ in range(count):
            lb.LeanBoostClassifier(n_estimators=1, n_jobs=1).fit(X, classes).predict(X)
        return mapped_and_resident_bytes()[1]

    before = resident_after(200)
    return resident_after(cycles) - before


def test_cycles_of_fit_predict_and_drop_leave_resident_memory_flat(X, classes):
    cycles = 10_000 if os.environ.get("LEANBOOST_FULL_SIZE") else 2_000
    # In a process of its own, where no other test has left threads or a fragmented heap.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(resident_growth, (X[:20], classes[:20], cycles)) < 100 * cycles
