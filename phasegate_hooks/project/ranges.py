"""Validation of a range of commits."""

import posixpath
from collections.abc import Iterable

from phasegate_hooks.basics.paths import is_within, join
from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.layout import BUILTIN_SUFFIXES, FOLDER
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Tree, roots_among
from phasegate_hooks.project.bars import check_folders, function_files
from phasegate_hooks.project.history import Succession, problems_since, successions
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import Validation, result_problems
from phasegate_hooks.project.workspace import Workspace

_HISTORY_LOST = (Why.STATE_DELETED, Why.ENTRIES_LOST, Why.RETIRED)


class RangeValidation:
    """The rules for each commit and parent. What the tip has mended is only a warning."""

    def __init__(self, workspace: Workspace, span: walks.Range, *, allow_retire: bool) -> None:
        self._workspace = workspace
        self._allow_retire = allow_retire
        self.tip = Tree.judged(workspace.repo, span.tip)
        self.validations = {
            root: Validation.of(workspace.load(self.tip, root)) for root in self.tip.project_roots()
        }
        self._span = span
        self._owners: dict[str, str] = {}
        self.touched: dict[str, set[str]] = {}

    def walk(self, also: Iterable[str] = ()) -> None:
        """`also` are more paths to list in `touched`, since the walk is what takes the time."""
        repo, also = self._workspace.repo, list(also)
        for root in {"", *self.validations, *walks.project_roots(repo, self._span)}:
            self._note_files(self._workspace.load(self.tip, root))
        walked: set[str] = set()
        # Settings can put the files anywhere, and old commits have settings of their own.
        while walked != self._owners.keys():
            walked = set(self._owners)
            self.touched = walks.touching(repo, self._span, [*walked, *also])
            for oid, changed in reversed(self.touched.items()):
                if roots := self.roots_touched_by(changed):
                    self._step(repo.commit(oid), roots)
        for validation in self.validations.values():
            validation.problems.extend(result_problems(validation.project))

    def roots_touched_by(self, paths: set[str]) -> set[str]:
        paths = paths | {posixpath.dirname(p) for p in paths if p.endswith(BUILTIN_SUFFIXES)}
        return {*roots_among([*paths]), *(self._owners[p] for p in paths & self._owners.keys())}

    def _step(self, commit: Commit, roots: set[str]) -> None:
        workspace, repo = self._workspace, self._workspace.repo
        projects = workspace.all_at(commit, roots)
        for parent in (parents := walks.parents(repo, commit)):
            for succession in successions(workspace, parent, projects):
                project, _, before = succession
                self._note_files(project)
                if project.has_state and not before:
                    # It may have moved here, from a folder that is not being followed yet.
                    for root in roots_among(Tree.of(repo, commit).changed_from(parent.tree)):
                        self._note_files(workspace.at(parent, root))
                found = list(problems_since(workspace, succession, parent, parents))
                if before and project.exists and not found and not _is_readable(project):
                    self._reapply(commit, parent, succession, None)
                for problem in found:
                    self._reapply(commit, parent, succession, problem)

    def _reapply(
        self, commit: Commit, parent: Commit, succession: Succession, problem: Problem | None
    ) -> None:
        """Without a problem, the commit was unreadable, and may have hidden any."""
        workspace, origin = self._workspace, succession.origin
        tips = [workspace.load(self.tip, root) for root in sorted({*self.validations, origin})]
        at_tip = successions(workspace, parent, tips)
        heir = next(
            (line for line in at_tip if (line.origin, line.before) == (origin, succession.before)),
            None,
        )
        project = heir.project if heir else workspace.load(self.tip, origin)
        validation = self.validations.setdefault(project.root, Validation.of(project))
        parents = walks.parents(workspace.repo, commit)
        remaining = list(problems_since(workspace, heir, parent, parents)) if heir else []
        # While a history is lost, the commits that follow are not held to the other rules either.
        if problem and problem.kind not in _HISTORY_LOST:
            remaining = [p for p in remaining if p.kind is Why.RETIRED or _same_rule(p, problem)]
        if problem and problem.kind is Why.RETIRED and remaining:
            remaining = [problem]
        for again in remaining:
            validation.add(again._replace(commit=commit.oid), allow_retire=self._allow_retire)
        if problem and not remaining:
            mended = problem._replace(commit=commit.oid, is_mended=True)
            if mended not in validation.warnings:
                validation.warnings.append(mended)

    def _note_files(self, project: Project) -> None:
        folder = join(project.root, FOLDER)
        outside = (path for path in project.files.values() if not is_within(path, folder))
        criteria = (*check_folders(project), *function_files(project))
        self._owners |= dict.fromkeys([folder, *outside, *criteria], project.root)


def _same_rule(one: Problem, other: Problem) -> bool:
    """Beside the rule that history is kept, each document has one, and its code tells which."""
    return one.kind not in _HISTORY_LOST and one.code == other.code


def _is_readable(project: Project) -> bool:
    claim = project.claim
    return project.has_readable_settings and bool(claim and project.declared in claim.flow.ids)
