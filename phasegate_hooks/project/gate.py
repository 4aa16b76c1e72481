"""The gate: from a validated project to its verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.layout import STATE
from phasegate_hooks.contract.results import Evaluation
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import Case
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.history import Version, moved_forward
from phasegate_hooks.rules.verdict import Outcome, decide, defer_notice


class Verdict(NamedTuple):
    project: Project
    outcome: Outcome
    problems: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()
    notes: Sequence[str] = ()
    evaluation: Evaluation | None = None
    enforced: bool = True

    @property
    def blocks(self) -> bool:
        return self.enforced and self.outcome is Outcome.BLOCKED

    @property
    def all_warnings(self) -> list[Problem]:
        """The warnings, and the notes as warnings on the state file."""
        notes = (Problem(self.project.files[STATE], 1, 1, None, note) for note in self.notes)
        return [*self.warnings, *notes]


class Terms(NamedTuple):
    """How strictly the evidence is asked for."""

    options: Options = Options()
    run_evidence: bool = True
    why_not: str | None = None
    """What to tell the user when it is not run."""
    refuse_defer: str | None = None
    """Why no defer counts here."""


def judge(workspace: Workspace, case: Case, terms: Terms) -> Verdict:
    project = case.project
    verdict = _on_evidence(workspace, project, terms)
    outcome = Outcome.BLOCKED if case.problems else verdict.outcome
    return verdict._replace(outcome=outcome, problems=case.problems, warnings=case.warnings)


def has_advanced(project: Project, befores: Sequence[Version | None]) -> bool:
    """Does the project claim something that none of `befores` did?"""
    if not project.state:
        return False
    state = project.state
    return all(
        not before or moved_forward(before, Version(project.flow or before.flow, state))
        for before in befores
    )


def receipt(head: Commit, project: Project) -> str:
    """Tells our hook that the evidence for exactly this commit has just been seen."""
    return f"{head.oid} {project.subject.blob_id(project.files[STATE])} {project.root}"


def _on_evidence(workspace: Workspace, project: Project, terms: Terms) -> Verdict:
    if not project.has_state:
        says_so = project.exists and project.committed_settings.activation == "always"
        notes = ["not started: no phase is declared yet"] if says_so else []
        return Verdict(project, Outcome.NOT_STARTED, notes=notes)
    version = project.version
    if not version or project.problems:
        return Verdict(project, Outcome.NOT_RUN)
    flow, state = version
    lapse = project.defer_lapse()
    if not terms.run_evidence:
        notes = [*defer_notice(state)]
        if terms.refuse_defer and not lapse:
            notes.append(f"that defer does not count: {terms.refuse_defer}")
            return Verdict(project, Outcome.BLOCKED, notes=notes)
        excuse = [f"evidence not run here: {terms.why_not}"] if terms.why_not else []
        return Verdict(project, Outcome.NOT_RUN, notes=excuse + notes)
    evaluation = workspace.evaluate(project, flow.through(state.declared), terms.options)
    skipped = [*terms.options.skip]
    outcome, remarks = decide(version, evaluation, lapse or terms.refuse_defer, skipped)
    return Verdict(project, outcome, notes=remarks, evaluation=evaluation)
