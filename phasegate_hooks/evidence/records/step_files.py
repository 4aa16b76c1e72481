"""The working tree before or after a recorded command."""

import os
from collections.abc import Iterable

from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.evidence.contents import Contents
from phasegate_hooks.evidence.records.places import Place
from phasegate_hooks.evidence.records.steps import Step
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import WorkingTree

Stamps = dict[str, dict[str, tuple[int, ...]]]
"""By the name of a place, each of its files with its size, inode, mtime and ctime."""


class StepFiles:
    def __init__(self, repo: Repository, progress: Progress) -> None:
        self._top = repo.root
        self._contents = Contents(WorkingTree(repo), Disk(repo), progress)

    def manifest(self, places: Iterable[Place]) -> Manifest:
        found: list[Resource] = []
        for place in places:
            if not place.files(self._contents):
                raise RefusalError(Code.ARTIFACT_MISSING, Why.NOTHING_TO_RECORD(path=place.name))
            if self._contents.unfetched(place.pattern):
                raise RefusalError(Code.ARTIFACT_MISSING, Why.INPUT_IS_POINTER(path=place.name))
            found += reversed([*place.digests(self._contents)])
        return tuple(found)

    def stamps(self, step: Step) -> Stamps:
        return {
            place.name: {file: self._stamp(file) for file in place.files(self._contents)}
            for place in (*step.inputs, *step.outputs)
        }

    def refuse_unless_made(self, step: Step, before: Stamps) -> None:
        """`step` has the digests of its inputs. Stamps also show a change that was undone."""
        now = self.stamps(step)
        for place in step.inputs:
            # Without ctime, which a hard link changes: a hook may run meanwhile, and so may DVC.
            was, stays = ({f: at[:3] for f, at in it[place.name].items()} for it in (before, now))
            digests = (it for it in place.digests(self._contents) if it.algorithm == "sha256")
            if was != stays or next(digests) not in place.recorded:
                raise RefusalError(Code.WRITE_CONFLICT, Why.INPUT_MOVED(path=place.name))
        for place in step.outputs:
            if now[place.name].items() <= before[place.name].items():
                why = Why.OUTPUT_NOT_WRITTEN(path=place.name, exists=bool(now[place.name]))
                raise RefusalError(Code.ARTIFACT_MISSING, why)

    def _stamp(self, file: str) -> tuple[int, ...]:
        status = os.stat(f"{self._top}/{file}")
        return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
