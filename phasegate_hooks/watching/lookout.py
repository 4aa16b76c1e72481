"""Noticing that a run will be of no use, while there is still time to stop it."""

import marshal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, repeat
from pathlib import Path

from phasegate_hooks.probe import log


@contextmanager
def looking_out(*lookouts: Iterator[None]) -> Iterator[None]:
    """Each takes one look for each step that it is asked for, and ends when it has found."""
    done = threading.Event()

    def look() -> None:
        for seconds in chain(repeat(0.5, 20), repeat(5)):
            if done.wait(seconds):
                return
            for lookout in lookouts:
                next(lookout, None)

    thread = threading.Thread(target=look)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def for_unsupported(found: Callable[[str, str, int], None], notes: Path) -> Iterator[None]:
    """Tells `found` of the first thing that the probe cannot capture, with its file and line."""
    while True:
        with suppress(OSError, EOFError):
            found(*marshal.loads((notes / log.UNSUPPORTED).read_bytes()))
            return
        yield
