"""No feature's distribution differs between train and test."""

import math
import os
from collections.abc import Iterator

import numpy as np

from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.ml import features, kinds
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, quoted
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats import distances
from phasegate_hooks.ml.stats.distances import Distance
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables.table import Extract, Table

FALSE_ALARMS = 0.01
_MOST_MEASURED = 50
_FEWEST_ROWS = 10

Found = Iterator[tuple[str, Distance]]


def check(job: Job, report: Report) -> None:
    job.need("data.test")
    splits = Splits(job, "train", "test").unnested()
    train, test = splits["train"], splits["test"]
    if names := _features(job, splits):
        found_distances = _distances(job, splits, names)
    else:
        names, found_distances = _of_lengths(job, report, splits)
    limit, largest = job.options["max"], dict.fromkeys(names, 0.0)
    compared = set()
    for name, distance in found_distances:
        largest[name] = max(largest[name], distance.value)
        # So few rows could excuse any difference.
        by_chance = distance.by_chance if min(train.size, test.size) >= _FEWEST_ROWS else 0
        if distance.name == distances.CRAMERS_V and by_chance >= 1:
            continue
        compared.add(name)
        if distance.value <= limit + 1e-12:
            continue
        found = f"{train.spelt([name])} differs between {train.shown} and {test.shown}: "
        found += f"{distance.name} {figure(distance.value)}, above {limit}"
        if distance.value <= by_chance:
            report.note(f"Within chance for so few rows of each value: {found}")
        else:
            ceiling = math.ceil(distance.value * 100) / 100
            option = f"except: [{quoted(train.names[name])}] or max: {ceiling}"
            report.fail(found, f"split again, or {job.on_record(option)}")
    ranked = sorted(names, key=largest.__getitem__, reverse=True)
    for name in ranked[:_MOST_MEASURED]:
        report.measure("drift", largest[name], split="test", slice=train.names[name][:200])
    if unique := [name for name in names if name not in compared]:
        report.note(f"Not compared, since the values hardly repeat: {train.spelt(unique)}")
    if not (ranked := [name for name in ranked if name in compared]):
        report.summary = "no feature could be compared, so drift would not show"
        return
    report.summary = f"none of {counted(len(ranked), 'feature')} has drifted: "
    report.summary += f"at most {figure(largest[ranked[0]])}, for {train.spelt(ranked[:1])}"


def _features(job: Job, splits: Splits) -> list[str]:
    train, test = splits["train"], splits["test"]
    aside = {*splits.untyped(), splits.role("time"), *splits.excepted(job.options["except"])}
    names = [name for name in splits.features(train) if name not in aside]
    if train.files:
        return []
    for name in names:
        test.column(train.names[name], f"a feature of {train.shown}")
        if kinds.are_disjoint(name, train, test):
            raise kinds.mismatch(name, train, test)
    return names


def _of_lengths(job: Job, report: Report, splits: Splits) -> tuple[list[str], Found]:
    """Files and free text have no distribution of their own, but their lengths do."""
    train = splits["train"]
    name = train.content if train.content in splits.features(train) else splits.role("text")
    if not name or name in splits.excepted(job.options["except"]):
        cause = f"{train.shown} has no feature whose distribution can be compared"
        raise Finding(cause, f"except fewer, or remove {job.file}")
    report.note(f"There is no other feature, so {train.spelt([name])} is compared by its length")
    first, second = (_lengths(table, name) for table in splits.tables.values())
    return [name], iter([(name, distances.kolmogorov_smirnov(first, second, FALSE_ALARMS))])


def _lengths(table: Table, name: str) -> Array:
    if table.files:
        return np.sort([os.path.getsize(path) for path in table.files])
    return np.sort(
        table.extract(lambda cells: {"n": f"length({cells.text(name)})"}).array("coalesce(n, 0)")
    )


def _distances(job: Job, splits: Splits, names: list[str]) -> Found:
    tables, level = list(splits.tables.values()), FALSE_ALARMS / len(names)
    ordered = [it for it in names if any(features.is_ordered(table, it) for table in tables)]
    named = [it for it in names if any(features.has_text(table, it) for table in tables)]
    if not ordered and not named:
        raise Finding(f"every feature of {tables[0].shown} is empty", "fill them in")
    stored, other = (features.Stored(splits, table, ordered, named) for table in tables)
    train, test = stored.extract, other.extract
    for name in stored.ordered:
        job.show(f"comparing {train.table.names[name]}")
        yield from (
            (name, it) for it in _of_numbers(stored.numbers(name), other.numbers(name), level)
        )
    for name, key in stored.named.items():
        job.show(f"comparing {train.table.names[name]}")
        # Where numbers and text are mixed, the numbers have been compared, and are one category.
        first, second = (
            f"if({side.ordered[name]} IS NULL, {key}, 0)" if name in ordered else key
            for side in (stored, other)
        )
        yield name, _of_categories(train, test, (first, second), level)


def _of_numbers(train: Array, test: Array, level: float) -> Iterator[Distance]:
    first, second = (values[~np.isnan(values)] for values in (train, test))
    sizes = len(train), len(test)
    yield distances.missing_share((sizes[0] - len(first), sizes[1] - len(second)), sizes, level)
    if len(first) and len(second):
        first.sort()
        second.sort()
        yield distances.kolmogorov_smirnov(first, second, level)


def _of_categories(train: Extract, test: Extract, keys: tuple[str, str], level: float) -> Distance:
    first, second = train.table.size, test.table.size
    chi_squared, categories = train.table.engine.one(f"""
        SELECT sum((a * {second} - b * {first}) ** 2 / (a + b)) / {first * second}, count(*)
        FROM (SELECT sum(1 - side)::DOUBLE AS a, sum(side)::DOUBLE AS b FROM (
            SELECT {keys[0]} AS key, 0 AS side FROM {train.name}
            UNION ALL SELECT {keys[1]}, 1 FROM {test.name}) GROUP BY key)""")
    return distances.cramers_v(chi_squared, categories, first + second, level)
