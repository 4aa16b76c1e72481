"""What the evidence layer is told, and how it reports back while it works."""

from collections.abc import Collection
from typing import NamedTuple

from phasegate_hooks.contract.layout import join
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.git.subjects import Subject


class Scope(NamedTuple):
    """One project in one subject."""

    subject: Subject
    root: str
    settings: Settings
    scripts: dict[str, list[str]]

    def path(self, relative: str) -> str:
        return join(self.root, relative)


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
