"""The rival that repeats an earlier target, and whether a split lies later in time."""

import numpy as np

from phasegate_hooks.contract.ml_keys import SPLITS, is_served_by_folds
from phasegate_hooks.ml import column_hints
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, rows
from phasegate_hooks.ml.scoring import Scoring
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.metrics import Array, Outcomes
from phasegate_hooks.ml.tables.table import Table


def history(job: Job, split: str) -> list[str]:
    """The splits that have this one's rows and all earlier ones."""
    if is_served_by_folds(job.ml, split):
        return ["train"]
    return [
        it
        for it in SPLITS[: SPLITS.index(split) + 1]
        if it != "validation" or job.get("data.validation")
    ]


class Lag:
    """Make it before the model's outcomes, since it leaves out the rows that nothing precedes."""

    def __init__(self, job: Job, report: Report, scoring: Scoring, steps: int) -> None:
        job.need("columns.time")
        self._scoring, splits = scoring, scoring.splits
        self._tables = [splits[name] for name in history(job, scoring.split)]
        times = np.concatenate([_required_times(splits, table) for table in self._tables])
        groups = np.zeros(len(times), np.uint64)
        if splits.role("group"):
            groups = np.concatenate([splits.groups(table) for table in self._tables])
        order = np.lexsort((times, groups))
        times, groups = times[order], groups[order]
        if ((times[1:] == times[:-1]) & (groups[1:] == groups[:-1])).any():
            fix = "If they are several series, name them under columns.group"
            report.note(f"Rows with the same time are taken in the order of their files. {fix}")
        earlier = np.full(len(order), -1)
        earlier[order[steps:]] = np.where(groups[steps:] == groups[:-steps], order[:-steps], -1)
        last = self._tables[-1]
        earlier = earlier[-last.size :]
        self._earlier = earlier if last.folds is None else earlier[last.folds >= 0]
        self._leave_out_first_rows(job, report, steps)

    def outcomes(self) -> Outcomes:
        return self._scoring.of_earlier(self._tables, self._earlier[self._scoring.held_out.rows])

    def _leave_out_first_rows(self, job: Job, report: Report, steps: int) -> None:
        scoring = self._scoring
        if not (count := int((self._earlier < 0).sum())):
            return
        if count == scoring.table.size:
            cause = f"no row of {scoring.table.shown} has {rows(steps)} before it in its series"
            raise Finding(cause, f"lower lag in {job.file}")
        report.note(f"Not compared, with fewer than {rows(steps)} before them: {rows(count)}")
        scoring.narrow(self._earlier[scoring.held_out.rows] >= 0)


def is_split_in_time(job: Job, scoring: Scoring) -> bool:
    """Is a time declared, or does a column of dates run on from train into the scored rows?"""
    if job.get("columns.time"):
        return True
    train, later = scoring.splits["train"], scoring.table
    if train.folds is not None:
        return False
    dates = (name for name in later.names if train.has(name) and column_hints.is_time(later, name))
    return any(_times(train, name).max() <= _times(later, name).min() for name in dates)


def _required_times(splits: Splits, table: Table) -> Array:
    name = splits.roles("time")[0]
    times = _times(table, name)
    if (bad := table.marked(np.isnan(times))).rows:
        cause = f"{table.spelt([name])} is no date or number in {rows(bad.rows)} of {table.shown}"
        raise Finding(cause, "give every row its time, which a lag needs", bad.where)
    return times


def _times(table: Table, name: str) -> Array:
    return table.extract(lambda cells: {"x": cells.quantity(name)}).numbers("x")
