"""The bytes that an OutOfMemoryError asks for are enough, and within 1.5 times the least."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import leanboost as lb


def hashed(rng, rows=2000, columns=2**17):
    cells = rng.zipf(1.2, 40 * rows).astype(np.uint64) * np.uint64(2654435761) % np.uint64(columns)
    entries = (rng.random(40 * rows), (np.arange(40 * rows) // 40, cells.astype(np.int32)))
    return scipy.sparse.csr_matrix(entries, shape=(rows, columns))


def ids(rng, rows=20_000, columns=8):
    levels = [f"{level:0100}" for level in range(10_000)]
    codes = rng.integers(0, len(levels), (columns, rows))
    return pd.DataFrame({f"c{i}": pd.Categorical.from_codes(codes[i], levels) for i in range(8)})


TABLES = {
    "csr": hashed,
    "csc": lambda rng: hashed(rng).tocsc(),
    "wide": lambda rng: rng.normal(size=(300, 5000)),
    "flags": lambda rng: rng.integers(0, 2, (20, 50_000), dtype=np.uint8),
    "tall": lambda rng: rng.integers(0, 9, (3_000_000, 1), dtype=np.uint8),
    "ids": ids,
    "small": lambda rng: rng.normal(size=(200, 3)),
}


def needed(work):
    with pytest.raises(lb.OutOfMemoryError) as caught:
        work()
    return caught.value.needed_bytes


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("classes", [2, 7])
def test_a_fit_with_no_room_to_read_its_data(rng, table, classes):
    X = TABLES[table](rng)
    y = np.arange(X.shape[0]) * classes // X.shape[0]
    model = lb.LeanBoostClassifier(n_estimators=1, n_jobs=1)
    least = model.plan(X, y).min_host_bytes
    model.set_params(memory_limit=1000)
    assert least <= needed(lambda: model.fit(X, y)) <= 1.5 * least


@pytest.mark.parametrize("table", TABLES)
def test_a_dataset_with_no_room_to_read_its_data(rng, table):
    X = TABLES[table](rng)
    y = rng.random(X.shape[0])

    def make(limit):
        lb.Dataset(X, y, memory_limit=limit, nthread=1).close()

    told = needed(lambda: make(1000))
    make(told)
    needed(lambda: make(int(told / 1.5)))


@pytest.mark.parametrize("explains", [False, True])
def test_for_predicting_from_batches(X, y, device, explains):
    booster = lb.train({}, lb.Dataset(X, y), 2)

    def predict(limit):
        booster.set_param({"memory_limit": limit})
        return booster.predict(lb.scan_batches([X]), device=device, pred_interactions=explains)

    with pytest.raises(lb.OutOfMemoryError) as caught:
        predict(1000)
    assert len(predict(caught.value.needed_bytes)) == len(X)
