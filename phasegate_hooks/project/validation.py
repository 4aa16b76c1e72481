"""Validation of a subject against its parents, and of a range of commits."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.layout import FOLDER, STATE, is_within, join
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Subject, Tree, roots_among
from phasegate_hooks.project.lineage import Breach, Descent, Rule, breaches, descents
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.history import Version, declared_is_recorded


class Case(NamedTuple):
    """One project after validation."""

    project: Project
    problems: list[Problem]
    warnings: list[Problem]
    befores: list[Version | None]
    """What it was in each parent, or in each base of the range."""

    def add(self, breach: Breach, *, allow_retire: bool) -> None:
        problem = breach.problem
        if breach.rule is Rule.RETIRED and not allow_retire:
            advice = "restore it, or let it through with --allow-retire on `verify` and `receive`"
            problem = problem._replace(message=f"{problem.message}; {advice}")
        found = self.warnings if breach.rule is Rule.RETIRED and allow_retire else self.problems
        # A range finds again, with the commit to blame, what the tip has wrong by itself.
        found[:] = [
            known
            for known in found
            if not problem.message.endswith(known.message) or known.file != problem.file
        ]
        found.append(problem)


def validate(
    workspace: Workspace,
    subject: Subject,
    parents: Sequence[Commit],
    roots: Iterable[str],
    *,
    allow_retire: bool = True,
) -> dict[str, Case]:
    """`roots` must include those of projects that only a parent has."""
    cases = {root: _case(workspace.load(subject, root)) for root in sorted(set(roots))}
    for parent in parents:
        for descent in descents(workspace, parent, subject, cases):
            case = cases[descent.project.root]
            case.befores.append(descent.before)
            for breach in breaches(descent):
                case.add(breach, allow_retire=allow_retire)
    return cases


class RangeValidation:
    """The rules for each commit and parent. What the tip has mended is only a warning."""

    def __init__(self, workspace: Workspace, span: walks.Range, *, allow_retire: bool) -> None:
        self._workspace = workspace
        self._allow_retire = allow_retire
        self.tip = Tree.of(workspace.repo, span.tip)
        self.cases = {
            root: _case(workspace.load(self.tip, root)) for root in self.tip.project_roots()
        }
        self._span = span
        self._owners: dict[str, str] = {}
        self.touched: dict[str, set[str]] = {}

    def walk(self, also: Iterable[str] = ()) -> None:
        """`also` are more paths to list in `touched`, since the walk is what takes the time."""
        repo, also = self._workspace.repo, list(also)
        for root in {"", *self.cases, *walks.project_roots(repo, self._span)}:
            self._note_files(self._workspace.load(self.tip, root))
        walked: set[str] = set()
        # Settings can put the files anywhere, and old commits have settings of their own.
        while walked != self._owners.keys():
            walked = set(self._owners)
            self.touched = walks.touching(repo, self._span, [*walked, *also])
            for oid, changed in reversed(self.touched.items()):
                if roots := self.roots_touched_by(changed):
                    self._step(repo.commit(oid), roots)

    def roots_touched_by(self, paths: set[str]) -> set[str]:
        return {*roots_among([*paths]), *(self._owners[p] for p in paths & self._owners.keys())}

    def _step(self, commit: Commit, roots: set[str]) -> None:
        repo = self._workspace.repo
        tree = Tree.of(repo, commit)
        for parent in walks.parents(repo, commit):
            for descent in descents(self._workspace, parent, tree, roots):
                project = descent.project
                self._note_files(project)
                if project.has_state and not descent.before:
                    # It may have moved here, from a folder that is not being followed yet.
                    for root in roots_among(tree.changed_from(parent.tree)):
                        self._note_files(self._workspace.at(parent, root))
                found = list(breaches(descent))
                if descent.before and project.exists and not found and not _is_readable(project):
                    self._reapply(commit, parent, descent, None)
                for breach in found:
                    self._reapply(commit, parent, descent, breach)

    def _reapply(
        self, commit: Commit, parent: Commit, descent: Descent, breach: Breach | None
    ) -> None:
        """Without a breach, the commit was unreadable, and may have hidden any."""

        def blamed(problem: Problem, suffix: str = "") -> Problem:
            return problem._replace(message=f"commit {commit.oid[:7]}{suffix}: {problem.message}")

        retired = breach is not None and breach.rule is Rule.RETIRED
        roots = {*self.cases, descent.origin}
        at_tip = descents(self._workspace, parent, self.tip, roots)
        heir = next((d for d in at_tip if d.origin == descent.origin and d.before), None)
        root = heir.project.root if heir else descent.origin
        case = self.cases.setdefault(root, _case(self._workspace.load(self.tip, root)))
        # While a history is lost, the commits that follow are not held to the other rules either.
        is_lost = breach is not None and breach.rule in (Rule.KEPT, Rule.RETIRED)
        remaining = [
            again
            for again in (breaches(heir) if heir else ())
            if not breach or is_lost or again.rule in (breach.rule, Rule.RETIRED)
        ]
        if breach and retired and remaining:
            remaining = [breach]
        for again in remaining:
            case.add(again._replace(problem=blamed(again.problem)), allow_retire=self._allow_retire)
        if breach and not remaining:
            cause = breach.problem._replace(message=breach.problem.message.partition(";")[0])
            if (warning := blamed(cause, ", mended since")) not in case.warnings:
                case.warnings.append(warning)

    def _note_files(self, project: Project) -> None:
        folder = join(project.root, FOLDER)
        outside = (path for path in project.files.values() if not is_within(path, folder))
        self._owners |= dict.fromkeys([folder, *outside], project.root)


def _is_readable(project: Project) -> bool:
    version = project.version
    return project.has_readable_settings and bool(
        version and version.state.declared in version.flow.ids
    )


def _case(project: Project) -> Case:
    unrecorded = project.locate(STATE, declared_is_recorded(project.state) if project.state else ())
    return Case(project, [*project.problems, *unrecorded], list(project.warnings), [])


def forgiving(case: Case, earlier: Project) -> Case:
    """Turn the problems that `earlier` already had into warnings."""
    if not case.problems:
        return case
    known = {(problem.file, problem.message) for problem in _case(earlier).problems}
    old = [problem for problem in case.problems if (problem.file, problem.message) in known]
    new = [problem for problem in case.problems if problem not in old]
    return case._replace(problems=new, warnings=[*case.warnings, *old])
