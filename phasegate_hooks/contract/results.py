"""What evaluating a flow finds."""

from enum import StrEnum
from typing import Literal, NamedTuple

from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.errors import Code
from phasegate_hooks.contract.flow import Phase
from phasegate_hooks.contract.measurements import Measurement
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.state import CheckResult, Defer, Status


class Place(StrEnum):
    """Where a check's result comes from."""

    WORKING_TREE = "in place"
    CHECKOUT = "in a private checkout"
    RECORDS = "on the records"
    CACHE = "cached"


class CheckRun(NamedTuple):
    check: Check
    result: CheckResult
    script: str
    place: Place
    why: Reason
    """Why it ran, or did not have to."""
    python: str | None = None
    apart: Reason | None = None
    """Why it ran in the private checkout."""
    absent: tuple[str, ...] = ()
    """Of a check that did not pass, the inputs that are git-ignored and not on this machine."""
    has_started: bool = True
    """If not, its stderr is phasegate's, and says why."""
    measurements: tuple[Measurement, ...] = ()

    @property
    def passed(self) -> bool:
        return self.result.status is Status.PASS


class Artifact(NamedTuple):
    path: str
    problem: Reason | None = None
    size: int | None = None
    """None for a folder."""
    ignored: bool = False


class PhaseEvidence(NamedTuple):
    phase: Phase
    runs: tuple[CheckRun, ...] = ()
    artifacts: tuple[Artifact, ...] = ()

    @property
    def passed(self) -> bool:
        has_exit = bool(self.phase.checks or self.phase.artifacts)
        has_artifacts = not any(artifact.problem for artifact in self.artifacts)
        return has_exit and has_artifacts and all(run.passed for run in self.runs)


class Blocker(NamedTuple):
    stage: str
    kind: Literal["check", "artifact"]
    check: str
    code: Code
    reason: Reason


class Evaluation(NamedTuple):
    declared: str | None
    evidenced: str | None
    gap: int
    next: str | None
    blockers: tuple[Blocker, ...]
    defer: Defer | None
    checked_at: str
    evidence: tuple[PhaseEvidence, ...]

    @property
    def runs(self) -> list[CheckRun]:
        return [run for phase in self.evidence for run in phase.runs]

    def run_of(self, blocker: Blocker) -> CheckRun | None:
        runs = self.runs if blocker.kind == "check" else []
        return next((run for run in runs if run.result.check == blocker.check), None)
