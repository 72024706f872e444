import itertools
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import leanboost as lb
from leanboost import _core, _parquet

FEATURES = ["a", "n", "site", "user", "when", "big", "flag"]


@pytest.fixture
def table(rng):
    rows = 3000
    site = rng.choice(list("abcdefgh"), rows)
    n = rng.poisson(3, rows)
    y = n + (site < "c") + rng.normal(size=rows)
    return pa.table(
        {
            "a": pa.array(rng.normal(size=rows), pa.float32(), mask=rng.random(rows) < 0.2),
            "n": pa.array(n, mask=rng.random(rows) < 0.1),
            "site": pa.array(site, mask=rng.random(rows) < 0.1),
            "user": [f"u{value}" for value in rng.zipf(1.3, rows)],
            "when": np.datetime64("2024-01-01", "ms") + rng.integers(0, 10**9, rows),
            "big": 2**60 + n,
            "flag": y > 4,
            "y": y,
            "w": rng.integers(0, 3, rows),
        }
    )


def write(table, folder, cuts=(0, 1, 1, 700, None), **options):
    for index, (begin, end) in enumerate(itertools.pairwise(cuts)):
        pq.write_table(table[begin:end], folder / f"part{index}.parquet", **options)
    return folder


def trained(dataset, **params):
    with dataset:
        return lb.train({"max_depth": 4, **params}, dataset, 3).save_raw()


@pytest.mark.parametrize("options", [{"row_group_size": 333}, {"use_dictionary": False}])
def test_files_give_the_model_of_the_table(table, tmp_path, monkeypatch, device, options):
    monkeypatch.setattr(_parquet, "_BATCH_ROWS", 500)
    write(table, tmp_path, **options)
    (tmp_path / "_SUCCESS").touch()
    params = {"device": device, "max_categories": 50}
    expected = trained(lb.Dataset(table.select(FEATURES), table["y"], weight=table["w"]), **params)
    for paths in (tmp_path, f"{tmp_path}/*", sorted(tmp_path.glob("*.parquet"))):
        assert trained(lb.Dataset.from_parquet(paths, "y", weight="w"), **params) == expected

    model = lb.Booster(model_file=expected)
    streamed = model.predict(lb.scan_parquet(tmp_path), pred_contribs=True, device=device)
    assert np.array_equal(streamed, model.predict(table, pred_contribs=True))


@pytest.mark.parametrize(
    "convert", [lambda part: part, pl.from_arrow, lambda part: part.to_pandas(), pa.Table.to_pydict]
)
def test_batches_give_the_model_of_the_table(table, convert):
    columns = ["n", "site", "user"]
    table = table.set_column(1, "n", table["n"].cast("double"))
    sizes = iter([1000, 700, 999, 800, 600, 1000, 900, 850])

    def batches():
        size = next(sizes)
        return (convert(table[begin : begin + size]) for begin in range(0, len(table), size))

    expected = trained(lb.Dataset(table.select(columns), table["y"]))
    assert trained(lb.Dataset.from_batches(batches, "y", columns=columns)) == expected


def test_batches_of_arrays_bring_their_labels(X, y):
    batches = [(X[:100], y[:100]), (X[100:], y[100:])]
    expected = trained(lb.Dataset(X, y))
    assert trained(lb.Dataset.from_batches(batches)) == expected
    model = lb.Booster(model_file=expected)
    assert np.array_equal(model.predict(lb.scan_batches([X[:7], X[7:]])), model.predict(X))


@pytest.mark.parametrize(
    "names", [["no", "yes", "maybe"], [5, -2, 9], [0, 1, 1], [False, True, True]]
)
def test_a_classifier_takes_stored_labels(table, tmp_path, names):
    y = np.array(names)[np.digitize(table["y"], [3, 5])]
    X = table.select(["n", "site"])
    write(X.append_column("y", pa.array(y)), tmp_path)
    with lb.Dataset.from_parquet(tmp_path, "y") as files, lb.Dataset(X, y) as whole:
        model, expected = (lb.LeanBoostClassifier(n_estimators=2).fit(d) for d in (files, whole))
        assert model.get_booster().save_raw() == expected.get_booster().save_raw()
        assert np.array_equal(model.predict(files), expected.predict(X))
    assert np.array_equal(model.predict_proba(lb.scan_parquet(tmp_path)), expected.predict_proba(X))


def test_every_other_target_can_be_stored(table, tmp_path):
    rows = np.arange(len(table))
    more = {"q": np.char.add("q", (rows // 20).astype(str)), "low": rows + 1.0, "high": rows + 9.0}
    for name, values in more.items():
        table = table.append_column(name, pa.array(values))
    write(table, tmp_path)
    for objective, targets in [
        ("rank:pairwise", {"label": "w", "qid": "q", "base_margin": "y"}),
        ("survival:aft", {"label_lower_bound": "low", "label_upper_bound": "high"}),
    ]:
        values = {field: table[name] for field, name in targets.items()}
        files = lb.Dataset.from_parquet(tmp_path, columns=["a", "n"], **targets)
        whole = lb.Dataset(table.select(["a", "n"]), **values)
        assert trained(files, objective=objective) == trained(whole, objective=objective)


def test_the_dataset_serves_every_use(table, tmp_path):
    write(table, tmp_path)
    files = lb.Dataset.from_parquet(tmp_path, ["y", "w"], columns=FEATURES)
    whole = lb.Dataset(table.select(FEATURES), np.column_stack([table["y"], table["w"]]))
    with files, whole:
        assert lb.cv({}, files, 2).equals(lb.cv({}, whole, 2))
        assert trained(files.slice([900, 3, 5, 2000])) == trained(whole.slice([900, 3, 5, 2000]))
        for params in ({"max_bin": 9}, {"linear_tree": True}, {"target_statistics": 20}):
            assert lb.train(params, files, 2).save_raw() == lb.train(params, whole, 2).save_raw()


def test_automatic_settings_are_the_same(table, tmp_path):
    table = table[:300].select(["n", "user", "y"])
    files = lb.Dataset.from_parquet(write(table, tmp_path, cuts=(0, 100, None)), "y")
    with files, lb.Dataset(table.drop_columns("y"), table["y"]) as whole:
        assert lb.train({}, files).save_raw() == lb.train({}, whole).save_raw()


def test_folders_add_columns_and_an_index_is_no_feature(table, tmp_path):
    frame = table.select(["a", "y"]).to_pandas().set_index(np.arange(len(table))[::-1] ** 2)
    for day, part in enumerate([frame[:1000], frame[1000:]]):
        folder = tmp_path / f"day={day}" / f"city=a%20{day}"
        folder.mkdir(parents=True)
        part.to_parquet(folder / "part.parquet")
    day = (np.arange(len(frame)) >= 1000).astype(int)
    X = pd.DataFrame({"a": frame["a"], "day": day, "city": np.array(["a 0", "a 1"])[day]})
    for columns in (None, ["city"]):
        files = lb.Dataset.from_parquet(tmp_path, "y", columns=columns)
        assert trained(files) == trained(lb.Dataset(X[columns or X.columns], frame["y"]))


def test_each_pass_reads_only_what_it_needs(table, tmp_path, monkeypatch):
    passes, pieces = [], _parquet.ParquetReader.pieces
    monkeypatch.setattr(
        _parquet.ParquetReader, "pieces", lambda *args: passes.append(args[1]) or pieces(*args)
    )
    with lb.Dataset.from_parquet(write(table, tmp_path), "y", columns=["n", "site"]) as dataset:
        assert passes == [["y"], ["site"], ["n", "site"], ["n"], ["n", "site"]]
        passes.clear()
        lb.train({"max_depth": 1}, dataset, 1).predict(dataset)
        assert passes == [["n"]]
        stump = lb.train({"gamma": 1e9}, dataset, 1)
        assert np.array_equal(stump.predict(dataset), stump.predict(table))


def test_the_limit_covers_reading(table, tmp_path):
    source = lb.scan_parquet(write(table, tmp_path), columns=FEATURES)
    model = lb.LeanBoostRegressor(n_estimators=2)
    least = model.plan(source, table["y"]).min_host_bytes
    assert least > model.plan(table.select(FEATURES), table["y"]).min_host_bytes
    lb.reset_peak_memory()
    model.set_params(memory_limit=least).fit(source, table["y"])
    assert lb.memory_usage().peak_host_bytes <= least
    with pytest.raises(lb.OutOfMemoryError):
        model.set_params(memory_limit=least - 1).fit(source, table["y"])
    with pytest.raises(lb.OutOfMemoryError):
        model.set_params(memory_limit="50kB").predict(source)


def test_running_out_at_any_point_frees_everything(table, tmp_path):
    path = write(table[:50], tmp_path, cuts=(0, None))
    for successes in itertools.count():
        _core.fail_reservation_after(successes)
        try:
            lb.Dataset.from_parquet(path, "flag", columns=["a"], weight="w").close()
            break
        except lb.OutOfMemoryError:
            assert lb.memory_usage().host_bytes == 0
        finally:
            _core.fail_reservation_after(-1)
    assert successes > 5


@pytest.mark.parametrize("coded", [True, False])
def test_long_text_is_never_decoded_whole(tmp_path, coded):
    table = pa.table({"t": [f"{row % 100:02}" * 2000 for row in range(30_000)], "y": range(30_000)})
    pq.write_table(table, tmp_path / "long.parquet", use_dictionary=coded)
    script = (
        "import sys, pyarrow as pa, leanboost as lb\n"
        "lb.Dataset.from_parquet(sys.argv[1], 'y', memory_limit='60MB')\n"
        "print(pa.default_memory_pool().max_memory(), lb.memory_usage().peak_host_bytes)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    held, counted = map(int, output.split())
    assert 0 < held <= counted < table.nbytes / 3


def test_arrow_holds_no_more_than_is_counted_however_long_the_row_group(tmp_path, rng):
    rows = 2_000_000
    table = pa.table({name: rng.random(rows) for name in "abcd"})
    pq.write_table(table, tmp_path / "one.parquet", row_group_size=rows, use_dictionary=False)
    script = (
        "import sys, pyarrow as pa; from leanboost._parquet import ParquetReader\n"
        "reader = ParquetReader(sys.argv[1], None, [], {})\n"
        "room = reader.read_ahead(list('abcd'))[1]\n"
        "rows = sum(len(piece.rows) for piece in reader.pieces(list('abcd'), room, None))\n"
        "print(rows, pa.default_memory_pool().max_memory(), room)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    read, held, counted = map(int, output.split())
    assert read == rows
    assert 0 < held <= counted < table.nbytes / 2


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop_columns("site"), "part3.parquet' has no column 'site'"),
        (lambda t: t.append_column("new", t["a"]), "part3.parquet' has a column 'new'"),
        (lambda t: t.append_column("a", t["a"]), "part3.parquet' has more than one column 'a'"),
        (
            lambda t: t.set_column(1, "n", t["y"].cast("string")),
            "'n' is string in .*part3.* int64 in .*part0",
        ),
        (lambda t: t.set_column(7, "y", t["a"].cast("double")), "label is missing .* in row 70"),
    ],
)
def test_a_file_that_differs_is_named(table, tmp_path, spoil, message):
    pq.write_table(spoil(table[700:]), write(table, tmp_path) / "part3.parquet")
    with pytest.raises(lb.InvalidArgumentError, match=message):
        lb.Dataset.from_parquet(tmp_path, "y")


def test_files_may_differ_in_order_layout_and_unnamed_columns(table, tmp_path):
    first = {"y": table["y"][:5], "site": pa.nulls(5), "nested": [[1]] * 5}
    pq.write_table(pa.table(first), tmp_path / "a.parquet")
    rest = {"site": table["site"][5:].cast("large_string"), "y": table["y"][5:]}
    pq.write_table(pa.table(rest), tmp_path / "b.parquet")
    whole = pa.table({"site": [None] * 5 + table["site"][5:].to_pylist()})
    files = lb.Dataset.from_parquet(tmp_path, "y", columns=["site"])
    assert trained(files) == trained(lb.Dataset(whole, table["y"]))
    with pytest.raises(lb.InvalidArgumentError, match="'nested' has a type that cannot be"):
        lb.Dataset.from_parquet(tmp_path / "a.parquet", "y")
    with pytest.raises(lb.InvalidArgumentError, match="label has a type that cannot be"):
        lb.Dataset.from_parquet(tmp_path / "a.parquet", "nested")


def test_a_missing_corrupt_or_changed_file_is_named(table, tmp_path):
    for absent in ("none.parquet", "*.parquet"):
        with pytest.raises(lb.FileError, match=f"no file at .*{re.escape(absent)}"):
            lb.scan_parquet(tmp_path / absent)
    path = write(table, tmp_path, write_page_checksum=True) / "part3.parquet"
    sound = path.read_bytes()
    with lb.Dataset.from_parquet(tmp_path, "y") as dataset:
        model = lb.train({}, dataset, 1)
        pq.write_table(table[700:][::-1], path)
        with pytest.raises(lb.InvalidArgumentError, match=r"part3\.parquet' has changed"):
            model.predict(dataset)
        path.unlink()
        with pytest.raises(lb.FileError, match=r"part3\.parquet'.*FileNotFound"):
            model.predict(dataset)
    for corrupt in (sound[:-20], sound[:1000] + bytes(8) + sound[1008:]):
        path.write_bytes(corrupt)
        with pytest.raises(lb.FileError, match=r"cannot read file .*part3\.parquet"):
            lb.Dataset.from_parquet(tmp_path, "y")


@pytest.mark.parametrize("sound_passes", [2, 5])
@pytest.mark.parametrize(
    ("later", "message"),
    [
        (lambda t: [t[::-1]], "column 'n' has other values"),
        (lambda t: [t[1:]], "gave 2999 rows, not its 3000"),
        (lambda t: [t, t[:1]], "batch 1 goes past its 3000 rows"),
    ],
)
def test_batches_that_change_are_refused(table, sound_passes, later, message):
    passes = iter([[table]] * sound_passes)
    with pytest.raises(lb.InvalidArgumentError, match=f"changed between passes: .*{message}"):
        lb.Dataset.from_batches(lambda: next(passes, later(table)), "y", columns=["n", "site"])


def test_the_callers_own_exception_comes_through(table):
    passes = iter(range(10))

    def batches():
        yield table
        if next(passes) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lb.Dataset.from_batches(batches, "y")


def test_bad_arguments_are_refused(table):
    for batches, arguments, message in [
        (iter([table]), {}, "only once"),
        ([], {}, "no batch"),
        ([table, 3], {}, "batch 1 cannot be read"),
        ([table], {"label": "click"}, "batch 0 has no column 'click'"),
        ([table], {"label": np.ones(3000)}, "label must be the name of a column"),
        ([table], {"columns": ["a", "a"]}, "'a' twice"),
        ([table], {"label": "y", "columns": ["y"]}, "no columns"),
        ([table], {"qid": "w", "group": [3000]}, "either qid or group"),
    ]:
        with pytest.raises(lb.InvalidArgumentError, match=message):
            lb.Dataset.from_batches(batches, **arguments)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(lb.scan_batches([table]))


def test_parquet_keeps_an_order_and_far_dates(tmp_path):
    codes = np.arange(60) % 3
    size = pd.Categorical.from_codes(codes, ["s", "m", "l"], ordered=True)
    until = np.array(["2020-01-01", "2021-01-01", "9999-12-31"], "M8[us]")[np.arange(60) // 20]
    frame = pd.DataFrame({"size": size[::-1], "until": until, "y": np.arange(60) // 20 + codes})
    frame.to_parquet(tmp_path / "a", use_deprecated_int96_timestamps=True)
    expected = lb.train({}, lb.Dataset(frame[["size", "until"]], frame.y), 3)
    assert (
        lb.train({}, lb.Dataset.from_parquet(tmp_path / "a", "y"), 3).save_raw()
        == expected.save_raw()
    )
    frame.to_parquet(tmp_path / "a", use_dictionary=False)
    with pytest.raises(lb.InvalidArgumentError, match="does not store its order"):
        lb.scan_parquet(tmp_path / "a")


@pytest.mark.parametrize(
    "values",
    [
        [0.5, 2.0],
        [False, True],
        list(np.array(["2024-01-01", "2024-02-01"], "M8[D]").astype(object)),
        *(
            pd.date_range("2024-01-01 10:30", periods=2, tz=zone).as_unit(unit)
            for zone in (None, "UTC", "America/New_York")
            for unit in ("us", "ns")
        ),
    ],
)
def test_partition_folders_have_their_type(tmp_path, values):
    frame = pd.DataFrame({"y": range(40), "key": np.repeat(values, 20)})
    frame.to_parquet(tmp_path / "rows", partition_cols=["key"])
    expected = lb.train({}, lb.Dataset(frame[["key"]], frame.y), 2)
    model = lb.train({}, lb.Dataset.from_parquet(tmp_path / "rows", "y"), 2)
    assert model.save_raw() == expected.save_raw()


@pytest.mark.linux
def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    for name in ("rows", "links"):
        (tmp_path / name).mkdir()
    pd.DataFrame({"x": range(9)}).to_parquet(tmp_path / "rows" / "a")
    (tmp_path / "links" / "first").symlink_to(tmp_path / "rows")
    assert lb.scan_parquet(tmp_path / "links").num_rows == 9
    (tmp_path / "rows" / "back").symlink_to(tmp_path / "links")
    with pytest.raises(lb.FileError, match="leads back"):
        lb.scan_parquet(tmp_path / "links")
