"""Timing whole processes, and printing the rows of a benchmark."""

import statistics
import subprocess
import time

PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

HOOK = ["phasegate-hook", "commit"]
WRITE_TREE = ["python", "-c", "import subprocess; subprocess.run(['git', 'write-tree'])"]
missed = []


def medians(*cases, rounds=31, before=lambda: None, code=0):
    """Milliseconds for each (repository, command). They take turns, after one round to warm up."""
    times = [[] for _ in cases]
    for _ in range(rounds + 1):
        for taken, (repo, command) in zip(times, cases, strict=True):
            before()
            started = time.perf_counter()
            done = subprocess.run(
                command, cwd=repo.path, capture_output=True, stdin=subprocess.DEVNULL
            )
            taken.append((time.perf_counter() - started) * 1000)
            assert done.returncode == code, done
    return [statistics.median(taken[1:]) for taken in times]


def row(case, ours, other, figure, unit="x", limit=None):
    verdict = "" if limit is None else f"  (at most {limit}{unit})" + " MISSED" * (figure > limit)
    missed.extend([case] * ("MISSED" in verdict))
    times = f"{ours:7.0f} ms" * bool(ours) + f" against {other:5.0f} ms" * bool(other)
    digits = (3 if figure < 0.1 else 2) if unit == "x" else 0
    print(f"{case:52}{times:28}{figure:8.{digits}f}{unit}{verdict}", flush=True)


def ratio(case, ours, other, limit=None, **options):
    mine, theirs = medians(ours, other, **options)
    row(case, mine, theirs, mine / theirs, limit=limit)
