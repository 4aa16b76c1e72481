"""Validation of a subject: its files by themselves, and against its parents."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.contract.checks import BuiltinCall
from phasegate_hooks.contract.errors import Code, Problem, RefusalError
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import CONFIG, EVIDENCE_FOLDER, ML, PHASES, STATE
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Subject, Tree
from phasegate_hooks.project.bars import BarComparison
from phasegate_hooks.project.history import problems_since, successions
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.binding import binding_problems
from phasegate_hooks.rules.history import (
    Claim,
    declared_is_recorded,
    gains_are_proven,
    moved_forward,
)


class Validation(NamedTuple):
    project: Project
    is_well_formed: bool
    """Its checks can be run, whatever is wrong with its history."""
    problems: list[Problem]
    warnings: list[Problem]
    befores: list[Claim | None]
    """What it claimed in each parent, or in each base of the range."""

    @classmethod
    def of(cls, project: Project) -> "Validation":
        """The part of the validation that needs no parent commit."""
        problems = file_problems(project)
        warnings = project.locate(CONFIG, _idle_settings(project))
        return cls(
            project,
            not problems,
            [*problems, *record_problems(project), *_evidence_problems(project)],
            warnings,
            [],
        )

    def add(self, problem: Problem, *, allow_retire: bool) -> None:
        if problem.kind is Why.RETIRED and not allow_retire:
            problem = problem._replace(reason=Why.RETIRED_WITHOUT_LEAVE())
        found = self.warnings if problem.kind is Why.RETIRED else self.problems
        # A range finds again, with the commit to blame, what the tip has wrong by itself.
        same = [problem, problem._replace(commit=None)]
        found[:] = [*(known for known in found if known not in same), problem]

    def moves_forward(self, parents: slice = slice(None)) -> bool:
        """Does the project claim something that none of those parents did?"""
        flow, state = self.project.flow, self.project.state
        return state is not None and all(
            not before or moved_forward(before, Claim(flow or before.flow, state))
            for before in self.befores[parents]
        )

    def forgiving(self, earlier: Project) -> "Validation":
        """With the problems that `earlier` already had turned into warnings."""
        known = [(p.file, p.reason) for p in self.of(earlier).problems] if self.problems else []
        old = [problem for problem in self.problems if (problem.file, problem.reason) in known]
        new = [problem for problem in self.problems if problem not in old]
        return self._replace(problems=new, warnings=[*self.warnings, *old])


def validate(
    workspace: Workspace,
    subject: Subject,
    parents: Sequence[Commit],
    roots: Iterable[str],
    *,
    allow_retire: bool = True,
) -> dict[str, Validation]:
    """`roots` must include those of projects that only a parent has."""
    projects = [workspace.load(subject, root) for root in sorted(set(roots))]
    validations = {project.root: Validation.of(project) for project in projects}
    for parent in parents:
        for succession in successions(workspace, parent, projects):
            validation = validations[succession.project.root]
            validation.befores.append(succession.before)
            found = list(problems_since(workspace, succession, parent, parents))
            for problem in found:
                validation.add(problem, allow_retire=allow_retire)
            project, origin, before = succession
            if before and not found and parent == parents[0]:
                bars = BarComparison(workspace, project, parent, origin, before)
                # What a merge brings was listed when it was committed.
                validation.warnings.extend(bars.listed(only_looser=len(parents) > 1))
    for validation in validations.values():
        # A merge cannot be attested before it is committed, so the push and CI hold it to this.
        found = validation.problems if len(parents) == 1 else validation.warnings
        if _has_new_attestations(validation.project, parents):
            found += result_problems(validation.project)
    return validations


def result_problems(project: Project) -> list[Problem]:
    from phasegate_hooks.project.results import Results

    results = Results(project)
    return results.problems(results.of_attestations()) if project.settings.attestations else []


def _has_new_attestations(project: Project, parents: Sequence[Commit]) -> bool:
    subject, folder = project.subject, project.path(EVIDENCE_FOLDER)
    if not isinstance(subject, Tree):
        return True
    return any(
        Tree.of(subject.repo, it).deepest(folder) != subject.deepest(folder) for it in parents
    )


def file_problems(project: Project) -> list[Problem]:
    """All that keeps the files from being well formed. History is not looked at."""
    return [
        *project.unreadable,
        *project.locate(CONFIG, _escaping_inputs(project)),
        *_escaping_paths(project),
        *project.locate(PHASES, binding_problems(project.listed, project.scripts)),
        *project.locate(PHASES, _misplaced_reviews(project)),
        *project.locate(STATE, _unknown_declared(project)),
    ]


def record_problems(project: Project) -> list[Problem]:
    """What the history, by itself, has to say against the claim."""
    by_hand = declared_is_recorded(project.state) if project.state else ()
    refuted = gains_are_proven(project.claim) if project.claim else ()
    return project.locate(STATE, (*by_hand, *refuted))


def well_formed_flow(project: Project) -> Flow:
    if (problems := file_problems(project)) or not project.flow:
        raise refusal(project, problems)
    return project.flow


def refusal(project: Project, problems: Sequence[Problem] = ()) -> RefusalError:
    problems = problems or file_problems(project)
    reason = Why.HAS_PROBLEMS(label=project.subject.label, problems=problems)
    error = RefusalError(problems[0].code or Code.PHASES_INVALID, reason, problems=problems)
    error.location = project.location
    return error


def _evidence_problems(project: Project) -> list[Problem]:
    if not project.settings.attestations:
        return []
    from phasegate_hooks.attestations.archive import malformed
    from phasegate_hooks.project.evidence_history import malformed_signers

    return [
        *malformed(project.subject, project.root),
        *malformed_signers(project),
    ]


def _misplaced_reviews(project: Project) -> Iterator[Problem]:
    reviews = {
        prefix
        for prefix, file in project.builtins.files.items()
        if BUILTINS[file["uses"]].is_review
    }
    for pointer, prefix in project.listed if project.has_readable_settings else ():
        if prefix not in reviews:
            continue
        if not project.settings.attestations:
            yield Problem(pointer, Why.REVIEW_NEEDS_ATTESTATIONS(prefix=prefix))
        if reviews.issuperset(other for at, other in project.listed if at[:2] == pointer[:2]):
            yield Problem(pointer, Why.REVIEW_ALONE(prefix=prefix))


def _unknown_declared(project: Project) -> Iterator[Problem]:
    if project.flow and project.state and project.declared not in project.flow.ids:
        reason = Why.DECLARED_NOT_IN_FLOW(declared=project.declared, known=project.flow.ids)
        yield Problem(("declared",), reason)


def _escaping_inputs(project: Project) -> Iterator[Problem]:
    for prefix, own in project.settings.checks.items():
        for n, text in enumerate(own.get("inputs", ())):
            if ".." in text and Pattern(project.root, text).leaves_repository:
                reason = Why.INPUT_LEAVES_REPOSITORY(input=text)
                yield Problem(("checks", prefix, "inputs", n), reason)


def _escaping_paths(project: Project) -> Iterator[Problem]:
    """A nested project may name data outside its folder, but not outside the repository."""
    calls = (BuiltinCall.of(file, project.builtins.ml) for file in project.builtins.files.values())
    for path in dict.fromkeys(path for call in calls for path in chain(*call.inputs())):
        if ".." in path and Pattern(project.root, path).leaves_repository:
            reason = Why.INPUT_LEAVES_REPOSITORY(input=path)
            yield Problem((), reason, Code.CONFIG_INVALID, project.files[ML])


def _idle_settings(project: Project) -> Iterator[Problem]:
    listed = {prefix for _, prefix in project.listed}
    for prefix in project.settings.checks if project.flow else ():
        if prefix not in listed:
            yield Problem(("checks", prefix), Why.SETTINGS_OF_UNLISTED_CHECK(prefix=prefix))
