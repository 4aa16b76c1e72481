"""Running the user's command as their shell would: on their terminal, for as long as it takes."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from phasegate_hooks.running.environment import which
from phasegate_hooks.running.interrupts import INTERRUPTS


def run(command: Sequence[str], folder: Path, env: Mapping[str, str], *, to_stderr: bool) -> int:
    """Its exit code. An interrupt lets it finish, say a checkpoint, and a second one kills it."""
    program = command[0] if os.path.dirname(command[0]) else which(command[0], env) or command[0]
    received: list[int] = []
    process: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, _: object = None) -> None:
        received.append(number)
        if process and (len(received) > 1 or not _came_from_terminal(number)):
            _send(process.pid, number if len(received) == 1 else None)

    with ExitStack() as handlers:
        for number in INTERRUPTS:
            if signal.getsignal(number) != signal.SIG_IGN:
                handlers.callback(signal.signal, number, signal.signal(number, pass_on))
        stdout, env = 2 if to_stderr else None, {**env, "PWD": str(folder)}
        process = subprocess.Popen([program, *command[1:]], cwd=folder, env=env, stdout=stdout)
        if received:  # While it was being started.
            _send(process.pid, received[0])
        code = process.wait()
    if received:
        raise KeyboardInterrupt
    return code


def _came_from_terminal(number: int) -> bool:
    """A signal from the terminal has reached the command too."""
    if number != signal.SIGINT:
        return False
    if sys.platform == "win32":
        return True
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _send(pid: int, number: int | None) -> None:
    """To the command and all that it started. None kills them."""
    with suppress(psutil.Error):
        for member in [parent := psutil.Process(pid), *parent.children(recursive=True)]:
            with suppress(psutil.Error):
                member.kill() if number is None else member.send_signal(number)
