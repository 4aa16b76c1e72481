"""Hearing from the probe that a run cannot be captured, while there is still time to stop it."""

import marshal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from phasegate_hooks.probe import log

_SECONDS_BETWEEN_LOOKS = 0.5


@contextmanager
def looking_out(found: Callable[[str, str, int], None], folder: Path) -> Iterator[None]:
    """Tells `found` of the first such thing, with its file and line."""
    done = threading.Event()

    def look() -> None:
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(OSError, EOFError):
                found(*marshal.loads((folder / log.UNSUPPORTED).read_bytes()))
                return

    thread = threading.Thread(target=look)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
