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

    def output(self, stream: str, data: bytes) -> None: ...

    def note(self, reason: Reason) -> None: ...
