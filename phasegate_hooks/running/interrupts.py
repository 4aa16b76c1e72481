"""Steps that Ctrl-C and its kin must not cut in two."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

INTERRUPTS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


@contextmanager
def interrupts_held() -> Iterator[None]:
    """An interrupt takes effect when the block has ended. Only the main thread ever gets one."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []

    def hold(number: int, _frame: object) -> None:
        received.append(number)

    try:
        with ExitStack() as handlers:
            for number in INTERRUPTS:
                # One that is ignored has to stay so for a child, as under nohup.
                if signal.getsignal(number) != signal.SIG_IGN:
                    handlers.callback(signal.signal, number, signal.signal(number, hold))
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
