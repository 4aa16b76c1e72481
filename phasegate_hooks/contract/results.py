"""What evaluating a flow finds."""

from enum import StrEnum
from typing import Literal, NamedTuple

from phasegate_hooks.contract.attestation import Attestation
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.errors import Code
from phasegate_hooks.contract.flow import Phase
from phasegate_hooks.contract.measurements import Measurement, Sighting
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.state import CheckResult, Defer, Status

UNUSED_DATA = (Why.DATA_IS_OTHER, Why.DATA_NOT_ATTESTED, Why.DATA_BEHIND, Why.DATA_OF_ANOTHER_RUN)
"""The causes for which data is here, and is not judged."""


class Source(StrEnum):
    """Where a check's result comes from."""

    WORKING_TREE = "in place"
    CHECKOUT = "in a private checkout"
    RECORDS = "on the records"
    CACHE = "cached"
    ATTESTATION = "attested"
    NOWHERE = "unavailable"


class Attested(NamedTuple):
    by: str
    at: str
    is_signed: bool


class Absence(NamedTuple):
    """Why a check or an artifact cannot be judged here, which is no failure."""

    why: Reason
    attested: Attested | None
    """What counts in its place."""
    objection: Reason | None = None
    """Or else why nothing does."""

    @property
    def needs_telling(self) -> bool:
        """There is data here, and it was not used."""
        return self.why.kind in UNUSED_DATA


class Draft(NamedTuple):
    """An attestation that is due."""

    check: Check
    attestation: "Attestation"
    is_renewal: bool
    outdated_pins: tuple[str, ...]
    """The files whose pins disagree with this data, so that it will not hold elsewhere."""
    way_on: Reason
    """The commands that lead to it."""
    is_steady: bool = True
    """If not, the pass cannot be tied to these inputs."""

    @property
    def name(self) -> str:
        return self.check.label

    def with_results(
        self, measurements: tuple[Measurement, ...], is_steady: bool = True
    ) -> "Draft":
        attestation = self.attestation._replace(measurements=measurements)
        return self._replace(attestation=attestation, is_steady=is_steady)


class CheckRun(NamedTuple):
    check: Check
    result: CheckResult
    script: str
    source: Source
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
    is_steady: bool = True
    """Its inputs were the subject's from before it ran until after."""
    absence: Absence | None = None
    is_excused: bool = False
    """It does not pass, and on this occasion that does not block."""
    draft: Draft | None = None
    objection: Reason | None = None
    """Why `review` does not pass."""
    open_problems: tuple[tuple[str, str], ...] = ()
    """What reviewers have rejected, each with who did."""
    aside: str = ""
    """What a launcher or a `predict` command said. It may quote data, and is never stored."""
    sighting: Sighting = Sighting()

    @property
    def passed(self) -> bool:
        return self.result.status is Status.PASS


class Artifact(NamedTuple):
    path: str
    problem: Reason | None = None
    size: int | None = None
    """None for a folder."""
    ignored: bool = False
    absence: Absence | None = None
    is_excused: bool = False


class PhaseEvidence(NamedTuple):
    phase: Phase
    runs: tuple[CheckRun, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    draft: Draft | None = None
    """For its ignored artifacts."""

    @property
    def drafts(self) -> list[Draft]:
        return [*filter(None, (*(run.draft for run in self.runs), self.draft))]

    @property
    def absences(self) -> list[Absence]:
        items: list[CheckRun | Artifact] = [*self.runs, *self.artifacts]
        return [item.absence for item in items if item.absence]

    @property
    def passed(self) -> bool:
        has_exit = bool(self.phase.checks or self.phase.artifacts)
        has_artifacts = all(not it.problem or it.is_excused for it in self.artifacts)
        return has_exit and has_artifacts and all(run.passed or run.is_excused for run in self.runs)


class Blocker(NamedTuple):
    stage: str
    kind: Literal["check", "artifact"]
    check: str
    code: Code
    reason: Reason

    @property
    def is_unavailable(self) -> bool:
        return self.reason.kind is Why.UNAVAILABLE

    @property
    def awaits_review(self) -> bool:
        """Does it only lack an approval, with no rejection standing?"""
        return self.reason.kind in (Why.NEEDS_APPROVAL, Why.NOT_READY_FOR_REVIEW)


class Evaluation(NamedTuple):
    declared: str | None
    evidenced: str | None
    gap: int
    next: str | None
    blockers: tuple[Blocker, ...]
    defer: Defer | None
    checked_at: str
    evidence: tuple[PhaseEvidence, ...]
    problems_ahead: tuple[tuple[str, str], ...] = ()
    """The open problems of the reviews that the evidence did not reach."""

    @property
    def runs(self) -> list[CheckRun]:
        return [run for phase in self.evidence for run in phase.runs]

    @property
    def is_unavailable(self) -> bool:
        """Nothing failed: the evidence ends where the data does."""
        others = [blocker for blocker in self.blockers if not blocker.awaits_review]
        return bool(others) and all(blocker.is_unavailable for blocker in others)

    @property
    def awaits_review(self) -> bool:
        return bool(self.blockers) and all(blocker.awaits_review for blocker in self.blockers)

    @property
    def open_problems(self) -> list[tuple[str, str]]:
        reached = (problem for run in self.runs for problem in run.open_problems)
        return [*dict.fromkeys((*reached, *self.problems_ahead))]

    @property
    def has_failure(self) -> bool:
        return any(not it.is_unavailable and not it.awaits_review for it in self.blockers)

    @property
    def attested(self) -> list[Attested]:
        return [it.attested for phase in self.evidence for it in phase.absences if it.attested]

    def label_of(self, blocker: Blocker) -> str:
        run = self.run_of(blocker)
        return run.check.label if run else blocker.check or blocker.stage

    def run_of(self, blocker: Blocker) -> CheckRun | None:
        runs = self.runs if blocker.kind == "check" else []
        return next((run for run in runs if run.result.check == blocker.check), None)
