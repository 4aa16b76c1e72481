"""Attestations as a source of results, for the checks that cannot run here."""

from typing import TYPE_CHECKING

from phasegate_hooks.attestations import looks
from phasegate_hooks.attestations.archive import Stored
from phasegate_hooks.attestations.coverage import Coverage
from phasegate_hooks.attestations.manifests import artifacts_as_check, inputs_by_name
from phasegate_hooks.attestations.review import under_review
from phasegate_hooks.checkout.placement import Placement
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import (
    Absence,
    Artifact,
    Attested,
    CheckRun,
    PhaseEvidence,
    Source,
)
from phasegate_hooks.contract.state import CheckResult, Status, now
from phasegate_hooks.rules.attestations import wrong_figure
from phasegate_hooks.rules.plan import Plan, Task
from phasegate_hooks.running.runner import Runner

if TYPE_CHECKING:
    from phasegate_hooks.running.child import Child

_EXIT_CODES = {Status.PASS: 0, Status.FAIL: 1, Status.SKIP: 2}
_SINCE_APPROVAL = ", before a change that left the bars, data, model and predictions as they were"


class AttestingRunner(Runner):
    """A check that can run here always does, so an attestation never overrides a failure."""

    def __init__(self, placement: Placement, root: str, plan: Plan, progress: Progress) -> None:
        super().__init__(placement, root, plan, progress)
        self._coverage = Coverage(self.contents, plan)
        self._policy = self._coverage.policy

    def reused(self, task: Task) -> CheckRun | None:
        check = task.check
        with self._placement.lock:
            if check.traits.is_review:
                return self._reviewed(check)
            may_lack_data = check.inputs and not self._policy.runs_anyway
            if may_lack_data and (run := self._unavailable(check)):
                return run
            # Hashed before the cache is asked, so that its answer covers these very bytes.
            draft = self._coverage.draft(check) if self._drafts(check) else None
        run = super().reused(task)
        return run and self._compared(
            run._replace(draft=draft and draft.with_results(run.measurements))
        )

    def run(self, task: Task, child: "Child") -> CheckRun:
        if not self._drafts(check := task.check):
            return self._compared(self._counted(super().run(task, child)))
        with self._placement.lock:
            before = self._coverage.draft(check)
        run = self._counted(super().run(task, child))
        if not before or not run.passed:
            return self._compared(run)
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
            absence, _ = self._absence(check, missing.why, *self._coverage.match(check, missing))
        pairs = zip(dict.fromkeys(phase.artifacts), inputs_by_name(check), strict=True)
        paths = {path for path, name in pairs if name in missing.names}
        artifacts = (
            self._absent(found, absence) if found.path in paths and found.problem else found
            for found in evidence.artifacts
        )
        return evidence._replace(artifacts=tuple(artifacts))

    def _counted(self, run: CheckRun) -> CheckRun:
        """Scoring the attested predictions again is no new look at the test set."""
        test_set, predictions = run.sighting
        with self._placement.lock:
            if test_set and predictions and not self._coverage.match(run.check, None).stored:
                looks.note(self._repo.store, run.check.root, test_set, [predictions])
        return run

    def _compared(self, run: CheckRun) -> CheckRun:
        """With what an attestation that holds says that the same built-in check measured."""
        check = run.check
        if not check.builtin or not run.passed or run.draft or self._policy.runs_anyway:
            return run
        with self._placement.lock:
            if not (stored := self._coverage.match(check, None).stored):
                return run
            wrong = wrong_figure(
                stored.attestation, run.measurements, is_predicted_here=check.predicts
            )
            if wrong and self._policy.fails_wrong_figures:
                result = run.result._replace(status=Status.FAIL, exit_code=1)
                return run._replace(result=result, objection=wrong)
            draft = (
                self._coverage.draft(check, anew=True) if wrong and self._drafts(check) else None
            )
        return run._replace(draft=draft and draft.with_results(run.measurements, run.is_steady))

    def _absent(self, artifact: Artifact, absence: Absence) -> Artifact:
        problem = absence.objection and Why.UNAVAILABLE(what=artifact.path, absence=absence)
        is_excused = bool(problem) and self._policy.may_pass_over
        return Artifact(artifact.path, problem, None, True, absence, is_excused)

    def _drafts(self, check: Check) -> bool:
        return self._policy.drafts and check.has_inputs and bool(check.phase)

    def _unavailable(self, check: Check) -> CheckRun | None:
        if not (missing := self._coverage.missing(check)) or self.was_made_privately(check):
            return None
        absence, stored = self._absence(check, missing.why, *self._coverage.match(check, missing))
        if absence.objection or not stored:
            run = self._answer(check, Status.SKIP, Source.NOWHERE, missing.why, "unavailable here")
            return run._replace(absence=absence, is_excused=self._policy.may_pass_over)
        said = f"attested by {stored.person.name} at {stored.attestation.at}"
        run = self._answer(check, Status.PASS, Source.ATTESTATION, missing.why, said)
        return run._replace(absence=absence, measurements=stored.attestation.measurements)

    def _absence(
        self, check: Check, why: Reason, stored: Stored | None, objection: Reason | None
    ) -> tuple[Absence, Stored | None]:
        if not stored:
            uncovered = Why.NOT_COVERED(why=objection, way_on=self._coverage.way_on(check))
            return Absence(why, None, uncovered), None
        if not self._policy.stands_in:
            return Absence(why, None, Why.ATTESTED_BUT_NOT_ASKED()), None
        person = stored.person
        return Absence(why, Attested(person.name, stored.attestation.at, person.has_signed)), stored

    def _reviewed(self, check: Check) -> CheckRun:
        found = under_review(self._coverage, check)
        objection = found.objection
        said = ""
        for review, person, _ in found.tally.approvals:
            since = _SINCE_APPROVAL if review.evidence != found.evidence else ""
            said += f"approved by {person.name} at {review.at}{since}\n"
        status = Status.FAIL if objection else Status.PASS
        run = self._answer(check, status, Source.RECORDS, Why.READS_RECORDS(), said)
        return run._replace(
            objection=objection,
            open_problems=found.open_problems,
            is_excused=bool(objection) and self._policy.may_pass_over,
        )

    def _answer(
        self, check: Check, status: Status, place: Source, why: Reason, said: str
    ) -> CheckRun:
        code = _EXIT_CODES[status]
        result = CheckResult(check.phase, check.prefix, code, status, said, "", 0, now())
        return CheckRun(check, result, self._commands.script(check), place, why)
