"""How often the statistics err, where the truth is known: python -m tests.ml.simulations [RUNS]"""

import os
import sys
import tempfile
from functools import cache
from statistics import NormalDist

import numpy as np

from phasegate_hooks.contract.measurements import Measurement
from phasegate_hooks.contract.metrics import METRICS, Metric
from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.bootstrap import Bootstrap
from phasegate_hooks.ml.stats.classification import ClassOutcomes
from phasegate_hooks.ml.stats.regression import NumberOutcomes
from phasegate_hooks.ml.stats.scores import ScoreOutcomes
from phasegate_hooks.ml.stats.selection import Selection, Standings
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


def coverage_of_folds(signal, folds, runs, has_folds=True):
    """Of the accuracy of a linear model on 300 rows of 20 features, one of which has the signal."""

    def sample():
        labels, features = random.integers(2, size=300), random.normal(size=(300, 20))
        features[:, 0] += signal * (2 * labels - 1)
        return features, labels

    random, fold_of = np.random.default_rng(7), np.arange(300) % folds
    bootstrap, intervals, on_new_rows = Bootstrap(np.arange(300), has_folds=has_folds), [], []
    for _ in range(runs):
        (features, labels), (new_features, new_labels) = sample(), sample()
        predicted = np.zeros(300, int)
        for held_out in (fold_of == fold for fold in range(folds)):
            weights = np.linalg.lstsq(features[~held_out], 2 * labels[~held_out] - 1)[0]
            predicted[held_out] = features[held_out] @ weights > 0
            on_new_rows.append(np.mean((new_features @ weights > 0) == new_labels))
        outcomes = ClassOutcomes(labels, predicted, {}, 2, 1)
        value = metrics.value("accuracy", outcomes)
        intervals.append(bootstrap.interval_of(METRICS["accuracy"], outcomes, value))
    true = np.mean(on_new_rows)
    return np.mean([low <= true <= high for low, high in intervals])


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


CHOICES = {
    "200 models on coin flips, 100 rows": ([0.5] * 200, 100, 0),
    "200 equally good seeds, 300 rows": ([0.75] * 200, 300, 0),
    "30 epochs, 1,000 rows": (0.85 - 0.2 * 0.5 ** np.arange(30), 1000, 0.7),
    "3 unlike models, 300 rows": ([0.85, 0.75, 0.65], 300, 0),
}
"""Each candidate's true accuracy, the number of rows, and how alike the candidates' errors are."""


def best_of(qualities, rows, likeness, runs, metric="accuracy", by=None, size=1, knows_groups=True):
    """Of the candidate that does best: its mean true figure, own figure and corrected figure.

    A group has `size` rows, which every candidate gets right or wrong together.
    """

    def candidates(random, rows, qualities):
        labels, shared = np.arange(rows) % 2, random.normal(size=rows)
        for quality in qualities:
            noise = likeness**0.5 * shared + (1 - likeness) ** 0.5 * random.normal(size=rows)
            margin = (NormalDist().inv_cdf(quality) + noise) * (2 * labels - 1)
            outcomes = ClassOutcomes(labels, (margin > 0) * 1, {1: margin}, 2, 1)
            yield outcomes[np.arange(rows * size) // size]

    @cache
    def true(quality):
        if metric == "accuracy":
            return quality
        return metrics.value(metric, *candidates(np.random.default_rng(0), 400_000, [quality]))

    def standings(metric, some):
        return Standings.of(METRICS[metric], [selection.influence(metric, it) for it in some])

    random, found = np.random.default_rng(6), []
    selection = Selection(np.arange(rows * size) // (size if knows_groups else 1))
    for _ in range(runs):
        some = [*candidates(random, rows, qualities)]
        chosen_by = standings(by or metric, some)
        order = np.argsort(-chosen_by.values, kind="stable")
        chosen_by = Standings(*(it[order] for it in chosen_by))
        measured = standings(metric, [some[n] for n in order]) if by else chosen_by
        value = measured.values[0]
        found.append(
            (true(qualities[order[0]]), value, value - selection.luck(chosen_by, measured))
        )
    return np.mean(found, axis=0)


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
    print("coverage with 5 and 10 folds, and the same without widening")
    for signal in (0, 0.25, 1):
        shapes = (5, runs), (10, runs), (5, runs, False), (10, runs, False)
        rates = (coverage_of_folds(signal, *shape) for shape in shapes)
        print(f"  signal {signal:<11}", *(f"{rate:6.1%}" for rate in rates), flush=True)
    print("given scores: coverage, and alarms of maxDrop: interval for an unchanged model")
    for shape in (200, 1, 1), (200, 1, 5), (40, 5, 1), (40, 5, 5):
        label = "{} groups of {}, {} repeats".format(*shape)
        print(f"  {label:28}", *(f"{it:6.1%}" for it in given_scores(*shape, runs)), flush=True)
    print("beats-baseline passes with no gain: 300 rows, 40 groups of 10")
    for metric in ("roc_auc", "mcc", "rmse"):
        rates = (false_passes(metric, *it, runs // 2) for it in ((300, 1), (40, 10)))
        print(f"  {metric:18}", *(f"{it:6.1%}" for it in rates), flush=True)
    print("the best of many: the truth, the script's figure, and the corrected one")
    for label, case in CHOICES.items():
        for metric, by in (
            ("accuracy", None),
            ("f1", None),
            ("roc_auc", None),
            ("roc_auc", "accuracy"),
        ):
            figures = (f"{it:.3f}" for it in best_of(*case, runs // 5, metric, by))
            print(f"  {label:36}{metric + (f' by {by}' if by else ''):20}", *figures, flush=True)
    print("slices fails on 20 slices that are alike: 800 rows, 200 groups of 5")
    for metric in ("recall", "roc_auc", "rmse"):
        rates = (false_alarms(metric, *it, 20, runs // 2) for it in ((800, 1), (200, 5)))
        print(f"  {metric:18}", *(f"{it:6.1%}" for it in rates), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*map(int, sys.argv[1:]))
