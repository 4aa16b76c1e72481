"""No slice is worse than the whole by more than `maxDrop` and by more than chance."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.contract.text import counted, one_line, shortened
from phasegate_hooks.ml import labels
from phasegate_hooks.ml.bars import Metric, bars
from phasegate_hooks.ml.evaluation import Evaluation
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, listed, quoted, rows
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.chance import FALSE_ALARMS, Shuffler
from phasegate_hooks.ml.stats.metrics import Array

_MOST_SHOWN = 20
_MOST_MEASURED = 500


class Slice(NamedTuple):
    name: str
    column: str
    rows: Array
    value: float = math.nan


def check(job: Job, report: Report) -> None:
    if not job.options["by"]:
        fix = "list the columns to slice by, as in by: [COLUMN]"
        raise Finding(f"slices needs by, which {job.file} does not give", fix)
    metric = bars(job)[0].metric
    evaluation = Evaluation(job, report, Splits(job, "test"), "test", [metric])
    outcomes = evaluation.of_model()
    whole = evaluation.value(metric, outcomes)
    judged = _judged(job, report, evaluation, metric, outcomes)
    judged.sort(key=lambda it: metric.gain(it.value, whole))
    for it in judged[:_MOST_MEASURED]:
        report.measure(metric.name, it.value, split="test", slice=it.name)

    # An error has the target's unit, or no upper end, so its drop is a share of the whole's.
    scale = whole if math.isinf(metric.highest) else 1
    worse = [
        it for it in judged if metric.gain(whole, it.value) > job.options["maxDrop"] * scale + 1e-12
    ]
    shuffler, level = Shuffler(metric.name, outcomes, metric.gain), FALSE_ALARMS / len(judged)
    for n, it in enumerate(worse):
        job.show(f"testing slice {n + 1} of {len(worse)}")
        found = f"{metric.name} is {figure(it.value)} for {quoted(it.name)} ({rows(len(it.rows))})"
        if shuffler.is_beyond_chance(it.rows, level, _whole_groups(evaluation, it)):
            fix = "improve the model there"
            if scale:
                drop = math.ceil(100 * metric.gain(whole, it.value) / scale) / 100
                fix += f", or {job.on_record(f'maxDrop: {drop}')}"
            where = evaluation.table.places(it.rows[:5].tolist(), len(it.rows))
            report.fail(f"{found}, against {figure(whole)} for all of test", fix, where)
        elif n < _MOST_SHOWN:
            report.note(f"Within chance: {found}")
        if len(report.findings) == _MOST_SHOWN:
            report.note(f"Only the worst {_MOST_SHOWN} failing slices are shown")
            break
    report.summary = (
        f"none of {counted(len(judged), 'slice')} is clearly worse than the whole: {metric.name} "
        f"{figure(whole)}, at worst {figure(judged[0].value)} for {quoted(judged[0].name)}"
    )


def _judged(
    job: Job, report: Report, evaluation: Evaluation, metric: Metric, outcomes: metrics.Outcomes
) -> list[Slice]:
    fewest, judged = job.options["minRows"], []
    fix = "slice by a column with fewer values, or lower minRows"
    for column in dict.fromkeys(job.options["by"]):
        slices = list(_slices(job, evaluation, column))
        if small := [it.name for it in slices if len(it.rows) < fewest]:
            report.note(f"Not judged, with fewer than {rows(fewest)}: {_some(small, slices)}")
        large = (it for it in slices if len(it.rows) >= fewest)
        valued = [it._replace(value=metrics.value(metric.name, outcomes[it.rows])) for it in large]
        if undefined := [it.name for it in valued if math.isnan(it.value)]:
            report.note(
                f"Not judged, as {metric.name} is undefined: {listed(undefined, _MOST_SHOWN)}"
            )
            fix = "slice by a column within whose values the target varies"
        judged += [it for it in valued if not math.isnan(it.value)]
    if not judged:
        cause = (
            f"no slice of {evaluation.table.shown} has {rows(fewest)} and a defined {metric.name}"
        )
        raise Finding(cause, f"in {job.file}, {fix}")
    return judged


def _some(small: list[str], slices: list[Slice]) -> str:
    """The values of a column such as a name are cells, and no categories."""
    is_personal = len(slices) > _MOST_SHOWN and sum(len(it.rows) for it in slices) < 2 * len(slices)
    return f"{len(small):,} slices" if is_personal else listed(small, _MOST_SHOWN)


def _slices(job: Job, evaluation: Evaluation, column: str) -> Iterator[Slice]:
    table, values = evaluation.table, labels.Classes(labels.value_name)
    name = table.column(column, f"by in {job.file}")
    is_target = name == evaluation.splits.target
    found = table.extract(lambda cells: {"x": cells.label(name) if is_target else cells.text(name)})
    if (codes := values.encode(found, "x")) is None:
        cause = f"{quoted(column)} has over {labels.MOST_CLASSES:,} values in {table.shown}"
        raise Finding(cause, "slice by a column with fewer values")
    ends = np.cumsum(np.bincount(codes + 1))
    members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
    for value, its_rows in zip(["(missing)", *values.codes], members, strict=True):
        if len(its_rows):
            yield Slice(shortened(one_line(f"{column}={value}"), 200), name, its_rows)


def _whole_groups(evaluation: Evaluation, it: Slice) -> Array | None:
    """The groups, if the slice is made of them and does not just cut across them."""
    if evaluation.splits.role("group") in (None, it.column):
        return None
    groups = evaluation.groups
    touched = np.bincount(groups)[np.unique(groups[it.rows])].sum()
    return groups if len(it.rows) >= 0.75 * touched else None
