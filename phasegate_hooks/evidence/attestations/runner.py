"""Attestations as a source of results, for the checks that cannot run here."""

from typing import TYPE_CHECKING

from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import (
    Absence,
    Artifact,
    Attested,
    CheckRun,
    PhaseEvidence,
    Place,
)
from phasegate_hooks.contract.state import CheckResult, Status, now
from phasegate_hooks.evidence.attestations.archive import Stored
from phasegate_hooks.evidence.attestations.coverage import Coverage
from phasegate_hooks.evidence.attestations.manifests import artifacts_as_check, inputs_by_name
from phasegate_hooks.evidence.attestations.review import under_review
from phasegate_hooks.evidence.placement import Placement
from phasegate_hooks.evidence.runner import Runner
from phasegate_hooks.evidence.store import Store
from phasegate_hooks.rules.plan import Plan, Task

if TYPE_CHECKING:
    from phasegate_hooks.evidence.process import Child

_EXIT_CODES = {Status.PASS: 0, Status.FAIL: 1, Status.SKIP: 2}


class AttestingRunner(Runner):
    """A check that can run here always does, so an attestation never overrides a failure."""

    def __init__(
        self, placement: Placement, root: str, plan: Plan, store: Store, progress: Progress
    ) -> None:
        super().__init__(placement, root, plan, store, progress)
        self._coverage = Coverage(self.contents, plan, store)
        self._policy = self._coverage.policy

    def reused(self, task: Task) -> CheckRun | None:
        check = task.check
        with self._placement.lock:
            if check.uses == "review":
                return self._reviewed(check)
            may_lack_data = check.inputs and not self._policy.runs_anyway
            if may_lack_data and (run := self._unavailable(check)):
                return run
            # Hashed before the cache is asked, so that its answer covers these very bytes.
            draft = self._coverage.draft(check) if self._drafts(check) else None
        run = super().reused(task)
        return run and run._replace(draft=draft and draft.with_results(run.measurements))

    def run(self, task: Task, child: "Child") -> CheckRun:
        if not self._drafts(check := task.check):
            return super().run(task, child)
        with self._placement.lock:
            before = self._coverage.draft(check)
        run = super().run(task, child)
        if not before or not run.passed:
            return run
        with self._placement.lock:
            is_steady = run.is_steady and self._coverage.draft(check) == before
        return run._replace(draft=before.with_results(run.measurements, is_steady=is_steady))

    def completed(self, evidence: PhaseEvidence) -> PhaseEvidence:
        phase = evidence.phase
        if not phase.artifacts:
            return evidence
        check = artifacts_as_check(self._policy.project.root, phase)
        with self._placement.lock:
            if not (missing := self._coverage.missing(check)):
                is_whole = not any(artifact.problem for artifact in evidence.artifacts)
                draft = self._coverage.draft(check) if is_whole and self._policy.drafts else None
                return evidence._replace(draft=draft)
            absence, _ = self._absence(check, missing.why, *self._coverage.cover(check, missing))
        pairs = zip(dict.fromkeys(phase.artifacts), inputs_by_name(check), strict=True)
        paths = {path for path, name in pairs if name in missing.names}
        artifacts = (
            self._absent(found, absence) if found.path in paths and found.problem else found
            for found in evidence.artifacts
        )
        return evidence._replace(artifacts=tuple(artifacts))

    def _absent(self, artifact: Artifact, absence: Absence) -> Artifact:
        problem = absence.objection and Why.UNAVAILABLE(what=artifact.path, absence=absence)
        is_excused = bool(problem) and self._policy.may_pass_over
        return Artifact(artifact.path, problem, None, True, absence, is_excused)

    def _drafts(self, check: Check) -> bool:
        return self._policy.drafts and check.has_inputs and bool(check.phase)

    def _unavailable(self, check: Check) -> CheckRun | None:
        if not (missing := self._coverage.missing(check)) or self.was_made_privately(check):
            return None
        absence, stored = self._absence(check, missing.why, *self._coverage.cover(check, missing))
        if absence.objection or not stored:
            run = self._answer(check, Status.SKIP, Place.NOWHERE, missing.why, "unavailable here")
            return run._replace(absence=absence, is_excused=self._policy.may_pass_over)
        said = f"attested by {stored.person.name} at {stored.attestation.at}"
        run = self._answer(check, Status.PASS, Place.ATTESTATION, missing.why, said)
        return run._replace(absence=absence, measurements=stored.attestation.measurements)

    def _absence(
        self, check: Check, why: Reason, stored: Stored | None, objection: Reason | None
    ) -> tuple[Absence, Stored | None]:
        if not stored:
            return Absence(why, None, Why.NOT_COVERED(why=objection, phase=check.phase)), None
        if not self._policy.stands_in:
            return Absence(why, None, Why.ATTESTED_BUT_NOT_ASKED()), None
        person = stored.person
        return Absence(why, Attested(person.name, stored.attestation.at, person.has_signed)), stored

    def _reviewed(self, check: Check) -> CheckRun:
        found = under_review(self._coverage, check)
        objection = found.objection
        said = "".join(f"approved by {p.name} at {r.at}\n" for r, p in found.tally.approvals)
        status = Status.FAIL if objection else Status.PASS
        run = self._answer(check, status, Place.RECORDS, Why.READS_RECORDS(), said)
        return run._replace(
            objection=objection,
            open_problems=found.open_problems,
            is_excused=bool(objection) and self._policy.may_pass_over,
        )

    def _answer(
        self, check: Check, status: Status, place: Place, why: Reason, said: str
    ) -> CheckRun:
        code = _EXIT_CODES[status]
        result = CheckResult(check.phase, check.prefix, code, status, said, "", 0, now())
        return CheckRun(check, result, self._commands.script(check), place, why)
