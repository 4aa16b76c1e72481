"""The bars of one subject, held against those that a parent had reached."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence

from phasegate_hooks.contract.builtins import BUILTINS, Builtins
from phasegate_hooks.contract.errors import Code, Problem
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import BUILTIN_SUFFIXES, CHECK, CHECKS_FOLDER, ML, PHASES
from phasegate_hooks.contract.ml_keys import own_metrics
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.inputs.documents import locate
from phasegate_hooks.parsing.amendments import Values, named_values
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.bars import CODE, BarChange, changes, changes_for
from phasegate_hooks.rules.criteria import is_explained, lost_notes, new_notes, reached
from phasegate_hooks.rules.history import Claim


class BarComparison:
    def __init__(
        self, workspace: Workspace, project: Project, parent: Commit, origin: str, before: Claim
    ) -> None:
        """`origin` is the project's root in the parent, and `before` what it claimed there."""
        self._workspace, self._project = workspace, project
        self._parent, self._origin, self._before = parent, origin, before
        prefixes = {prefix for phase in reached(before) for prefix in phase.checks}
        self._old = self._standing(prefixes)
        # A check that left the flow is another rule's matter, and a file with a fault is refused.
        listed = prefixes & {prefix for _, prefix in project.listed}
        self.changes = [
            change
            for change in changes_for(prefixes, self._old, with_functions(project))
            if change.prefix in (None, *listed) and not _has_fault(project, change.prefix)
        ]

    def unexplained(self, flow: Flow, parents: Sequence[Commit]) -> list[BarChange]:
        """The loosenings that no new supersedes entry of the flow speaks for."""
        loosened = [change for change in self.changes if change.is_loosening]
        moves = []
        for note in new_notes(self._before.flow, flow) if loosened else ():
            if named := named_values(note):
                moves.append(named)
            elif sides := [it for it in parents if note in self._flow_at(it).supersedes]:
                moves += map(self._moves_on, sides)
            else:
                return []
        return [change for change in loosened if not is_explained(change, moves, self._old)]

    def problems(self, parents: Sequence[Commit]) -> Iterator[Problem]:
        project = self._project
        flow = project.flow or Flow(())
        if lost := lost_notes(self._before.flow, flow, self.changes, self._old):
            reason = Why.NOTES_LOST(times=[note.at for note in lost], commit=self._parent.oid)
            yield from project.locate(
                PHASES, [Problem(("supersedes",), reason, Code.PHASES_INVALID)]
            )
        since = self._parent.oid if project.subject.commit else ""
        found = self.unexplained(flow, parents)
        for problem in self._by_file(found, lambda it: Why.BARS_LOOSENED(changes=it, since=since)):
            yield problem._replace(code=Code.PHASES_INVALID)

    def listed(self, *, only_looser: bool) -> Iterator[Problem]:
        """The changes, as warnings."""
        changes = (change for change in self.changes if change.is_loosening or not only_looser)
        return self._by_file(changes, lambda it: Why.BARS_MOVED(changes=it))

    def _by_file(
        self, found: Iterable[BarChange], reason: Callable[[tuple[BarChange, ...]], Reason]
    ) -> Iterator[Problem]:
        files: dict[str, list[BarChange]] = {}
        for change in found:
            files.setdefault(file_of(change, self._project), []).append(change)
        for path, own in files.items():
            problem = Problem(own[0].pointer, reason(tuple(own)), None, path)
            if own[0].prefix and own[0].prefix not in self._project.builtins.files:
                yield problem
            else:
                format = CHECK if own[0].prefix else ML
                located = locate(self._project.subject, format, path, [problem])
                yield located[0]._replace(code=None)

    def _standing(self, prefixes: set[str]) -> Builtins:
        """The parent's. A file that is lost or unreadable there comes from the nearest ancestor."""
        earlier = self._workspace.at(self._parent, self._origin)
        ml, files = earlier.builtins.ml, dict(earlier.builtins.files)
        lost = {it for it in prefixes if it not in earlier.scripts or _has_fault(earlier, it)}
        for project in self._ancestors(earlier) if lost else ():
            found = {it for it in lost if it in project.scripts and not _has_fault(project, it)}
            files |= {it: file for it, file in project.builtins.files.items() if it in found}
            if not (lost := lost - found):
                break
        if not ml and any(BUILTINS[files[it]["uses"]].keys for it in prefixes & files.keys()):
            ml = next(filter(None, (it.builtins.ml for it in self._ancestors(earlier))), {})
        return with_functions(earlier._replace(builtins=Builtins(ml, files)))

    def _ancestors(self, earlier: Project) -> Iterator[Project]:
        repo, paths = self._workspace.repo, [earlier.files[ML], *check_folders(earlier)]
        for oid in walks.touching(repo, walks.Range(self._parent), paths):
            yield self._workspace.at(repo.commit(oid), self._origin)

    def _flow_at(self, commit: Commit) -> Flow:
        return self._workspace.at(commit, self._project.root).flow or Flow(())

    def _moves_on(self, side: Commit) -> tuple[Values, Values]:
        """What the other side of a merge changed since the two parted."""
        workspace = self._workspace
        base = walks.merge_base(workspace.repo, self._parent, side) or side
        ends = workspace.at(base, self._origin), workspace.at(side, self._project.root)
        moved = changes(*map(with_functions, ends))
        return {it.key: it.old for it in moved}, {it.key: it.new for it in moved}


def with_functions(project: Project) -> Builtins:
    """What it says to its built-in checks, and the code of its own metrics."""
    builtins = project.builtins
    if not own_metrics(builtins.ml):
        return builtins
    from phasegate_hooks.lineage import functions

    digests = functions.digests(project.subject, project.root, builtins.ml)
    return builtins._replace(ml={**builtins.ml, CODE: digests})


def function_files(project: Project) -> list[str]:
    """A commit that touches one of these may have moved a bar."""
    if not (metrics := own_metrics(project.builtins.ml)):
        return []
    from phasegate_hooks.lineage import functions

    return [path for it in metrics for path in functions.files(project.subject, project.root, it)]


def file_of(change: BarChange, project: Project) -> str:
    if not change.prefix:
        return project.files[ML]
    return project.path(project.scripts.get(change.prefix, [CHECKS_FOLDER])[0])


def check_folders(project: Project) -> list[str]:
    """Where its check files are, with any link on the way there."""
    subject, folder = project.subject, project.path(CHECKS_FOLDER)
    if (real := subject.follow(folder)) in (None, "", folder):
        return [folder]
    return [folder, posixpath.dirname(folder), str(real)]


def _has_fault(project: Project, prefix: str | None) -> bool:
    """Of the check's file, or for None, of ml.yml."""
    if not prefix:
        return any(problem.file == project.files[ML] for problem in project.unreadable)
    is_builtin = any(path.endswith(BUILTIN_SUFFIXES) for path in project.scripts.get(prefix, ()))
    return is_builtin and prefix not in project.builtins.files
