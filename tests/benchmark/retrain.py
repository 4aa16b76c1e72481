"""The commit after a retrain, when every table check runs."""

import shutil
import sys

import duckdb

from tests.benchmark.timing import HOOK, PEAK, ratio, row
from tests.support import ML, Repo

TABLE_CHECKS = ["030", "031", "032", "040", "050", "060", "070"]
LOADING = """
import duckdb, numpy, sys
for n, path in enumerate(sys.argv[1:]):
    duckdb.execute(f"CREATE TABLE t{n} AS FROM '{path}'")
"""
FILES = ["data/train.csv", "data/test.csv", "outputs/test_predictions.csv"]


def adopted(folder, rows):
    """Of 22 columns: an id, a target, twelve decimals, four whole numbers and four categories."""

    def drawn(n, size):
        return f"(hash(hash(id) // 2 + {n}) % {size})"

    repo = Repo.create(folder)
    repo.write(".gitignore", "/data\n/outputs\n")
    columns = [
        *(f"{drawn(n, 10**7)} / 10000 AS f{n}" for n in range(12)),
        *(f"{drawn(20 + n, 1000)} AS i{n}" for n in range(4)),
        *(f"'kind ' || {drawn(30 + n, 8)} AS s{n}" for n in range(4)),
        f"({drawn(40, 10)} < 3)::INT AS label",
    ]
    table = f"SELECT id, {', '.join(columns)} FROM range({rows}) AS ids(id)"
    train, test = f"{table} WHERE id % 5 > 0", f"{table} WHERE id % 5 = 0"
    scores = f"SELECT id, 0.3 * label + 0.7 * (hash(id) / 2 ** 64) AS score FROM ({test})"
    duckdb.execute("SET enable_progress_bar = false")
    for path, query in zip(FILES, (train, test, scores), strict=True):
        duckdb.sql(f"COPY ({query}) TO '{repo.write(path)}'")
    repo.cli("adopt", "--accept", "roc_auc>=0.7").ok()
    assert all(path in repo.read(ML) for path in FILES)
    repo.write("work/checks/070-slices.check.yml", "uses: slices\nby: [s0]\n")
    for file in repo.path.glob("work/checks/*"):
        if file.name[:3] not in TABLE_CHECKS:
            file.unlink()
    repo.flow(TABLE_CHECKS)
    repo.configure(attestations=True, checks={})
    repo.commit()
    repo.cli("advance").ok()
    repo.write("unrelated.txt")
    repo.git("add", "unrelated.txt")
    return repo


def retrain(top):
    for rows, limit, rounds in ((10_000, 3, 11), (1_000_000, 4, 3)):
        repo = adopted(top / str(rows), rows)

        def forget(repo=repo):
            shutil.rmtree(repo.path / ".git/phasegate", ignore_errors=True)

        case = f"seven table checks, {rows:,} rows / loading once"
        loading = ["python", "-c", LOADING, *FILES]
        ratio(case, (repo, HOOK), (repo, loading), limit, rounds=rounds, seconds=15, before=forget)
    forget()
    peak = int(repo.run("python", "-c", PEAK, *HOOK).out.split()[-1])
    row("  peak memory", 0, 0, peak / (1e6 if sys.platform == "darwin" else 1e3), " MB", 1000)
