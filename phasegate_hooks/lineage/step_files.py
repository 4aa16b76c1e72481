"""The working tree before or after a recorded command."""

import os
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.inputs.stamps import Stamps, changed_ns
from phasegate_hooks.lineage.places import Place


class StepFiles:
    """It remembers what it reads, so make a new one after files have changed."""

    def __init__(self, repo: Repository, progress: Progress) -> None:
        self._top = repo.root
        self._stamps = Stamps(repo)
        self.contents = Contents(WorkingTree(repo), Disk(repo, [""]), progress)

    def manifest(self, places: Iterable[Place], *, with_programs: bool = False) -> Manifest:
        found: list[Resource] = []
        for place in places:
            if not place.files(self.contents):
                raise RefusalError(Code.ARTIFACT_MISSING, RunWhy.NOTHING_TO_RECORD(path=place.name))
            if self.contents.unfetched(place.pattern):
                raise RefusalError(Code.ARTIFACT_MISSING, RunWhy.INPUT_IS_POINTER(path=place.name))
            digests = (
                it
                for it in place.digests(self.contents)
                if with_programs or it.algorithm != "program"
            )
            found += sorted(digests, key=lambda it: it.algorithm != "sha256")
        return tuple(found)

    def written(self, place: Place, since_ns: int) -> set[str]:
        """Its files that have changed since then, also by a copy that kept an old mtime."""
        stamps = (
            (it, self._stamps.of(os.stat(f"{self._top}/{it}"))) for it in place.files(self.contents)
        )
        return {path for path, stamp in stamps if changed_ns(stamp) >= since_ns}

    def has_moved(self, place: Place, since_ns: int, own: Collection[str] = ()) -> bool:
        """Apart from its `own` files. The mtime also shows a change that was undone."""
        # ctime alone does not count, since a hard link changes it, and DVC makes those.
        changed = self.written(place, since_ns).difference(own)
        if any(os.stat(f"{self._top}/{path}").st_mtime_ns >= since_ns for path in changed):
            return True
        digests = (it for it in place.digests(self.contents) if it.algorithm == "sha256")
        return bool(place.recorded) and next(digests, None) not in place.recorded


def folded(
    written: Collection[str], folder: str, all_files: Collection[str], least: int
) -> Iterator[str]:
    """The files, with a folder for those that fill one, if they are at least so many.

    So a file that an earlier run left is never taken for this one's.
    """
    if len(written) == len(all_files) and len(written) >= least:
        yield folder
        return
    start = len(folder) + bool(folder)

    def child(path: str) -> str:
        return path[:start] + path[start:].partition("/")[0]

    below = {name: [*paths] for name, paths in groupby(sorted(all_files, key=child), child)}
    for name, paths in groupby(sorted(written, key=child), child):
        own = [*paths]
        yield from own if own == [name] else folded(own, name, below[name], least)
