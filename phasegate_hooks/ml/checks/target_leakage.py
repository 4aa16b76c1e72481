"""No feature all but gives the target away, and no formula of a few gives it exactly."""

from collections.abc import Iterator

import numpy as np

from phasegate_hooks.basics.text import counted
from phasegate_hooks.ml import column_hints, features, labels, marks
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.leaks import easy_tasks
from phasegate_hooks.ml.leaks.mixing import Mixing
from phasegate_hooks.ml.report import Finding, Report, quoted
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats import formulas
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.stats.one_feature import FOLDS, Predictability
from phasegate_hooks.ml.tables.table import Table
from phasegate_hooks.ml.tasks.task import read_truth

_MOST_MEASURED = 50
_MOST_TERMS = 1000
_FORMULA_CELLS = 10**6
_MIXING = {
    "time": ("the training row with the nearest", "the test rows come last"),
    "group": ("training rows with the same", "each group is on one side"),
}


def check(job: Job, report: Report) -> None:
    splits = Splits(job, "train").unnested()
    train, excepted = splits["train"], splits.excepted(job.options["except"])
    inputs = _inputs(splits)
    names = [name for name in inputs if name not in excepted]
    is_blind = _account_for_unseen(job, report, train)
    if not (has_features := any(map(train.form, names))) and not is_blind:
        cause = f"{train.shown} has no feature to look at"
        raise Finding(cause, f"ignore or except fewer, or remove {job.file}")
    predictability = _predictability(job, report, splits)
    report.summary = "no feature was looked at"
    if has_features:
        _try_features(job, report, splits, predictability, names)
    _refuse_mixing(job, report, splits, predictability)


def _inputs(splits: Splits) -> list[str]:
    """The features, and what the model received of them."""
    train = splits["train"]
    digest = marks.digest(train) if marks.knows_source(train) else None
    names = [*splits.features(train), *marks.columns(train, "made")]
    return [name for name in dict.fromkeys(names) if name != digest]


def _account_for_unseen(job: Job, report: Report, train: Table) -> bool:
    """Whether the table lacks values that the model received."""
    why = train.marks.get("unseen")
    if not why and marks.digest(train) and not marks.columns(train, "made"):
        why = "the table has only a digest of each row"
    if not why:
        return False
    cause = f"what the model received could not be looked at: {why}"
    if not marks.knows_source(train):
        report.note(f"Not shown, since {cause}. Record the run again to capture more")
    elif job.options.get("unseen"):
        report.note(f"Accepted, since {job.options['unseen']}: {cause}")
    else:
        fix = "make sure yourself that no input gives the target away, and "
        report.fail(cause, fix + job.on_record("unseen: REASON"))
    return True


def _try_features(
    job: Job, report: Report, splits: Splits, predictability: Predictability, names: list[str]
) -> None:
    train, terms, problems = splits["train"], _terms(splits), len(report.findings)
    ordered = [it for it in dict.fromkeys([*names, *terms]) if features.is_ordered(train, it)]
    named = [it for it in names if features.has_text(train, it)]
    stored = features.Stored(splits, train, ordered, named)
    shares = dict.fromkeys(names, 0.0)
    if terms:
        _keep_sample_for_formulas(stored, terms)
    for name, share in _shares(job, stored, names, predictability):
        shares[name] = max(shares[name], min(share, 1.0))
    ranked = sorted(names, key=shares.__getitem__, reverse=True)
    for name in ranked[:_MOST_MEASURED]:
        report.measure("error_removed", shares[name], split="train", slice=train.names[name][:200])
    strong = [name for name in ranked if shares[name] > job.options["max"]]
    if strong == names and len(names) == 1 and column_hints.holds_sentences(train, names[0]):
        # Only its repeats predict each other, and `leakage` finds those that cross the split.
        report.summary = f"the only feature is a text, which often repeats in {train.shown}"
        return
    peers = easy_tasks.peers(stored, predictability, shares, job.options["max"])
    for name in strong:
        if name not in peers:
            spelt = quoted(train.names[name])
            report.fail(
                f"{spelt} alone removes {shares[name]:.1%} of a trivial model's error on held-out "
                f"rows of {train.shown}: is it known at prediction time?",
                f"{_advice(splits, name)}. If it is, {job.on_record(f'except: [{spelt}]')}",
            )
    if several := [name for name in ranked if name in peers or name in peers.values()]:
        found = (
            "Several different features are each strong, and none is perfect, as in an easy task"
        )
        report.note(f"{found}: {train.spelt(several)}. Are they all known at prediction time?")
    if terms and len(report.findings) == problems:
        _refuse_formula(job, report, stored, terms, {*terms} - {*names})
    if nested := [name for name in names if column_hints.is_nested(train, name)]:
        report.note(f"Holds lists or maps, whose parts were not tried: {train.spelt(nested)}")
    if names == [marks.digest(train)]:
        return
    report.summary = f"none of {counted(len(names), 'feature')} gives the target away: "
    report.summary += f"{train.spelt(ranked[:1])} removes the most error, {shares[ranked[0]]:.1%}"


def _refuse_mixing(
    job: Job, report: Report, splits: Splits, predictability: Predictability
) -> None:
    train, excepted = splits["train"], splits.excepted(job.options["except"])
    for mixed in Mixing(splits, predictability).above(job.options["max"], excepted):
        spelt = quoted(train.names[mixed.name])
        rows, aim = _MIXING[mixed.role]
        effect = f"just copying the target from {rows} {spelt} "
        effect += f"can remove {mixed.share:.1%} of a trivial model's error"
        fix = f"split by that column, so that {aim}, and name it under columns.{mixed.role}"
        if mixed.is_certain:
            report.fail(
                f"the split mixes the {mixed.role} {spelt}, and {effect}",
                f"{fix}. If new rows will be mixed so too, {job.on_record(f'except: [{spelt}]')}",
            )
        else:
            report.note(f"If the split mixes this {mixed.role}, {effect}. Then {fix}")


def _advice(splits: Splits, name: str) -> str:
    train = splits["train"]
    if name in marks.columns(train, "made"):
        return "if not, keep it from the model, and record the run again"
    if name != splits.role("group") and (
        column_hints.is_group(train, name) or column_hints.is_time(train, name)
    ):
        # Ignoring it would hide the leak, since the other features tell its rows apart too.
        return "if rows that share it belong together, split by it and name it under columns.group"
    return "if not, keep it from the model and list it under columns.ignore"


def _terms(splits: Splits) -> list[str]:
    """The features that a formula could have, and then the target. None if there can be none."""
    train = splits["train"]
    names = [name for name in _inputs(splits) if features.is_ordered(train, name)]
    return (
        [*names, splits.target] if names[1:] and features.is_ordered(train, splits.target) else []
    )


def _keep_sample_for_formulas(stored: features.Stored, terms: list[str]) -> None:
    *names, target = terms
    names, size = names[:_MOST_TERMS], stored.table.size
    step = 1 + size * len(names) // _FORMULA_CELLS
    rows = np.flatnonzero(np.random.default_rng(0).integers(step, size=size) == 0)
    stored.keep_sample([*names, target], rows)


def _refuse_formula(
    job: Job, report: Report, stored: features.Stored, terms: list[str], excepted: set[str]
) -> None:
    train, (*names, target_name) = stored.table, terms
    if names[_MOST_TERMS:]:
        report.note(f"Formulas were sought among the first {_MOST_TERMS:,} features with numbers")
        names = names[:_MOST_TERMS]
    job.show("looking for a formula")
    *columns, target = map(stored.sample, (*names, target_name))
    known = [n for n, name in enumerate(names) if name in excepted]
    if found := formulas.find(np.array(columns).T, target, known):
        terms = [names[n] for n in found[0]]
        option = f"except: [{', '.join(quoted(train.names[name]) for name in terms)}]"
        report.fail(
            f"{found[1]} of {train.spelt(terms)} gives the target exactly in {train.shown}: "
            "are they all known at prediction time?",
            "keep those that are not from the model, and list them under columns.ignore. "
            f"If all are, {job.on_record(option)}",
        )


def _predictability(job: Job, report: Report, splits: Splits) -> Predictability:
    train = splits["train"]
    truth = read_truth(labels.task_of(job, train, splits.target), job, report, train, splits.target)
    found = Predictability(truth.values, truth.is_class, _folds(splits))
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
    job: Job, stored: features.Stored, names: list[str], predictability: Predictability
) -> Iterator[tuple[str, float]]:
    train, extract = stored.table, stored.extract
    yield from _of_made(stored, names, predictability)
    for name in names:
        job.show(f"trying {train.names[name]}")
        if name in stored.ordered:
            yield name, predictability.of_numbers(stored.numbers(name))
        if key := stored.named.get(name):
            yield name, predictability.of_categories(extract.array(f"hash({key})"))
            # A note that is only ever written for one class differs in every row.
            if extract.one(f"count({key})")[0] < train.size:
                yield name, predictability.of_numbers(extract.numbers(f"({key} IS NULL)::INT"))


def _of_made(
    stored: features.Stored, names: list[str], predictability: Predictability
) -> Iterator[tuple[str, float]]:
    """With folds, these have values only in the rows that one model learnt from."""
    made = [name for name in marks.columns(stored.table, "made") if name in stored.ordered]
    if not made:
        return
    has_any = stored.extract.mask(" OR ".join(f"{stored.ordered[name]} NOTNULL" for name in made))
    if 0.5 <= has_any.mean() < 1 and (narrowed := predictability.within(has_any)).error:
        for name in {*made} & {*names}:
            yield name, narrowed.of_numbers(stored.numbers(name)[has_any])
