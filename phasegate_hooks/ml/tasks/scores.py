"""Each item already has its scores, from an evaluation tool or from the user's own code."""

from collections.abc import Iterator

import numpy as np

from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.logs import opening as logs
from phasegate_hooks.ml.report import Finding, Report, quoted, rows
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.stats.scores import ScoreOutcomes
from phasegate_hooks.ml.tables.forms import NUMBER
from phasegate_hooks.ml.tables.part import folded
from phasegate_hooks.ml.tables.table import Table
from phasegate_hooks.ml.tasks.task import TrivialModel


class Truth:
    is_class = False

    def __init__(self, job: Job, report: Report, table: Table, target: str) -> None:
        self._job, self._report, self._table = job, report, table
        self.values = np.zeros(table.size)

    def outcomes(self, predictions: Table, order: Array, wanted: list[Metric]) -> ScoreOutcomes:
        """An item may be tried several times, so `order` has the item of each attempt."""
        self._report.note(f"The scores were given by {predictions.shown}, and only averaged here")
        repeats = np.bincount(order, minlength=self._table.size)
        if (missing := self._table.marked(repeats == 0)).rows:
            self._count_as_worst(
                f"{counted(missing.rows, 'item')} of {self._table.shown}",
                missing.where,
                f"no score in {predictions.shown}",
            )
        if repeats.max() > 1:
            self._report.note(f"Up to {repeats.max():,} repeats of each item were averaged first")
        scores, weights, shares = {}, {}, set()
        for metric in wanted:
            counts = _weights(predictions, metric.name)
            values = self._values(predictions, metric.name, counts > 0)
            known = values[~np.isnan(values)]
            # A cost of a few cents is no share, though it lies between 0 and 1.
            is_whole = metric.side == "min" or bool(np.isin(known, (0, 1)).all())
            if is_whole and known.min() >= 0 and known.max() <= 1:
                shares.add(metric.name)
                known = np.array([0.0, 1.0])
            worst = min(known.min(), 0) if metric.side == "min" else known.max()
            totals = np.bincount(order, np.nan_to_num(values, nan=worst) * counts, len(repeats))
            counted_as = np.bincount(order, counts, len(repeats))
            means = np.full(len(repeats), worst, float)
            scores[metric.name] = np.divide(totals, counted_as, out=means, where=counted_as > 0)
            if (counts != 1).any():
                weights[metric.name] = np.where(repeats, counted_as / np.maximum(repeats, 1), 1)
                self._account_for_weights(metric.name, weights[metric.name])
        return ScoreOutcomes(scores, frozenset(shares), weights)

    def trivial_models(self, train: Table, wanted: list[Metric]) -> Iterator[TrivialModel]:
        """No constant can be scored without the scorer."""
        return iter(())

    def check_later(self, split: Table) -> None:
        """There is no target that a later split could get wrong."""

    def _account_for_weights(self, spelt: str, weights: Array) -> None:
        asked = int(np.count_nonzero(weights))
        found = f"{quoted(spelt)} is the mean over the {counted(asked, 'item')} that assert it"
        if self._job.uses == "metrics" and asked < (fewest := self._job.options["minRows"]):
            fix = f"assert it in more, or {self._job.on_record(f'minRows: {asked}')}"
            raise Finding(f"{found}, fewer than minRows ({fewest})", fix)
        is_even = not np.ptp(weights[weights > 0])
        self._report.note(found if is_even else f"{found}, by the weights of their assertions")

    def _values(self, table: Table, spelt: str, is_asked: Array) -> Array:
        """NaN for an attempt that has no score."""
        if not table.has(name := folded(spelt)):
            numbers = (it for it in table.names if table.form(it) & NUMBER)
            known = [it for it in numbers if it not in ("id", "epoch")]
            fix = f"in {ML_FILE}, name one that it has: {table.spelt(known) or 'it has none'}"
            raise Finding(f"{table.shown} has no score {quoted(spelt)}", fix)
        found = table.extract(lambda cells: {"cell": cells.text(name), "x": cells.number(name)})
        if refusal := logs.refusal(table, name):
            raise Finding(f"{quoted(spelt)} of {table.shown} {refusal.what}", refusal.fix)
        if (bad := found.where("cell NOTNULL AND NOT coalesce(abs(x) < 1e150, false)")).rows:
            cause = f"{quoted(spelt)} is not a number in {rows(bad.rows)} of {table.shown}"
            raise Finding(cause, "make its scorer give a number, or true or false", bad.where)
        values = found.numbers("x")
        if (lacking := table.marked(np.isnan(values) & is_asked)).rows == is_asked.sum():
            raise Finding(f"{quoted(spelt)} is empty throughout {table.shown}", "mend its scorer")
        if lacking.rows:
            why = f"no {quoted(spelt)}, as after an error"
            self._count_as_worst(f"{rows(lacking.rows)} of {table.shown}", lacking.where, why)
        return values

    def _count_as_worst(self, which: str, where: str, lack: str) -> None:
        """Leaving them out would raise the mean."""
        cause = f"{which} {'has' if which.startswith('1 ') else 'have'} {lack}"
        if self._job.get("onError") != "worst":
            fix = (
                f"run them again, or count them as the worst score with onError: worst in {ML_FILE}"
            )
            raise Finding(cause, fix, where)
        self._report.note(f"Counted as the worst score: {cause}")


def _weights(attempts: Table, score: str) -> Array:
    if not attempts.has(name := logs.weight_column(score)):
        return np.ones(attempts.size)
    return attempts.extract(lambda cells: {"x": cells.number(name)}).array("coalesce(x, 1)")
