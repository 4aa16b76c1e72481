"""Times the built-in checks. For some rows only: python -m tests.benchmark.builtins PART...

deepchecks gets an environment of its own, unless DEEPCHECKS_PYTHON names the Python of one.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.benchmark.timing import missed, repeated, row
from tests.ml.support import job, write, write_marked

PEERS = Path(__file__).with_name("peers.py")
LEAKED = 120
DEEPCHECKS = (
    "deepchecks==0.19.1 scikit-learn==1.5.2 numpy==1.26.4 pandas==2.2.3 pyarrow==17.0.0 "
    "setuptools==65.5.0"
)
# A child starts out with its parent's peak memory, so a small process stands between.
MEASURED = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
cpu = usage.ru_utime + usage.ru_stime
print(1000 * (time.perf_counter() - started), 1000 * cpu, peak / 1e6, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    out: str
    wall: float
    cpu: float
    megabytes: float


def measured(*command, **variables):
    done = subprocess.run(
        [sys.executable, "-S", "-c", MEASURED, *map(str, command)],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done
    return Run(done.stdout.strip(), *map(float, done.stderr.split()[-3:]))


def ours(uses, options=None, **ml):
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        paths = {"scratch": scratch, "shared": scratch, "progress": f"{scratch}/progress"}
        paths |= {name: f"{scratch}/{name}" for name in ("verdict", "sighting")}
        file = write(f"{scratch}/job", json.dumps(job(uses, options, **ml) | paths))
        command = sys.executable, "-P", "-E", "-m", "phasegate_hooks.ml", uses
        return measured(*command, PHASEGATE_JOB=file, PHASEGATE_MEASUREMENTS="measurements.json")


def peer(*arguments, python=sys.executable):
    quiet = ("DISABLE_LATEST_VERSION_CHECK", "DISABLE_DEEPCHECKS_ANONYMOUS_TELEMETRY")
    return measured(python, "-P", PEERS, *arguments, **dict.fromkeys(quiet, "True"))


def measurement(name):
    return next(
        it for it in json.loads(Path("measurements.json").read_text()) if it["name"] == name
    )


def compare(case, mine, theirs, limit):
    """The medians of two lists of runs, by the clock and by processor time."""
    for title, field, most in ((case, "wall", limit), ("  in processor time", "cpu", None)):
        a, b = (statistics.median(getattr(it, field) for it in runs) for runs in (mine, theirs))
        row(title, a, b, a / b, limit=most)


@cache
def tables(format, scale=1):
    """An id, a target, ten decimals, four whole numbers and four categories."""

    def drawn(n, size):
        return f"(hash(hash(k) // 2 + {n}) % {size})"

    train, test = 1_000_000 * scale, 200_000 * scale
    columns = [
        *(f"{drawn(n, 10**7)} / 10000 AS f{n}" for n in range(10)),
        *(f"{drawn(10 + n, 1000)}::INT AS i{n}" for n in range(4)),
        *(f"'kind ' || {drawn(20 + n, 50)} AS s{n}" for n in range(4)),
        f"({drawn(30, 10)} < 3)::INT AS y",
    ]
    keys = (
        f"SELECT range AS id, if(id >= {train + test - LEAKED}, id - {train}, id) AS k FROM range"
    )
    rows = f"SELECT id, {', '.join(columns)} FROM ({keys}({{}}, {{}}))"
    later = rows.format(train, train + test)
    queries = {
        "train": rows.format(0, train),
        "test": later,
        "predictions": f"SELECT id, 0.3 * y + 0.7 * (hash(id) / 2 ** 64) AS score FROM ({later})",
    }
    paths = {name: f"{name}-{scale}.{format}" for name in queries}
    duckdb.execute("SET enable_progress_bar = false")
    for name, query in queries.items():
        duckdb.sql(f"COPY ({query}) TO '{paths[name]}'")
    return {
        "predictions": {"test": paths.pop("predictions")},
        "data": paths,
        "columns": {"id": "id"},
        "accept": {"roc_auc": {"min": 0.6}},
    }


@cache
def texts(scale=1):
    """10 to 70 words each, by Zipf's law. One test text in ten is an edited training text."""
    random = np.random.default_rng(0)
    words = np.array([f"w{n:x}" for n in range(50_000)], object)
    shares = np.cumsum(1 / np.arange(1, len(words) + 1))

    def drawn(count):
        return words[np.searchsorted(shares, random.random(count) * shares[-1])].tolist()

    def edited(text):
        edits = random.integers(1, 8)
        return " ".join(text.split()[edits:] + drawn(edits))

    train, test = (
        [" ".join(drawn(size)) for size in random.integers(10, 71, count * scale)]
        for count in (100_000, 20_000)
    )
    test[::10] = map(edited, train[::50])
    data = {
        split: write(f"texts-{split}-{scale}.parquet", {"body": it, "y": [0] * len(it)})
        for split, it in {"train": train, "test": test}.items()
    }
    return {"data": data, "columns": {"text": "body"}}


def leakage(ml):
    return ours("leakage", {"allow": {"rows": 1, "near_duplicates": 1}}, **ml)


def joins():
    for format in ("parquet", "csv"):
        ml = tables(format)
        pairs = repeated(lambda ml=ml: (leakage(ml), peer("semi_join", *ml["data"].values())), 5)
        assert measurement("leaked_rows")["value"] == int(pairs[0][1].out) == LEAKED
        compare(f"leakage, {format} / a bare semi-join", *zip(*pairs, strict=True), 3)


def width():
    def cells(columns, rows):
        random = np.random.default_rng(0)
        table = np.column_stack([random.normal(size=(rows, columns)), random.random(rows) < 0.5])
        header = ",".join([*(f"f{n}" for n in range(columns)), "y"])
        parts = dict(zip(("train", "test"), np.split(table, [rows * 4 // 5]), strict=True))
        for split, part in parts.items():
            np.savetxt(f"{split}-{columns}.csv", part, "%.5g", ",", header=header, comments="")
        return {"data": {split: f"{split}-{columns}.csv" for split in parts}}

    wide, tall = cells(3000, 600), cells(30, 60_000)
    pairs = repeated(lambda: (leakage(wide), leakage(tall)), 5)
    compare("leakage, 3,000 columns / the same cells in 30", *zip(*pairs, strict=True), 5)
    pairs = repeated(lambda: (ours("target-leakage", **wide), ours("target-leakage", **tall)), 5)
    compare("target-leakage, 3,000 columns / the same cells in 30", *zip(*pairs, strict=True), 3)


def deepchecks():
    if not (python := os.environ.get("DEEPCHECKS_PYTHON")):
        measured(sys.executable, "-m", "venv", "deepchecks")
        measured(python := "deepchecks/bin/python", "-m", "pip", "install", *DEEPCHECKS.split())
    ml = tables("parquet")
    theirs = peer("deepchecks", *ml["data"].values(), python=python)
    assert int(theirs.out) == LEAKED
    compare("leakage, parquet / deepchecks", [leakage(ml) for _ in range(5)], [theirs], 0.05)


def intervals():
    ml = tables("parquet")
    theirs = peer("scikit_learn", ml["data"]["test"], ml["predictions"]["test"])
    mine = [ours("metrics", **ml) for _ in range(5)]
    compare("metrics / 1,000 resamples with scikit-learn", mine, [theirs], 0.1)
    print("  intervals: [{low:.5f} {high:.5f}] and".format(**measurement("roc_auc")), theirs.out)


def candidates(rows=100_000):
    """Equally good seeds, so that none can be ruled out early. The best one is judged."""
    random = np.random.default_rng(0)
    truth = (random.random(rows) < 0.3).astype(np.int64)
    write("held-out.parquet", {"id": np.arange(rows), "y": truth})
    scores = [(0.3 * truth + 0.7 * random.random(rows)).astype(np.float32) for _ in range(500)]
    scores[0] += np.float32(0.005) * (2 * truth - 1)
    columns = {"id": np.arange(rows), "prediction": (scores[0] > 0.5) * 1}
    columns |= {"score_0": 1.0 - scores[0], "score_1": scores[0]}
    one, others = write_marked("one.parquet", columns), []
    for n, score in enumerate(scores[1:]):
        prediction, its_score = f"candidate_{n}", f"candidate_{n}_score_1"
        columns |= {prediction: (score > 0.5) * 1, its_score: score}
        others.append({"class": "A", "prediction": prediction, "scores": {"1": its_score}})
    duckdb.register("captured", columns)
    marks = json.dumps({"judged": "A", "candidates": others})
    duckdb.execute(f"COPY captured TO 'many.parquet' (KV_METADATA {{phasegate: '{marks}'}})")
    duckdb.unregister("captured")
    for metric in ("accuracy", "roc_auc"):
        ml = {"data": {"test": "held-out.parquet"}, "accept": {metric: {"min": 0.6}}}
        pairs = repeated(
            lambda ml=ml: [
                ours("metrics", predictions={"test": path}, **ml) for path in (one, "many.parquet")
            ],
            3,
        )
        assert measurement("candidates")["value"] == 500
        assert measurement(f"corrected_{metric}")
        few, many = zip(*pairs, strict=True)
        compare(f"metrics, {metric} of 500 candidates / of one", many, few, 3)
        row("  peak memory", 0, 0, max(run.megabytes for run in many), " MB", 1000)


def duplicates():
    ml = texts()
    theirs = peer("datasketch", *ml["data"].values())
    compare("near-duplicates / datasketch", [leakage(ml) for _ in range(3)], [theirs], 1)
    found = measurement("leaked_near_duplicates")["value"]
    assert found == int(peer("every_pair", *ml["data"].values()).out)
    print(f"  found all {found}; datasketch has candidates for {theirs.out} texts")


def memory(scale=1):
    def report(case, run):
        row(f"peak memory at {scale}x: {case}", run.wall, 0, run.megabytes, " MB", 1000)

    ml = tables("parquet", scale)
    report("leakage", leakage(ml))
    for uses in [
        "schema",
        "target-leakage",
        "drift",
        "baseline",
        "beats-baseline",
        "metrics",
        "slices",
    ]:
        report(uses, ours(uses, {"by": ["s0"]}, **ml))
    report("leakage, csv", leakage(tables("csv", scale)))
    report("near-duplicates", leakage(texts(scale)))


def layouts(scale=10):
    """The rows of `tables`, kept in each other way."""
    ml = tables("parquet", scale)
    paths, both = ml["data"], f"read_parquet({[*ml['data'].values()]})"
    split = f"if(id < {1_000_000 * scale}, 'train', 'test')"
    duckdb.sql(f"COPY (SELECT *, {split} AS part, id % 5 AS k FROM {both}) TO 'all.parquet'")
    duckdb.sql("COPY (SELECT id, y FROM 'all.parquet' ORDER BY hash(id)) TO 'labels.parquet'")
    duckdb.sql(
        "COPY (SELECT id, 0.3 * y + 0.7 * random() AS score FROM 'all.parquet') TO 'oof.parquet'"
    )
    for name, path in paths.items():
        duckdb.sql(f"COPY (SELECT id FROM '{path}') TO '{name}.txt' (FORMAT csv, HEADER false)")
        duckdb.sql(f"COPY (SELECT * EXCLUDE y FROM '{path}') TO 'X_{name}.parquet'")
        numbers = duckdb.sql(f"SELECT COLUMNS('^[fi][0-9]|^y') FROM '{path}'").fetchnumpy()
        np.save(f"y_{name}.npy", numbers.pop("y"))
        np.save(f"X_{name}.npy", np.stack([*numbers.values()], axis=1))
        with pa.ipc.new_stream(
            f"{name}.arrow", (file := pq.ParquetFile(path)).schema_arrow
        ) as stream:
            for batch in file.iter_batches(1000):
                stream.write_batch(batch)
    kept = {
        "where": lambda it: {"path": "all.parquet", "where": {"part": it}},
        "ids": lambda it: {"path": "all.parquet", "ids": f"{it}.txt"},
        "labels": lambda it: {"path": f"X_{it}.parquet", "labels": "labels.parquet"},
        "npy": lambda it: {"path": f"X_{it}.npy", "labels": f"y_{it}.npy"},
        "arrow": lambda it: f"{it}.arrow",
    }
    cases = {name: ml | {"data": {it: of(it) for it in paths}} for name, of in kept.items()}
    cases["npy"]["columns"] = {}
    folds = {"train": {"path": "all.parquet", "folds": "k"}}
    cases["folds"] = ml | {"data": folds, "predictions": {"folds": "oof.parquet"}}
    for name, case in cases.items():
        for uses, run in {"leakage": leakage(case), "metrics": ours("metrics", **case)}.items():
            row(f"peak memory at {scale}x: {uses}, {name}", run.wall, 0, run.megabytes, " MB", 1000)


def memory_tenfold():
    memory(10)


_PARTS = (
    joins,
    width,
    deepchecks,
    intervals,
    candidates,
    duplicates,
    memory,
    memory_tenfold,
    layouts,
)
PARTS = {part.__name__: part for part in _PARTS}


def _run(top, *parts):
    tables.cache_clear()
    texts.cache_clear()
    with tempfile.TemporaryDirectory(dir=top) as folder, contextlib.chdir(folder):
        for part in parts:
            part()


def builtins(top):
    _run(top, joins, width, candidates, memory)


def peers(top):
    _run(top, deepchecks, intervals, duplicates)


def tenfold(top):
    _run(top, memory_tenfold, layouts)


if __name__ == "__main__":
    _run(None, *(PARTS[name] for name in sys.argv[1:] or PARTS))
    sys.exit(f"missed: {'; '.join(missed)}" if missed else 0)
