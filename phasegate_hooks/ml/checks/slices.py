"""No slice is worse than the whole by more than `maxDrop` and by more than chance."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phasegate_hooks.basics.text import counted, one_line, shortened
from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml import labels
from phasegate_hooks.ml.bars import bars
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, listed, quoted, rows
from phasegate_hooks.ml.scoring import Scoring
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.chance import FALSE_ALARMS, Shuffler, spread_by_chance
from phasegate_hooks.ml.stats.metrics import Array, Outcomes
from phasegate_hooks.ml.stats.scores import bounded
from phasegate_hooks.ml.stats.yardsticks import Standing, Yardstick

_MOST_SHOWN = 20
_MOST_MEASURED = 500


class Slice(NamedTuple):
    name: str
    column: str
    rows: Array
    """Its entries among the outcomes."""
    distinct: Array
    """Its rows in the split, each once."""
    value: float = math.nan
    standing: Standing = Standing(math.nan, math.nan)


def check(job: Job, report: Report) -> None:
    if not job.options["by"]:
        _without_columns(job, report)
        return
    metric = bars(job)[0].metric
    scoring = Scoring(job, report, Splits(job, "test"), "test", [metric])
    scoring.pool("a slice has few rows in each")
    outcomes = scoring.of_model()
    whole = scoring.value(metric, outcomes)
    yardstick = Yardstick(bounded(metric, outcomes), outcomes)
    judged = _judged(job, report, scoring, metric, yardstick)
    judged.sort(key=lambda it: metric.gain(it.value, whole))
    for it in judged[:_MOST_MEASURED]:
        report.measure(metric.name, it.value, split="test", slice=it.name)
    if explanation := yardstick.explanation():
        report.note(explanation)
    _judge(job, report, scoring, outcomes, yardstick, judged)
    report.summary = (
        f"none of {counted(len(judged), 'slice')} is clearly worse than the whole: {metric.name} "
        f"{figure(whole)}, at worst {figure(judged[0].value)} for {quoted(judged[0].name)}"
    )


def _without_columns(job: Job, report: Report) -> None:
    if not (reason := job.options["nothingToSliceBy"]):
        fix = "list the columns to slice by, as in by: [COLUMN]. The target may be one. "
        fix += f"If none can serve, {job.on_record('nothingToSliceBy: REASON')}"
        raise Finding(f"slices needs by, which {job.file} does not give", fix)
    report.summary = f"no slice was judged, as there is nothing to slice by: {reason}"


def _judge(
    job: Job,
    report: Report,
    scoring: Scoring,
    outcomes: Outcomes,
    yardstick: Yardstick,
    judged: list[Slice],
) -> None:
    metric, tested, level = yardstick.metric, yardstick.tested, FALSE_ALARMS / len(judged)
    # An error has the target's unit, or no upper end, so its drop is a share of the whole's.
    scale = abs(yardstick.whole) if math.isinf(metric.highest) else 1

    def drop(it: Slice) -> float:
        return float(metric.gain(it.standing.reference, it.standing.value))

    worse = [it for it in judged if drop(it) > job.options["maxDrop"] * scale + 1e-12]
    shuffler = Shuffler(tested.name, outcomes, tested.gain)
    for n, it in enumerate(sorted(worse, key=drop, reverse=True)):
        job.show(f"testing slice {n + 1} of {len(worse)}")
        value, reference = it.standing
        found = (
            f"{yardstick.name} is {figure(value)} for {quoted(it.name)} ({rows(len(it.distinct))})"
        )
        is_clear = shuffler.is_beyond_chance(it.rows, level, _whole_groups(scoring, it))
        if is_clear and reference != yardstick.whole:
            # Random slices tell only that it differs from the whole, as the best model's would.
            spread = spread_by_chance(metric.name, outcomes[it.rows], level)
            # The repeats of a row tell little more than one of them does.
            is_clear = drop(it) > spread * math.sqrt(len(it.rows) / len(it.distinct))
        if is_clear:
            fix = "improve the model there"
            if scale:
                fix += (
                    f", or {job.on_record(f'maxDrop: {math.ceil(100 * drop(it) / scale) / 100}')}"
                )
            where = scoring.table.places(it.distinct[:5].tolist(), len(it.distinct))
            others = "all of test" if reference == yardstick.whole else "its column's slices"
            report.fail(f"{found}, against {figure(reference)} for {others}", fix, where)
        elif n < _MOST_SHOWN:
            report.note(f"Within chance: {found}")
        if len(report.findings) == _MOST_SHOWN:
            report.note(f"Only the worst {_MOST_SHOWN} failing slices are shown")
            break


def _judged(
    job: Job, report: Report, scoring: Scoring, metric: Metric, yardstick: Yardstick
) -> list[Slice]:
    fewest, judged = job.options["minRows"], []
    fix = "slice by a column with fewer values, or lower minRows"
    for column in dict.fromkeys(job.options["by"]):
        slices = list(_slices(job, scoring, column))
        # A rare value, such as an e-mail address, must not be named in output that is committed.
        if small := [it.name for it in slices if len(it.distinct) < fewest]:
            report.note(
                f"Not judged, with fewer than {rows(fewest)}: {counted(len(small), 'slice')}"
            )
        valued = [
            it._replace(value=yardstick.value(it.rows))
            for it in slices
            if len(it.distinct) >= fewest
        ]
        if undefined := [it.name for it in valued if math.isnan(it.value)]:
            why = f"{metric.name} is undefined or the slice lacks a class"
            report.note(f"Not judged, as {why}: {listed(undefined, _MOST_SHOWN)}")
            fix = "slice by a column within whose values the target varies"
        valued = [it for it in valued if not math.isnan(it.value)]
        standings = yardstick.standings([it.rows for it in valued])
        judged += [it._replace(standing=its) for it, its in zip(valued, standings, strict=True)]
    if not judged:
        cause = f"no slice of {scoring.table.shown} has {rows(fewest)} and a defined {metric.name}"
        instead = "If none can serve, remove by, and say why under nothingToSliceBy"
        raise Finding(cause, f"in {job.file}, {fix}. {instead}")
    return judged


def _slices(job: Job, scoring: Scoring, column: str) -> Iterator[Slice]:
    table, values = scoring.table, labels.Classes(labels.value_name)
    name = table.column(column, f"by in {job.file}")
    is_target = name == scoring.splits.target
    found = table.extract(lambda cells: {"x": cells.label(name) if is_target else cells.text(name)})
    if (codes := values.encode(found, "x")) is None:
        cause = f"{quoted(column)} has over {labels.MOST_CLASSES:,} values in {table.shown}"
        raise Finding(cause, "slice by a column with fewer values")
    scored = scoring.held_out.rows
    codes = codes[scored]
    ends = np.cumsum(np.bincount(codes + 1))
    members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
    # The last values may occur only in rows that have no prediction.
    for value, entries in zip(["(missing)", *values.codes], members, strict=False):
        if len(entries):
            its_rows = scored[entries]
            distinct = its_rows[np.diff(its_rows, prepend=-1) > 0]
            yield Slice(shortened(one_line(f"{column}={value}"), 200), name, entries, distinct)


def _whole_groups(scoring: Scoring, it: Slice) -> Array | None:
    """The groups, if the slice does not just cut across them. Or else each row with its repeats."""
    scored = scoring.held_out.rows
    repeats = scored if scoring.size < len(scored) else None
    if scoring.splits.role("group") in (None, it.column):
        return repeats
    groups = scoring.groups
    touched = np.bincount(groups)[np.unique(groups[it.rows])].sum()
    return groups if len(it.rows) >= 0.75 * touched else repeats
