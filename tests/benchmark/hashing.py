"""A cold hash against sha256sum, in time and memory."""

import os
import shutil
import sys

from tests.benchmark.timing import PEAK, ratio, row
from tests.support import Repo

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
    shutil.rmtree(repo.path / ".git/phasegate", ignore_errors=True)


def cold(case, repo):
    cases = (repo, RECORD), (repo, SHA256SUM)
    ratio(case, *cases, 1.3, rounds=3, warm_up=False, before=lambda: forget(repo))


def peak_megabytes(repo):
    forget(repo)
    peak = int(repo.run("python", "-c", PEAK, *RECORD).out.split()[-1])
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def hashing(top):
    small, large = project(top / "10-MiB", 1, 10 * MIB), project(top / "1-GiB", 1, 1024 * MIB)
    cold("cold hash of 1 GiB / sha256sum", large)
    growth = peak_megabytes(large) / peak_megabytes(small)
    row("its peak memory / that for 10 MiB", 0, 0, growth, limit=1.1)
    cases = (large, RECORD), (large, SHA256SUM)
    ratio("the same, remembered / sha256sum", *cases, rounds=1, warm_up=False)
    shutil.rmtree(large.path)
    many = project(top / "many-files", 10_000, 10**5)
    cold("cold hash of 10,000 files of 100 kB / sha256sum", many)
    shutil.rmtree(many.path)
