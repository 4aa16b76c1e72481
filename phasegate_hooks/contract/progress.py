"""How long work reports back while it goes on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from phasegate_hooks.contract.reasons import Reason


class Progress:
    """Hears nothing. Calls may come from several threads."""

    @contextmanager
    def working(self, doing: Reason, step: Callable[[], str]) -> Iterator[None]:
        """`step` tells how far it has got, whenever it is asked."""
        yield

    @contextmanager
    def stoppable(self, stop: Callable[[], None]) -> Iterator[None]:
        """Around a check. Whoever no longer wants its result may call `stop`, and raise."""
        yield

    def staging(self, state: bytes) -> None:
        """A transition is about to be staged. Raising prevents that."""

    def output(self, stream: str, data: bytes) -> None: ...

    def note(self, reason: Reason) -> None: ...

    def announce(self, reason: Reason) -> None:
        """A step that is about to begin. Unlike a note, it is no warning."""
