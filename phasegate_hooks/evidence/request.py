"""What the evidence layer is told, and how it reports back while it works."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from phasegate_hooks.contract.flow import Phase
from phasegate_hooks.contract.layout import CHECKS_FOLDER, VERIFY_ENTRIES, join
from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Subject

_pattern = cache(Pattern)


class Scope(NamedTuple):
    """One project in one subject."""

    subject: Subject
    root: str
    settings: Settings
    scripts: dict[str, list[str]]
    phases: Sequence[Phase]

    def path(self, relative: str) -> str:
        return join(self.root, relative)

    def inputs(self, prefix: str) -> dict[str, Pattern]:
        return {text: _pattern(self.root, text) for text in self.settings.for_check(prefix).inputs}

    def disk_for(self, phases: Sequence[Phase]) -> Disk:
        """One that knows wherever ignored files can matter, so that git is asked only once."""
        artifacts = (path for phase in phases for path in phase.artifacts)
        places = map(self.path, (CHECKS_FOLDER, *VERIFY_ENTRIES, *artifacts))
        checks = (prefix for phase in phases for prefix in phase.checks)
        inputs = [pattern.prefix for prefix in checks for pattern in self.inputs(prefix).values()]
        disk = Disk(self.subject.repo, [*places, *inputs])
        if inputs:
            disk.ask_ahead()
        return disk


class Check(NamedTuple):
    stage: str
    prefix: str


class Progress:
    """Hears nothing. Calls may come from several threads."""

    def started(self, prefix: str, script: str) -> None:
        pass

    def output(self, stream: str, data: bytes) -> None:
        pass

    def finished(self, prefix: str) -> None:
        pass

    def note(self, text: str) -> None:
        pass


class Options(NamedTuple):
    progress: Progress = Progress()
    use_cache: bool = True
    jobs: int | None = None
    """None leaves it to the settings."""
    hook: str | None = None
    """The hook that asks, "commit" or "push"."""
    skip: Collection[str] = ()
    fresh: Collection[str] = ()
    """Checks that run even if the cache has them."""
    always_private: bool = False
    keep_going: bool = False
    """A failure does not stop the checks of later phases."""
    remember: bool = True
    """False for a look at the past, which the ledger must not take for the present."""
