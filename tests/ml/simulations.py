"""How often the statistics err, where the truth is known: python -m tests.ml.simulations [RUNS]"""

import os
import sys
import tempfile
from functools import cache

import numpy as np

from phasegate_hooks.contract.measurements import Measurement
from phasegate_hooks.contract.metrics import METRICS, Metric
from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.bootstrap import Bootstrap
from phasegate_hooks.ml.stats.classification import ClassOutcomes
from phasegate_hooks.ml.stats.regression import NumberOutcomes
from phasegate_hooks.ml.stats.scores import ScoreOutcomes
from phasegate_hooks.rules.results import _slack
from tests.ml.support import check, write


def population(random, metric, groups, size):
    """Groups differ in their labels and in how well the model does on them."""

    def shared():
        return np.repeat(random.normal(size=groups), size)

    level, noise = (shared() + random.normal(size=groups * size) for _ in range(2))
    if METRICS[metric].task == "regression":
        return NumberOutcomes(2 * level, 2 * level + noise)
    score = 1 / (1 + np.exp(0.5 - level - 0.7 * noise))
    return ClassOutcomes((level > 0.5).astype(int), (score > 0.5).astype(int), {1: score}, 2, 1)


@cache
def truth(metric):
    return metrics.value(metric, population(np.random.default_rng(0), metric, 1_000_000, 1))


def coverage(metric, groups, size, runs, knows_groups=True):
    random, rows = np.random.default_rng(1), np.arange(groups * size)
    bootstrap, hits = Bootstrap(rows // size if knows_groups else rows), 0
    for _ in range(runs):
        outcomes = population(random, metric, groups, size)
        low, high = bootstrap.interval_of(
            METRICS[metric], outcomes, metrics.value(metric, outcomes)
        )
        hits += low <= truth(metric) <= high
    return hits / runs


def coverage_near_an_end(metric, size, right, runs):
    """Each row is predicted rightly with that chance, and half are positive."""

    def sample(size):
        labels = np.arange(size) % 2
        predicted = labels ^ (random.random(size) > right)
        return ClassOutcomes(labels, predicted, {1: (predicted + random.random(size)) / 2}, 2, 1)

    random, bootstrap, hits = np.random.default_rng(4), Bootstrap(np.arange(size)), 0
    true = metrics.value(metric, sample(400_000))
    for outcomes in (sample(size) for _ in range(runs)):
        low, high = bootstrap.interval_of(
            METRICS[metric], outcomes, metrics.value(metric, outcomes)
        )
        hits += low <= true <= high
    return hits / runs


def given_scores(groups, size, repeats, runs):
    """An unchanged model whose answers vary: how often the interval covers, and maxDrop objects.

    Each run draws new items, and then evaluates them twice.
    """

    def chances(groups):
        level = np.repeat(random.normal(size=groups), size) + random.normal(size=groups * size)
        return 1 / (1 + np.exp(-1.5 - level))

    def evaluated(chance):
        outcomes = ScoreOutcomes(
            {"ok": random.binomial(repeats, chance) / repeats}, frozenset(["ok"])
        )
        value = metrics.value("ok", outcomes)
        low, high = bootstrap.interval_of(metric, outcomes, value)
        return Measurement("", "ok", value, low=low, high=high)

    random, bootstrap = np.random.default_rng(5), Bootstrap(np.arange(groups * size) // size)
    metric, true, hits, alarms = Metric("ok", is_given=True), chances(100_000).mean(), 0, 0
    for chance in (chances(groups) for _ in range(runs)):
        first, second = evaluated(chance), evaluated(chance)
        hits += first.low <= true <= first.high
        alarms += first.value - second.value > _slack(first, second, metric, "interval")
    return hits / runs, alarms / runs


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
    scores = {} if isinstance(outcomes, NumberOutcomes) else {"score": outcomes.scores[1]}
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
                NumberOutcomes(None, outcomes.truth + it.predicted - it.truth)
                for it in (guesses, others)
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
    print("coverage: 30 rows at 2%, 80%, 95% and 99% right, and 200 rows at 99%")
    for metric in ("accuracy", "recall", "f1", "f1_macro", "roc_auc"):
        shapes = (30, 0.02), (30, 0.8), (30, 0.95), (30, 0.99), (200, 0.99)
        rates = (coverage_near_an_end(metric, *it, runs) for it in shapes)
        print(f"  {metric:18}", *(f"{it:6.1%}" for it in rates), flush=True)
    print("given scores: coverage, and alarms of maxDrop: interval for an unchanged model")
    for shape in (200, 1, 1), (200, 1, 5), (40, 5, 1), (40, 5, 5):
        label = "{} groups of {}, {} repeats".format(*shape)
        print(f"  {label:28}", *(f"{it:6.1%}" for it in given_scores(*shape, runs)), flush=True)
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
