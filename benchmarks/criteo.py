"""Trains straight from Parquet files shaped like Criteo's click logs, under a memory limit.

The files are generated in a temporary folder, which takes 2.3 GB, and are deleted afterwards.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from measure import duration, isolated, megabytes, print_table, watch_memory

import leanboost as lb

FILES = 24
FULL_ROWS = 4_400_000_000
MISSING_SHARES = [0.04, 0.1, 0.25, 0.35, 0.05, 0.1, 0.03, 0.0, 0.0, 0.1, 0.35, 0.02, 0.25]
# How many levels each categorical column draws from.
LEVELS = [
    *(40_000_000, 39_000, 17_000, 7_400, 20_000, 3, 7_100, 1_500, 63, 3_000_000, 400_000),
    *(100_000, 10, 2_200, 12_000, 155, 4, 976, 14, 10_000_000, 250_000, 60_000, 30_000),
    *(13_000, 108, 36),
]
HEX_PAIRS = np.frombuffer("".join(f"{byte:02x}" for byte in range(256)).encode(), np.uint16)


def hashed(ranks: np.ndarray, column: int) -> pa.Array:
    """Spell each rank as eight hexadecimal digits of a hash, which is one to one."""
    hashes = (ranks + np.uint32(7919 * column)) * np.uint32(0x9E3779B1)
    digits = HEX_PAIRS[hashes.view(np.uint8)]
    offsets = np.arange(0, 8 * len(ranks) + 1, 8, dtype=np.int32)
    return pa.StringArray.from_buffers(len(ranks), pa.py_buffer(offsets), pa.py_buffer(digits))


def write_files(folder: Path, rows: int) -> int:
    """Write the files, and count the levels of the largest column."""
    seen = np.zeros(max(LEVELS) + 1, dtype=bool)
    for day in range(FILES):
        rng = np.random.default_rng(day)
        columns, margin = {}, np.full(rows, -3.6, dtype=np.float32)
        for index, share in enumerate(MISSING_SHARES):
            draws = rng.random(rows, dtype=np.float32)
            counts = np.expm1(draws * draws * (3 + index % 7)).astype(np.int32)
            gaps = rng.random(rows, dtype=np.float32) < share
            columns[f"I{index + 1}"] = pa.array(counts, mask=gaps)
            if index < 3:
                margin += np.where(gaps, 0, draws - 0.5)
        for index, levels in enumerate(LEVELS):
            # A level's frequency falls as one over its rank.
            draws = rng.random(rows, dtype=np.float32)
            ranks = np.exp(draws * np.float32(np.log(levels + 1))).astype(np.uint32)
            ranks = np.minimum(ranks, levels)
            if index == 0:
                ranks ^= (ranks > 1 << 20) * rng.integers(0, 64, rows, dtype=np.uint32)
                seen[np.minimum(ranks, levels)] = True
            if index in (0, 8, 13):
                margin += (ranks % 3).astype(np.float32) * 0.6 - 0.6
            columns[f"C{index + 1}"] = hashed(ranks, index)
        clicks = rng.random(rows, dtype=np.float32) < 1 / (1 + np.exp(-margin))
        table = pa.table({"click": clicks.astype(np.int8), **columns})
        small = [f"C{index + 1}" for index, levels in enumerate(LEVELS) if levels < 50_000]
        path = folder / f"day_{day:02}.parquet"
        pq.write_table(table, path, use_dictionary=small, write_statistics=False)
    return int(seen.sum())


def train(folder: Path, limit: str, rounds: int) -> list[list[str]]:
    model = lb.LeanBoostClassifier(n_estimators=rounds, memory_limit=limit)
    with watch_memory("cpu") as growth:
        start, cpu_start = time.perf_counter(), time.process_time()
        with lb.Dataset.from_parquet(
            folder, "click", memory_limit=limit, max_categories=4096
        ) as dataset:
            binned, cpu_binned = time.perf_counter(), time.process_time()
            plan = model.plan(dataset)
            model.fit(dataset, eval_set=[dataset], verbose=False)
        end, cpu_end = time.perf_counter(), time.process_time()
    losses = model.evals_result()["validation_0"]["logloss"]
    return [
        ["memory_limit", limit],
        ["peak of the byte counters", megabytes(lb.memory_usage().peak_host_bytes)],
        ["resident growth", megabytes(growth.host)],
        ["planned for training", megabytes(plan.host_bytes)],
        ["bins", f"{plan.bins} ({megabytes(plan.spill_bytes)} on disk)"],
        ["reading and binning", f"{duration(binned - start)}, CPU {cpu_binned - cpu_start:.0f} s"],
        [f"{rounds} rounds", f"{duration(end - binned)}, CPU {cpu_end - cpu_binned:.0f} s"],
        ["training log loss", f"{losses[0]:.5f} after one round, {losses[-1]:.5f} at the end"],
    ]


def print_full_size() -> None:
    """Bound the full set by a table whose 39 columns all have as many bins as the widest."""
    params = {"objective": "binary:logistic", "max_bin": 4096, "nthread": 16}
    params["memory_limit"] = "1000GB"  # or else the plan keeps to what this machine has free
    lines = []
    for workers in (4, 8, 16, 64):
        shape = {"rows": FULL_ROWS // workers, "columns": len(MISSING_SHARES) + len(LEVELS)}
        cpu = lb.plan(params, **shape)
        on_card = params | {"device": "cuda", "device_memory_limit": "16GB"}
        gpu = lb.plan(on_card, **shape)
        sizes = [cpu.host_bytes, cpu.min_host_bytes, gpu.min_device_bytes]
        cells = [f"{size / 1e9:.1f} GB" for size in sizes]
        lines.append([str(workers), f"{shape['rows']:,}", *cells])
    header = ["workers", "rows each", "host, bins in memory", "host, bins on disk", "GPU, at least"]
    print_table(header, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=24_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory-limit", default="1.5GB")
    parser.add_argument("--plan-only", action="store_true", help="only plan the full set")
    options = parser.parse_args()
    if not options.plan_only:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            levels = isolated(write_files, folder, options.rows // FILES)
            size = sum(path.stat().st_size for path in folder.iterdir())
            facts = [
                ["files", f"{FILES}, {options.rows // FILES * FILES:,} rows, {megabytes(size)}"],
                ["levels of the largest column", f"{levels:,}"],
                *isolated(train, folder, options.memory_limit, options.rounds),
            ]
        print_table(["", "measured"], facts)
        print()
    print(f"Planned, not run: each worker's share of {FULL_ROWS:,} rows")
    print_full_size()


if __name__ == "__main__":
    main()
