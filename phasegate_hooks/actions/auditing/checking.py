"""The gate's own checks, run in this process, with their default options."""

import math
from collections.abc import Iterator, Mapping
from contextlib import chdir
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from phasegate_hooks.actions.auditing.outcome import WAIVER, Checked, Figure, Judged
from phasegate_hooks.contract.blind import Verdict
from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.contract.measurements import CANDIDATES, CORRECTED, Measurement, figure
from phasegate_hooks.contract.metrics import Bar
from phasegate_hooks.contract.ml_keys import has_scores, value_at
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.ml import running
from phasegate_hooks.ml.candidates import Candidates
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report
from phasegate_hooks.ml.scoring import Scoring
from phasegate_hooks.ml.splits import Splits

_HUGE = 1e300
_SUBJECTS = {
    "schema": "the columns",
    "leakage": "rows that are in both train and test",
    "target-leakage": "features that give the answer away",
    "fit-leakage": "what each step was fitted on",
    "baseline": "constant predictions",
    "beats-baseline": "the gain over a constant prediction",
    "metrics": "the figures and their intervals",
    "contamination": "test items in the training data",
    "blind": "the run with hidden labels",
}
_ON_ROWS = ("schema", "leakage", "target-leakage")


class _Job(Job):
    def on_record(self, option: str) -> str:
        return WAIVER


class Checker:
    def __init__(self, judged: Judged, scratch: Path, progress: Progress) -> None:
        self._judged = judged
        self._scratch = scratch
        self._progress = progress
        # The checks take their metrics from the bars, so they get some that always hold.
        easy = (Bar(metric, metric.gain(0, _HUGE)) for metric in judged.metrics)
        accept = {bar.metric.name: {bar.metric.side: bar.limit} for bar in judged.bars or easy}
        self._ml = judged.ml | {"accept": accept}

    def all(self) -> Iterator[Checked]:
        if has_scores(self._ml):
            if value_at(self._ml, "data.train") and value_at(self._ml, "data.test"):
                yield self.run("contamination")
            yield self._metrics()
            return
        yield from map(self.run, _ON_ROWS)
        if self._judged.capture:
            yield self.run("fit-leakage")
        baseline = self.run("baseline")
        # That a constant meets the bars means nothing where nobody set one.
        is_measured = len(baseline.measurements) >= len(self._judged.metrics)
        yield baseline._replace(findings=()) if is_measured and not self._judged.bars else baseline
        yield self.run("beats-baseline")
        yield self._metrics()

    def run(self, uses: str, options: Mapping[str, Any] = {}) -> Checked:
        doing = RunWhy.AUDITING(what=_SUBJECTS[uses])
        with self._progress.working(doing, str), chdir(self._judged.folder):
            report = running.run(self._job(uses, options))
        measured = [Measurement.from_json(found | {"check": uses}) for found in report.measurements]
        return Checked(uses, report.findings, report.notes, report.summary, measured)

    def blind(self, verdict: Verdict) -> Checked:
        return self.run("blind")._replace(is_decided=verdict.outcome != "undecided")

    def figures(self, checks: list[Checked], verdict: Verdict | None) -> Iterator[Figure]:
        """Those of the test rows."""
        found = {
            (check.uses, measured.name): measured
            for check in checks
            for measured in check.measurements
            if measured.split == "test"
        }

        bars = {bar.metric: bar for bar in self._judged.bars}
        for metric in self._judged.metrics:
            if measured := found.get(("metrics", metric.name)):
                baseline = found.get(("baseline", f"baseline_{metric.name}"))
                yield Figure(
                    metric,
                    measured,
                    bars.get(metric),
                    baseline=baseline.value if baseline else None,
                    corrected=found.get(("metrics", CORRECTED + metric.name)),
                    blind=_blind_figure(verdict, measured),
                )

    def candidates(self, checks: list[Checked]) -> list[tuple[str | None, float]]:
        if not any(found.name == CANDIDATES for check in checks for found in check.measurements):
            return []
        job, primary = self._job("metrics", {}), self._judged.metrics[0]
        try:
            with chdir(self._judged.folder):
                scoring = Scoring(job, Report(), Splits(job, "test"), "test", [primary])
                scoring.of_model()
                figures = Candidates(scoring, [primary]).figures(primary)
        except Finding:
            return []  # The checks have said why.
        return [(name, value) for name, value in figures if math.isfinite(value)]

    def _metrics(self) -> Checked:
        checked = self.run("metrics")
        if checked.measurements:
            return checked
        # Too few test rows are a finding, and their figure is still worth showing.
        anyway = self.run("metrics", {"minRows": 1})
        return checked._replace(measurements=anyway.measurements)

    def _job(self, uses: str, options: Mapping[str, Any]) -> Job:
        builtin, own = BUILTINS[uses], Path(mkdtemp(dir=self._scratch))
        told = builtin.with_defaults(options), builtin.used_keys(self._ml)
        return _Job(uses, WAIVER, *told, own, self._scratch)


def _blind_figure(verdict: Verdict | None, measured: Measurement) -> float | None:
    """None where the blind run hid only a part, such as one fold, whose figure is another."""
    if not verdict or measured.name not in verdict.figures:
        return None
    first, blind = verdict.figures[measured.name]
    return blind if figure(first) == figure(measured.value) else None
