"""No single feature all but gives the target away."""

from collections.abc import Iterator

import numpy as np

from phasegate_hooks.contract.text import counted
from phasegate_hooks.ml import features, labels
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, quoted
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.stats.one_feature import FOLDS, Predictability

_MOST_MEASURED = 50


def check(job: Job, report: Report) -> None:
    splits = Splits(job, "train")
    train, excepted = splits["train"], splits.excepted(job.options["except"])
    names = [name for name in splits.features(train) if name not in excepted]
    if not any(map(train.form, names)):
        cause = f"{train.shown} has no feature to look at"
        raise Finding(cause, f"ignore or except fewer, or remove {job.file}")
    shares = dict.fromkeys(names, 0.0)
    for name, share in _shares(job, splits, names, _predictability(job, splits)):
        shares[name] = max(shares[name], min(share, 1.0))
    ranked = sorted(names, key=shares.__getitem__, reverse=True)
    for name in ranked[:_MOST_MEASURED]:
        report.measure("error_removed", shares[name], split="train", slice=train.names[name][:200])
    for name in ranked:
        if shares[name] > job.options["max"]:
            spelt = quoted(train.names[name])
            report.fail(
                f"{spelt} alone removes {shares[name]:.1%} of a trivial model's error on held-out "
                f"rows of {train.shown}: is it known at prediction time?",
                "if not, keep it from the model and list it under columns.ignore. "
                f"If it is, {job.on_record(f'except: [{spelt}]')}",
            )
    report.summary = f"none of {counted(len(names), 'feature')} gives the target away: "
    report.summary += f"{train.spelt(ranked[:1])} removes the most error, {shares[ranked[0]]:.1%}"


def _predictability(job: Job, splits: Splits) -> Predictability:
    train = splits["train"]
    is_class = labels.is_classification(job, train, splits.target)
    target = (labels.Classes().read if is_class else labels.numbers)(train, splits.target)
    found = Predictability(target, is_class, _folds(splits))
    if not found.error:
        cause = f"every row of {train.shown} has the same target"
        raise Finding(cause, "correct columns.target, or the data")
    return found


def _folds(splits: Splits) -> Array:
    """A group stays in one fold, or else whatever identifies it would seem to be a leak."""
    train = splits["train"]
    if (keys := splits.groups(train)) is not None:
        distinct = np.unique(keys)
        folds = (np.searchsorted(distinct, keys) % FOLDS).astype(np.int8)
    else:
        folds = np.resize(np.arange(FOLDS, dtype=np.int8), train.size)
        np.random.default_rng(0).shuffle(folds)
    if train.size < FOLDS or not folds.any():
        cause = f"{train.shown} has too few {'rows' if keys is None else 'groups'} to hold some out"
        raise Finding(cause, f"give it at least {FOLDS} rows, and two groups if it has any")
    return folds


def _shares(
    job: Job, splits: Splits, names: list[str], predictability: Predictability
) -> Iterator[tuple[str, float]]:
    train = splits["train"]
    ordered = [name for name in names if features.is_ordered(train, name)]
    named = [name for name in names if features.has_text(train, name)]
    stored = features.stored(splits, train, ordered, named)
    for n, name in enumerate(ordered):
        job.show(f"trying {train.names[name]}")
        yield name, predictability.of_numbers(stored.numbers(f"x{n}"))
    for n, name in enumerate(named):
        job.show(f"trying {train.names[name]}")
        yield name, predictability.of_categories(stored.array(f"hash(k{n})"))
        # A note that is only ever written for one class differs in every row.
        if stored.one(f"count(k{n})")[0] < train.size:
            yield name, predictability.of_numbers(stored.numbers(f"(k{n} IS NULL)::INT"))
