"""What evaluating a flow finds."""

from enum import StrEnum
from typing import Any, Literal, NamedTuple

from phasegate_hooks.contract.errors import Code
from phasegate_hooks.contract.flow import Phase
from phasegate_hooks.contract.layout import FORMAT_VERSION
from phasegate_hooks.contract.state import CheckResult, Defer, Status

NOT_ON_THIS_MACHINE = (
    "is git-ignored and not on this machine; make or fetch it, or, in a clone "
    "that is not meant to have it, run `git config phasegate.mode validate`"
)


class Place(StrEnum):
    """Where a check's result comes from."""

    WORKING_TREE = "in place"
    CHECKOUT = "in a private checkout"
    CACHE = "cached"


class CheckRun(NamedTuple):
    result: CheckResult
    script: str
    place: Place
    why: str
    """Why it ran, or did not have to."""
    python: str | None = None
    apart: str | None = None
    """Why it ran in the private checkout."""
    absent: tuple[str, ...] = ()
    """Of a check that did not pass, the inputs that are git-ignored and not on this machine."""

    @property
    def passed(self) -> bool:
        return self.result.status is Status.PASS


class Artifact(NamedTuple):
    path: str
    fault: str | None = None
    size: int | None = None
    """None for a folder."""
    ignored: bool = False


class PhaseEvidence(NamedTuple):
    phase: Phase
    runs: tuple[CheckRun, ...] = ()
    artifacts: tuple[Artifact, ...] = ()


class Blocker(NamedTuple):
    stage: str
    kind: Literal["check", "artifact"]
    check: str
    code: Code
    message: str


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

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "declared": self.declared,
            "evidenced": self.evidenced,
            "gap": self.gap,
            "next": self.next,
            "blockers": [blocker._asdict() for blocker in self.blockers],
            "deferred": self.defer is not None,
            "deferReason": self.defer.reason if self.defer else None,
            "checkedAt": self.checked_at,
        }
