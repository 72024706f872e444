"""A typed table, drawn at random, means the same in every container of both languages."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import leanboost as lb

ROWS = 240
SEEDS = range(4)
WORDS = ["pear", "caf\u00e9", "Apple", "fig tree", "\u6885", "a,b", "TRUE", "7up"]


def draw_table(seed):
    """Each column but `real` has a few distinct values, gaps, and a bearing on the target."""
    rng = np.random.default_rng(seed)
    days = rng.integers(-4000, 30000, 5)
    values = {
        "logical": pa.array([False, True]),
        "whole": pa.array([100_000, *rng.integers(-50, 50, 4)], pa.int32()),
        "decimal": pa.array([1e-4, 0.1 + 0.2, *np.round(rng.normal(size=3) * 100, 2)]),
        "date": pa.array(days.astype("datetime64[D]")),
        "moment": pa.array(days * 86400 + rng.integers(1, 86400, 5), pa.timestamp("s", "UTC")),
        "word": pa.array(rng.choice(WORDS, 5, replace=False)),
    }
    y = rng.normal(size=ROWS)
    columns = {"real": pa.array(y.copy())}
    for name in rng.permutation(list(values)):
        codes = rng.integers(len(values[name]), size=ROWS)
        gaps = rng.random(ROWS) < rng.choice([0, 0.1])
        y += np.where(gaps, 0, 2 * (codes % 2) - 1)
        columns[str(name)] = values[name].take(pa.array(codes, mask=gaps))
    return pa.table(columns), y


def in_pieces(table):
    return [table.slice(begin, 70) for begin in range(0, ROWS, 70)]


def as_categories(frame):
    return frame.astype(dict.fromkeys(frame.columns.drop("real"), "category"))


def plain_containers(table, folder):
    pq.write_table(table, folder / "plain.parquet", row_group_size=100)
    frame = table.to_pandas(date_as_object=False)
    return {
        "arrow": table,
        "chunks": pa.concat_tables(in_pieces(table)),
        "pandas": frame,
        "objects": table.to_pandas().astype(object),
        "nullable": frame.convert_dtypes(),
        "arrow_in_pandas": table.to_pandas(types_mapper=pd.ArrowDtype),
        "polars": pl.from_arrow(table),
        "batches": lb.scan_batches(in_pieces(table)),
        "pandas_batches": lb.scan_batches([each.to_pandas() for each in in_pieces(table)]),
        "parquet": lb.scan_parquet(folder / "plain.parquet"),
    }


def categorical_containers(table):
    names = table.column_names
    coded = pa.table({n: table[n] if n == "real" else table[n].dictionary_encode() for n in names})
    frame = as_categories(table.to_pandas(date_as_object=False))
    return {
        "dictionaries": coded,
        "categoricals": frame,
        "object_categoricals": as_categories(table.to_pandas().astype(object)),
        "categorical_batches": lb.scan_batches(in_pieces(coded)),
    }


@pytest.fixture(scope="module")
def draws(tmp_path_factory):
    """Give each table's folder, with every model and R's predictions, and its containers."""
    draws = []
    for seed in SEEDS:
        folder = tmp_path_factory.mktemp("table")
        table, y = draw_table(seed)
        y.tofile(folder / "y")
        plain, categorical = plain_containers(table, folder), categorical_containers(table)
        for name, container in (plain | categorical).items():
            model = lb.LeanBoostRegressor(n_estimators=6).fit(container, y)
            model.save_model(folder / f"{name}.model")
        draws.append((folder, y, plain, categorical))
    script = Path(__file__).with_name("r_containers.R")
    folders = [folder for folder, *_ in draws]
    subprocess.run(["Rscript", "--vanilla", script, *folders], check=True, timeout=300)
    return draws


@pytest.mark.parametrize("seed", SEEDS)
def test_any_model_predicts_the_same_from_any_container(draws, seed):
    folder, y, plain, categorical = draws[seed]
    for file in sorted(folder.glob("*.model")):
        booster = lb.Booster(model_file=file)
        expected = booster.predict(plain["arrow"])
        assert np.corrcoef(expected, y)[0, 1] > 0.9, file.stem
        from_r = np.fromfile(file.with_suffix(".predicted")).reshape(-1, ROWS)
        results = {name: booster.predict(each) for name, each in (plain | categorical).items()}
        for name, values in (results | dict(enumerate(from_r))).items():
            np.testing.assert_array_equal(values, expected, err_msg=f"{file.stem} on {name}")


@pytest.mark.parametrize("seed", SEEDS)
def test_containers_of_one_kind_train_the_same_trees(draws, seed):
    folder, _, plain, categorical = draws[seed]
    kinds = (
        [*plain, "r_frame", "r_tibble", "r_table", "r_arrow", "r_files"],
        [*categorical, "r_factors", "r_arrow_factors"],
    )
    for names in kinds:
        first, *others = (
            lb.Booster(model_file=folder / f"{name}.model").predict(plain["arrow"])
            for name in names
        )
        for name, values in zip(names[1:], others, strict=True):
            np.testing.assert_array_equal(values, first, err_msg=name)
