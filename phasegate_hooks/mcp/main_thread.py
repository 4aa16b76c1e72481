"""Work that an event loop hands to the main thread, one piece at a time.

Only the main thread hears a signal, and a signal must end a check and spare a write. Checks also
run in the working tree, where two calls at once could disturb each other.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TypeVar

from phasegate_hooks.running.child import NAP_MS

T = TypeVar("T")


class MainThread:
    def __init__(self) -> None:
        self._pending: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def work_during(self, event_loop: Callable[[], None]) -> None:
        ended: Future[None] = Future()
        # A daemon, as are the threads that it starts: their read of stdin cannot be cancelled.
        Thread(target=_settle, args=[ended, event_loop], daemon=True).start()
        while not ended.done():
            with suppress(Empty):
                self._pending.get(timeout=NAP_MS / 1000)()
        ended.result()

    async def call(self, work: Callable[[], T]) -> T:
        outcome: Future[T] = Future()
        self._pending.put(partial(_settle, outcome, work))
        return await asyncio.wrap_future(outcome)


def _settle(outcome: Future[T], work: Callable[[], T]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)
