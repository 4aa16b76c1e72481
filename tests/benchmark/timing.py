"""Timing whole processes, and printing the rows of a benchmark."""

import math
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
ROW_SECONDS = 6
"""A row begins no further round once its timed rounds have taken this long."""
missed = []


def medians(*cases, rounds=31, before=lambda: None, code=0, seconds=math.inf, warm_up=True):
    """Milliseconds for each (repository, command). They take turns, after one round to warm up."""

    def timed(repo, command):
        before()
        started = time.perf_counter()
        done = subprocess.run(command, cwd=repo.path, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == code, done
        return (time.perf_counter() - started) * 1000

    def one_round():
        return [timed(*case) for case in cases]

    if warm_up:
        one_round()
    return [*map(statistics.median, zip(*repeated(one_round, rounds, seconds), strict=True))]


def repeated(one_round, rounds, seconds=ROW_SECONDS):
    """What each round gives. There is at least one."""
    deadline, results = time.monotonic() + seconds, [one_round()]
    while len(results) < rounds and time.monotonic() < deadline:
        results.append(one_round())
    return results


def row(case, ours, other, figure, unit="x", limit=None):
    verdict = "" if limit is None else f"  (at most {limit}{unit})" + " MISSED" * (figure > limit)
    missed.extend([case] * ("MISSED" in verdict))
    times = f"{ours:7.0f} ms" * bool(ours) + f" against {other:5.0f} ms" * bool(other)
    digits = (3 if figure < 0.1 else 2) if unit == "x" else 0
    print(f"{case:52}{times:28}{figure:8.{digits}f}{unit}{verdict}", flush=True)


def ratio(case, ours, other, limit=None, seconds=ROW_SECONDS, **options):
    mine, theirs = medians(ours, other, seconds=seconds, **options)
    row(case, mine, theirs, mine / theirs, limit=limit)
