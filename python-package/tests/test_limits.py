"""What is read on the way to a fit counts against its limit too."""

import tempfile
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import leanboost as lb
import leanboost.xgboost as xgb
from leanboost import _core


def test_folds_of_text_ids_are_counted_and_keep_no_text(rng):
    rows = 100_000
    ids = np.array([f"user-{number:060}" for number in range(rows)])
    with lb.Dataset(rng.normal(size=(rows, 1)), rng.normal(size=rows)) as data:
        with pytest.raises(lb.OutOfMemoryError, match="Dealing the folds") as caught:
            lb.cv({"memory_limit": lb.memory_usage().host_bytes + 100_000}, data, 1, groups=ids)
        assert caught.value.needed_bytes < ids.nbytes / 3
        lb.reset_peak_memory()
        lb.cv({"memory_limit": "9MB"}, data, 1, groups=ids)
        assert lb.memory_usage().peak_host_bytes <= 9e6


def test_large_parquet_pages_are_counted(rng, tmp_path):
    rows, peaks = 1_000_000, []
    table = pa.table({name: rng.random(rows) for name in "abcy"})
    for page in 1 << 16, 1 << 28:
        layout = {"row_group_size": rows, "data_page_size": page, "max_rows_per_page": rows}
        pq.write_table(table, tmp_path / "rows.parquet", use_dictionary=False, **layout)
        lb.reset_peak_memory()
        lb.Dataset.from_parquet(tmp_path, "y").close()
        peaks.append(lb.memory_usage().peak_host_bytes)
    assert peaks[1] - peaks[0] > table.nbytes / 2


def test_a_data_iters_labels_are_not_held_whole():
    rows, count = 20_000, 200

    class Batches(xgb.DataIter):
        def reset(self):
            self.made = 0

        def next(self, input_data):
            if self.made < count:
                values = np.random.default_rng(self.made).normal(size=rows)
                input_data(data=values[:, None], label=values, weight=abs(values))
            self.made += 1
            return self.made <= count

    tracemalloc.start()
    with xgb.QuantileDMatrix(Batches()) as data:
        pythons_peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert np.array_equal(data.get_label()[:rows], np.random.default_rng(0).normal(size=rows))
    assert pythons_peak < rows * count * 8 / 4


@pytest.mark.linux
def test_the_default_spill_folder_does_not_live_in_memory(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory:
        monkeypatch.setenv("TMPDIR", in_memory)
        assert not _core.spill_folder(b"").startswith(b"/dev/shm")
        assert _core.spill_folder(in_memory.encode()) == in_memory.encode()
