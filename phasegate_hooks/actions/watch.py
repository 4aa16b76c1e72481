"""Following a project's files, and telling when its last evaluation has gone stale."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import watchfiles

from phasegate_hooks.actions.status import ProjectStatus, status
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.state import now
from phasegate_hooks.inputs.listings import walk
from phasegate_hooks.inputs.stamps import Stamp, stamp
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import file_problems, well_formed_flow
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Options

_TICK_MS = 200


class Frame(NamedTuple):
    status: ProjectStatus | None
    """None until a phase is declared."""
    stale_at: str | None = None


def watch(workspace: Workspace, root: str, options: Options) -> Iterator[Frame]:
    """A frame at the start, and one for each change of what there is to show."""
    project = workspace.on_disk(root)
    well_formed_flow(project)
    frame = Frame(status(workspace, project, options) if project.state else None)
    evaluated = time.monotonic()
    files = _Files(project)
    yield frame
    is_due = False
    for has_changed in files.ticks():
        if has_changed:
            if frame.status and not frame.stale_at:
                yield (frame := frame._replace(stale_at=now()))
            project = workspace.on_disk(root)
            files.follow(project)
            # A file that has turned corrupt or vanished leaves the last frame status.
            is_usable = (
                project.state and not file_problems(project) and project.subject.exists(files.flow)
            )
            is_due = bool(is_usable and (project.settings.watch_auto_run or not frame.status))
        has_waited = (time.monotonic() - evaluated) * 1000 >= project.settings.throttle_ms
        if is_due and (has_waited or not frame.status):
            frame = Frame(status(workspace, project, options))
            evaluated, is_due = time.monotonic(), False
            files.accept_artifacts()
            yield frame


class _Files:
    """Events only wake us. Stamps decide, so that nothing is missed between two watchers."""

    def __init__(self, project: Project) -> None:
        self._root = project.subject.repo.root
        self._documents: list[str] = []
        self._artifacts: list[str] = []
        self.follow(project)

    def follow(self, project: Project) -> None:
        if project.flow and project.has_readable_settings:
            phases = project.flow.phases
            self._artifacts = [project.path(path) for phase in phases for path in phase.artifacts]
        self._documents = [*project.files.values()]
        self.flow = project.path(project.settings.phases_file)
        self._seen = [self._look(self._documents), self._look(self._artifacts)]

    def accept_artifacts(self) -> None:
        """The checks themselves may have written these, which must not set them off again."""
        self._seen[1] = self._look(self._artifacts)

    def ticks(self) -> Iterator[bool]:
        while True:
            folders = self._folders()
            with suppress(FileNotFoundError):
                yield from self._ticks_while_watching(folders)

    def _ticks_while_watching(self, folders: set[Path]) -> Iterator[bool]:
        # Not recursive: that would put a watch on every folder of the data and the environment.
        batches = watchfiles.watch(
            *folders,
            recursive=False,
            watch_filter=None,
            debounce=_TICK_MS,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
        )
        for number, events in enumerate(batches):
            must_look = bool(events) or number == 0
            yield must_look and self._seen != [*map(self._look, (self._documents, self._artifacts))]
            if events:
                return  # Folders may have come, gone or been replaced.

    def _entries(self, paths: list[str]) -> Iterator[tuple[str, os.stat_result]]:
        return (entry for path in paths for entry in walk(self._root, "", Pattern(path)))

    def _look(self, paths: list[str]) -> dict[str, Stamp]:
        return {p: stamp(at) for p, at in self._entries(paths) if not stat.S_ISDIR(at.st_mode)}

    def _folders(self) -> set[Path]:
        entries = self._entries([*self._documents, *self._artifacts])
        folders = {self._root / path for path, at in entries if stat.S_ISDIR(at.st_mode)}
        return {self._root, *folders}
