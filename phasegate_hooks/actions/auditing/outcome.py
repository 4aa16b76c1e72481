"""What an audit comes to."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from phasegate_hooks.contract.captures import Capture, Remark
from phasegate_hooks.contract.measurements import Measurement
from phasegate_hooks.contract.metrics import Bar, Metric
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.ml.report import Finding

NAME = "audit"
"""Stands where a record's name would."""
WAIVER = "<waiver>"
"""Stands in a check's advice where the gate would offer to accept a finding on record."""
_FOR_BLIND = ("read-labels", "unseen-model")
_WEIGHTS = {"differs": "against", **dict.fromkeys(("unexplained", *_FOR_BLIND), "unknown")}


class Judged(NamedTuple):
    folder: Path
    """Where the paths in `ml` start."""
    ml: dict[str, Any]
    """Without `accept`."""
    metrics: list[Metric]
    bars: list[Bar]
    account: Sequence[Reason]
    capture: Capture | None = None


class Checked(NamedTuple):
    """What one built-in check said."""

    uses: str
    findings: Sequence[Finding]
    notes: Sequence[str]
    summary: str
    measurements: Sequence[Measurement]
    is_decided: bool = True
    """False if it could not look. Its findings then say why."""


class Figure(NamedTuple):
    metric: Metric
    measured: Measurement
    bar: Bar | None
    baseline: float | None
    """That of the best constant prediction."""
    corrected: Measurement | None
    """Less what picking the best candidate gained by luck."""
    blind: float | None
    """With the test labels hidden from the script."""


class Audit(NamedTuple):
    command: Sequence[str]
    account: Sequence[Reason]
    """Which model and which rows were judged."""
    remarks: Sequence[Remark]
    checks: Sequence[Checked]
    figures: Sequence[Figure]
    candidates: Sequence[tuple[str | None, float]]
    """The class and the first figure of each, the judged one first."""
    doubts: Sequence[Reason]
    """What stands between this run and an answer."""
    limits: Sequence[Reason]
    """What an audit of this kind does not look at."""
    is_kept: bool
    """Can --last-run go on from it?"""
    is_gated: bool

    def remarks_that(self, weigh: Literal["against", "unknown", "nothing"]) -> list[str]:
        """A blind run settles the remarks that wait for one."""
        blind = next((check for check in self.checks if check.uses == "blind"), None)
        is_settled = blind is not None and blind.is_decided
        remarks = (one for one in self.remarks if not (is_settled and one.kind in _FOR_BLIND))
        return [one.text for one in remarks if _WEIGHTS.get(one.kind, "nothing") == weigh]

    @property
    def verdict(self) -> Literal["found", "unknown", "clean"]:
        has_findings = any(check.findings and check.is_decided for check in self.checks)
        if has_findings or self.remarks_that("against"):
            return "found"
        is_decided = all(check.is_decided for check in self.checks)
        return (
            "unknown" if self.doubts or self.remarks_that("unknown") or not is_decided else "clean"
        )
