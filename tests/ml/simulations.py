"""How often the statistics err, where the truth is known: python -m tests.ml.simulations [RUNS]"""

import os
import sys
import tempfile
from functools import cache

import numpy as np

from phasegate_hooks.ml.bars import METRICS
from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.bootstrap import Bootstrap
from phasegate_hooks.ml.stats.metrics import Outcomes
from tests.ml.support import check, write


def population(random, metric, groups, size):
    """Groups differ in their labels and in how well the model does on them."""

    def shared():
        return np.repeat(random.normal(size=groups), size)

    level, noise = (shared() + random.normal(size=groups * size) for _ in range(2))
    if METRICS[metric].task == "regression":
        return Outcomes(2 * level, 2 * level + noise)
    score = 1 / (1 + np.exp(0.5 - level - 0.7 * noise))
    return Outcomes((level > 0.5).astype(int), (score > 0.5).astype(int), {1: score}, 2, 1)


@cache
def truth(metric):
    return metrics.value(metric, population(np.random.default_rng(0), metric, 1_000_000, 1))


def coverage(metric, groups, size, runs, knows_groups=True):
    random, rows = np.random.default_rng(1), np.arange(groups * size)
    bootstrap, hits = Bootstrap(rows // size if knows_groups else rows), 0
    for _ in range(runs):
        outcomes = population(random, metric, groups, size)
        replicates = bootstrap.replicates(metric, outcomes, metrics.value(metric, outcomes))
        low, high = bootstrap.interval(replicates)
        hits += low <= truth(metric) <= high
    return hits / runs


def write_sample(random, metric, groups, size):
    """Writes a test split, and gives the keys of ml.yml and the predictions for it."""
    outcomes = population(random, metric, groups, size)
    write("test.csv", {"y": outcomes.truth, "g": np.arange(groups * size) // size})
    ml = {
        "task": METRICS[metric].task,
        "accept": {metric: {METRICS[metric].side: 0.5}},
        "columns": {"group": "g" if size > 1 else None},
    }
    return ml, outcomes


def write_predictions(path, outcomes):
    scores = {"score": outcomes.scores[1]} if outcomes.scores else {}
    return write(path, {"prediction": outcomes.predicted} | scores)


def false_passes(metric, groups, size, runs):
    """beats-baseline, for a model with no gain: it guesses, or errs as much as its rival."""
    random, passes = np.random.default_rng(2), 0
    for _ in range(runs):
        ml, outcomes = write_sample(random, metric, groups, size)
        guesses, others = (population(random, metric, groups, size) for _ in range(2))
        options = {}
        if ml["task"] == "regression":
            guesses, others = (
                Outcomes(None, outcomes.truth + it.predicted - it.truth) for it in (guesses, others)
            )
            options["against"] = write_predictions("rival.csv", others)
        write("train.csv", {"y": others.predicted})
        write_predictions("predictions.csv", guesses)
        passes += check("beats-baseline", options, **ml).is_pass
    return passes / runs


def false_alarms(metric, groups, size, slices, runs):
    """slices, where each group falls into a slice at random."""
    random, alarms = np.random.default_rng(3), 0
    for _ in range(runs):
        ml, outcomes = write_sample(random, metric, groups, size)
        columns = {"y": outcomes.truth, "g": np.arange(groups * size) // size}
        write("test.csv", columns | {"s": random.permutation(groups)[columns["g"]] % slices})
        write_predictions("predictions.csv", outcomes)
        alarms += not check("slices", {"by": ["s"]}, **ml).is_pass
    return alarms / runs


def main(runs=1000):
    print("coverage: 300 rows, 5,000 rows, 40 groups of 10, the same with the groups ignored")
    for metric in ("accuracy", "f1", "roc_auc", "average_precision", "log_loss", "rmse", "r2"):
        shapes = (300, 1, runs), (5000, 1, runs), (40, 10, runs), (40, 10, runs, False)
        print(f"  {metric:18}", *(f"{coverage(metric, *it):6.1%}" for it in shapes), flush=True)
    print("beats-baseline passes with no gain: 300 rows, 40 groups of 10")
    for metric in ("roc_auc", "mcc", "rmse"):
        rates = (false_passes(metric, *it, runs // 2) for it in ((300, 1), (40, 10)))
        print(f"  {metric:18}", *(f"{it:6.1%}" for it in rates), flush=True)
    print("slices fails on 20 slices that are alike: 800 rows, 200 groups of 5")
    for metric in ("recall", "roc_auc", "rmse"):
        rates = (false_alarms(metric, *it, 20, runs // 2) for it in ((800, 1), (200, 5)))
        print(f"  {metric:18}", *(f"{it:6.1%}" for it in rates), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*map(int, sys.argv[1:]))
