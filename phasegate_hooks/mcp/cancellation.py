"""A call that its client has given up on ends its checks, and leaves nothing staged."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.git import porcelain
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.state_file import StateFile


class Cancellation(Progress):
    def __init__(self) -> None:
        self._is_cancelled = False
        self._stops: list[Callable[[], None]] = []
        self._staged: bytes | None = None

    def cancel(self) -> None:
        """May be called from any thread."""
        self._is_cancelled = True
        for stop in list(self._stops):
            stop()

    @contextmanager
    def stoppable(self, stop: Callable[[], None]) -> Iterator[None]:
        self._stops.append(stop)
        self._raise_if_cancelled()
        yield
        self._raise_if_cancelled()

    def staging(self, state: bytes) -> None:
        self._raise_if_cancelled()
        self._staged = state

    @contextmanager
    def undoing(self, project: Project) -> Iterator[None]:
        """A step back or a defer is staged first, and its evaluation may then take long."""
        file, repo = StateFile(project), project.subject.repo
        on_disk, in_index = file.read(), porcelain.index_entries(repo, file.path)
        try:
            yield
        except CancelledError:
            if self._staged:
                with file.locked():
                    file.replace(self._staged, on_disk)
                    porcelain.restore_index_entries(repo, file.path, in_index)
            raise

    def _raise_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise CancelledError
