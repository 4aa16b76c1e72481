"""Running the user's command as their shell would: on their terminal, for as long as it takes."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from queue import SimpleQueue

import psutil

from phasegate_hooks.running.environment import which
from phasegate_hooks.running.interrupts import INTERRUPTS

# Schedulers warn with these, and a script may well go on after one.
_WARNINGS = ("SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU", "SIGQUIT")
_PASSED_ON = [*INTERRUPTS, *(getattr(signal, name) for name in _WARNINGS if hasattr(signal, name))]
_SETTLING_SECONDS = 0.1
"""`timeout` signals a process and then its group, and a scheduler each process in turn."""

_WITNESS = """\
import os, signal
while os.read(0, 1):
    pending = [signal.sigwait([number]) for number in signal.sigpending()]
    os.write(1, bytes([0, *pending]))
"""


def run(
    command: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    *,
    to_stderr: bool,
    beside: Callable[[int], AbstractContextManager[object]] = nullcontext,
) -> int:
    """Its exit code. It gets each signal once, and only a second Ctrl-C on a terminal kills it.

    `beside` takes its process id, and lasts while it runs.
    """
    program = command[0] if os.path.dirname(command[0]) else which(command[0], env) or command[0]
    received: list[int] = []
    queue: SimpleQueue[int | None] = SimpleQueue()

    def receive(number: int, _frame: object) -> None:
        received.append(number)
        queue.put(number)

    with ExitStack() as stack:
        for number in _PASSED_ON:
            if signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, receive))
        witness = stack.enter_context(_witness())
        stdout, env = 2 if to_stderr else None, {**env, "PWD": str(folder)}
        process = subprocess.Popen([program, *command[1:]], cwd=folder, env=env, stdout=stdout)
        if received:
            witness.signals()  # Those came before the command was there to get them.
        relay = threading.Thread(target=_relay, args=(queue, process, witness))
        relay.start()
        stack.callback(relay.join)
        stack.callback(queue.put, None)
        with beside(process.pid):
            code = _wait(process)
    if any(number in INTERRUPTS for number in received):
        raise KeyboardInterrupt
    return code


def _wait(process: subprocess.Popen[bytes]) -> int:
    """Only the main thread runs handlers, and a signal that another one took does not wake it."""
    waiter = threading.Thread(target=process.wait)
    waiter.start()
    while waiter.is_alive():
        waiter.join(_SETTLING_SECONDS)
    return process.wait()


class _Witness:
    """An idle process beside the command. A signal that reaches it was sent to the whole group or
    job, so the command has it too. The system does not tell a process how a signal was sent."""

    def __init__(self, process: subprocess.Popen[bytes] | None) -> None:
        self._process = process

    def signals(self) -> set[int]:
        """Those that it got since it was last asked."""
        if not self._process:
            return {signal.SIGINT}  # On Windows, Ctrl-C reaches all programs of a console.
        assert self._process.stdin
        assert self._process.stdout
        with suppress(OSError):
            self._process.stdin.write(b"?")
            return set(self._process.stdout.read(64))
        return set()


@contextmanager
def _witness() -> Iterator[_Witness]:
    if sys.platform == "win32":
        yield _Witness(None)
        return
    # It inherits the mask, so a signal stays pending there until it is asked.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _PASSED_ON)
    try:
        command = [sys.executable, "-I", "-S", "-c", _WITNESS]
        process = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    with process:
        yield _Witness(process)


def _relay(
    queue: SimpleQueue[int | None], process: subprocess.Popen[bytes], witness: _Witness
) -> None:
    was_interrupted = False
    while (first := queue.get()) is not None:
        time.sleep(_SETTLING_SECONDS)
        numbers = dict.fromkeys([first, *(queue.get() for _ in range(queue.qsize()))])
        if None in numbers:
            return
        to_group = witness.signals()
        delivered = to_group if _shares_our_group(process.pid) else set()
        for number in numbers:
            if number and number not in delivered:
                process.send_signal(number)
        if signal.SIGINT in numbers and signal.SIGINT in to_group and _has_terminal():
            if was_interrupted:
                _kill_all(process.pid)
            was_interrupted = True


def _shares_our_group(pid: int) -> bool:
    with suppress(OSError):
        return sys.platform == "win32" or os.getpgid(pid) == os.getpgrp()
    return False


def _has_terminal() -> bool:
    """Are we what a person's Ctrl-C would reach?"""
    if sys.platform == "win32":
        return True
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _kill_all(pid: int) -> None:
    with suppress(psutil.Error):
        for member in [parent := psutil.Process(pid), *parent.children(recursive=True)]:
            with suppress(psutil.Error):
                member.kill()
