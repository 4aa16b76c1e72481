"""A cold hash against sha256sum, in time and memory: python -m tests.benchmark.hashing"""

import os
import sys
import tempfile
from pathlib import Path

from tests.benchmark.__main__ import PEAK
from tests.benchmark.timing import missed, ratio, row
from tests.support import Repo, isolated_environment

MIB = 2**20
RECORD = ["phasegate", "record", "data", "--out", "data", "--assume", "--reason", "benchmark"]
SHA256SUM = ["sh", "-c", "find data -type f -print0 | xargs -0 sha256sum"]


def project(folder, files, size):
    repo = Repo.create(folder)
    repo.write(".dsh-ml-phase/config.yml", "")
    repo.write(".gitignore", "/data\n")
    block = os.urandom(min(size, MIB))
    for n in range(files):
        with repo.write(f"data/{n // 1000}/{n}", b"").open("wb") as stream:
            stream.writelines([block] * (size // len(block)))
    return repo


def forget(repo):
    (repo.path / ".git/phasegate/hashes.sqlite").unlink(missing_ok=True)


def cold(case, repo, limit):
    ratio(case, (repo, RECORD), (repo, SHA256SUM), limit, rounds=3, before=lambda: forget(repo))


def peak_megabytes(repo):
    forget(repo)
    peak = int(repo.run("python", "-c", PEAK, *RECORD).out.split()[-1])
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def main():
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary).resolve()
        environment = isolated_environment(top / "home")
        os.environ.clear()
        os.environ.update(environment)
        small, large = project(top / "small", 1, 10 * MIB), project(top / "large", 1, 1024 * MIB)
        cold("cold hash of 1 GiB / sha256sum", large, 1.3)
        growth = peak_megabytes(large) / peak_megabytes(small)
        row("its peak memory / that for 10 MiB", 0, 0, growth, limit=1.1)
        ratio("the same, remembered / sha256sum", (large, RECORD), (large, SHA256SUM), rounds=3)
        cold(
            "cold hash of 10,000 files of 100 kB / sha256sum",
            project(top / "many", 10_000, 10**5),
            1.3,
        )
    sys.exit(f"missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
