"""One end of a range: a project, and what is known of each of its checks."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.attestations.archive import Stored
from phasegate_hooks.attestations.coverage import Coverage
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.measurements import Measurement
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.results import Attested, CheckRun, Evaluation
from phasegate_hooks.project.gate import checks_of, coverage_of
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Change


class CheckEvidence(NamedTuple):
    check: Check
    run: CheckRun | None = None
    stored: Stored | None = None
    """Its attestation, if it has one that counts."""
    objection: Reason | None = None
    """Why no attestation holds."""

    @property
    def has_run(self) -> bool:
        return bool(self.run and not self.run.absence)

    @property
    def measurements(self) -> tuple[Measurement, ...]:
        if self.run and self.has_run:
            return self.run.measurements
        return self.stored.attestation.measurements if self.stored else ()

    @property
    def test_set(self) -> str | None:
        if self.run and self.has_run:
            return self.run.sighting.test_set
        return self.stored.attestation.test_set if self.stored else None

    @property
    def attested(self) -> Attested | None:
        """On whose word it stands, if it did not run here."""
        if self.has_run or self.objection or not self.stored:
            return None
        attestation, person = self.stored
        return Attested(person.name, attestation.at, person.has_signed)

    @property
    def has_passed(self) -> bool:
        return self.run.passed if self.run and self.has_run else bool(self.attested)

    @property
    def is_outdated(self) -> bool:
        """Its measurements are of something that has changed since."""
        return bool(not self.has_run and self.stored and self.objection)


class Side(NamedTuple):
    project: Project
    coverage: Coverage | None
    findings: list[CheckEvidence]
    """In the flow's order."""

    @classmethod
    def of(
        cls, workspace: Workspace, project: Project, change: Change, found: Evaluation | None = None
    ) -> "Side":
        is_on = project.settings.attestations
        coverage = coverage_of(workspace, project, change) if is_on else None
        return cls(project, coverage, [*_findings(project, coverage, found)])


def _findings(
    project: Project, coverage: Coverage | None, evaluation: Evaluation | None
) -> Iterator[CheckEvidence]:
    assert project.flow
    runs = {run.result.check: run for run in evaluation.runs} if evaluation else {}
    checks = checks_of(project)
    for check in (checks[prefix] for phase in project.flow.phases for prefix in phase.checks):
        finding = CheckEvidence(check, runs.get(check.prefix))
        if coverage and check in coverage.attestable:
            stored = coverage.archive.attestation(check)
            finding = finding._replace(stored=stored if isinstance(stored, Stored) else None)
            if not finding.has_run:
                cover = coverage.match(check, coverage.missing(check))
                finding = finding._replace(objection=cover.objection)
        yield finding
