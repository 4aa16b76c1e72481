"""Finding a project, and loading it from any subject of its repository."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from phasegate_hooks.basics.paths import join
from phasegate_hooks.contract.errors import Code, Location, RefusalError
from phasegate_hooks.contract.layout import FOLDER, MARKERS
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.repository import NotARepositoryError, Repository
from phasegate_hooks.git.subjects import Subject, Tree, WorkingTree
from phasegate_hooks.project.project import Project, load


class Workspace:
    """A repository, with what we remember about it and who hears of long work in it."""

    def __init__(self, repo: Repository, progress: Progress | None = None) -> None:
        self.repo = repo
        self.progress = progress or Progress()
        # A walk meets each commit twice: for itself, and as a parent.
        self.at = lru_cache(maxsize=16)(self._at)
        self.markers: tuple[str, ...] = ()
        """Those that --marker gave, which a suggested command may have to repeat."""

    def load(self, subject: Subject, root: str) -> Project:
        return load(subject, root)._replace(markers=self.markers)

    def _at(self, commit: Commit, root: str) -> Project:
        return self.load(Tree.of(self.repo, commit), root)

    def on_disk(self, root: str) -> Project:
        return self.load(WorkingTree(self.repo), root)

    def all_at(self, commit: Commit, roots: Iterable[str]) -> list[Project]:
        return [self.at(commit, root) for root in sorted(set(roots))]

    def at_head(self, root: str) -> Project | None:
        head = self.repo.head()
        return self.load(Tree.judged(self.repo, head), root) if head else None

    def relative(self, folder: Path) -> str:
        """A folder that the user named, as a path in the repository."""
        real = folder.resolve()
        if not real.is_relative_to(self.repo.root):
            message = f"{folder} is outside the repository {self.repo.root}; run phasegate there"
            raise RefusalError(Code.PROJECT_ROOT_FORBIDDEN, message)
        return "/".join(real.relative_to(self.repo.root).parts)

    def named_root(self, folder: str) -> str:
        """The project that --project names. A slip there must not leave nothing to judge."""
        root, head = self.relative(Path(folder)), self.repo.head()
        if head and Tree.of(self.repo, head).exists(join(root, FOLDER)):
            return root
        return self.find_root(WorkingTree(self.repo), Path(folder), [FOLDER], exact=True)

    def find_root(
        self,
        subject: Subject,
        start: Path,
        markers: Sequence[str] = MARKERS,
        *,
        exact: bool = False,
    ) -> str:
        """The nearest folder from `start` upwards that holds a marker, or `start` if `exact`."""
        names = self.relative(start).split("/")
        for length in [len(names)] if exact else range(len(names), -1, -1):
            root = "/".join(names[:length])
            if any(subject.exists(join(root, marker)) for marker in markers):
                return root
        others = [root or "." for root in subject.project_roots()]
        error = _no_project(start, markers, subject.label, others)
        error.location = Location(self.repo.root, "/".join(names)) if exact else None
        raise error


@contextmanager
def open_workspace(
    folder: Path, markers: Sequence[str] = MARKERS, progress: Progress | None = None
) -> Iterator[Workspace]:
    try:
        repo = Repository.discover(folder)
    except NotARepositoryError:
        folders = (folder, *folder.parents)
        if any(os.path.lexists(above / marker) for above in folders for marker in markers):
            raise
        raise _no_project(folder, markers, "this folder", []) from None
    with repo:
        yield Workspace(repo, progress)


def _no_project(start: Path, markers: Sequence[str], label: str, others: list[str]) -> RefusalError:
    why = Why.PROJECT_ELSEWHERE if others else Why.NO_PROJECT
    reason = why(label=label, folder=start, markers=markers[:2], others=others)
    return RefusalError(Code.NO_PROJECT_ROOT, reason)
