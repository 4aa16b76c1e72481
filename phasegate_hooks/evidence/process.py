"""One child process: bounded output, a time limit, and nothing left behind when it is stopped."""

import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from phasegate_hooks.contract.layout import KIB
from phasegate_hooks.contract.state import NO_EXIT_CODE, CheckResult, Status, now
from phasegate_hooks.evidence.command import Invocation
from phasegate_hooks.evidence.environment import which
from phasegate_hooks.evidence.interrupts import interrupts_held
from phasegate_hooks.evidence.watcher import RUN_ID, watcher
from phasegate_hooks.rules.evaluation import status_of

# The system may hand a signal to any thread, but Python acts on it in the main one, and only when
# that is awake. So the main thread waits for other threads in naps.
NAP_MS = 100
OUTPUT_LIMIT = 64 * KIB
_HEAD = 16 * KIB
_TAIL = OUTPUT_LIMIT - _HEAD - 64
_SECONDS_FOR_LAST_OUTPUT = 0.5


class Child:
    """`cancel` may be called from any thread, also before `run`."""

    def __init__(self) -> None:
        self._wake = threading.Event()
        self.cancelled = False
        self.has_started = False

    def cancel(self) -> None:
        self.cancelled = True
        self._wake.set()

    def run(
        self,
        invocation: Invocation,
        folder: Path,
        env: Mapping[str, str],
        on_output: Callable[[str, bytes], None],
    ) -> CheckResult:
        check, command = invocation.check, invocation.command
        result = CheckResult(
            check.phase, check.prefix, NO_EXIT_CODE, Status.ERROR, "", "", 0, now()
        )
        if invocation.obstacles:
            said = "; ".join(map(": ".join, invocation.obstacles))
            return result._replace(stderr=f"phasegate: {said}")
        result = result._replace(command=shlex.join(command))
        run_id = os.urandom(8).hex()
        env = {**env, **invocation.variables, "PWD": str(folder), RUN_ID: run_id}
        watcher.check_runs(run_id)
        started, process = time.monotonic(), None
        try:
            # A check that clears its environment can be found only by its process id.
            with interrupts_held():
                process = _spawn(command, folder, env)
                watcher.check_runs(run_id, process.pid)
        except (OSError, ValueError) as error:
            watcher.check_has_ended(run_id)
            cause = f"phasegate: cannot start {command[0]} ({error})"
            return result._replace(stderr=f"{cause}; install it, or correct the launcher")
        except KeyboardInterrupt:
            _stop(process, run_id)
            raise
        try:
            self.has_started = True
            assert process.stdout
            assert process.stderr
            stdout = _Capture(process.stdout, partial(on_output, "stdout"))
            stderr = _Capture(process.stderr, partial(on_output, "stderr"))
            # Popen.wait with a timeout polls, which would add up to 50 ms to every check.
            threading.Thread(target=self._await, args=[process], daemon=True).start()
            while (left_ms := check.timeout_ms - _ms_since(started)) > 0:
                if self._wake.wait(min(left_ms, NAP_MS) / 1000):
                    break
        finally:
            took = _ms_since(started)
            if (exit_code := process.returncode) is None:
                _stop(process, run_id)
        if not (stdout.drained() and stderr.drained()):
            _stop(process, run_id)
        watcher.check_has_ended(run_id)
        result = result._replace(stdout=stdout.text(), stderr=stderr.text(), duration_ms=took)
        if exit_code is None:
            return result._replace(status=Status.TIMEOUT)
        # A process that a signal ended has no exit code.
        return result._replace(exit_code=max(exit_code, NO_EXIT_CODE), status=status_of(exit_code))

    def _await(self, process: "subprocess.Popen[bytes]") -> None:
        process.wait()
        self._wake.set()


class _Capture:
    """Keeps the start and the end of a stream."""

    def __init__(self, stream: IO[bytes], listener: Callable[[bytes], None]) -> None:
        self._kept = bytearray()
        self._cut = 0
        self._reader = threading.Thread(target=self._read, args=[stream, listener], daemon=True)
        self._reader.start()

    def drained(self) -> bool:
        self._reader.join(_SECONDS_FOR_LAST_OUTPUT)
        return not self._reader.is_alive()

    def text(self) -> str:
        # Bytes that are not UTF-8 grow when they are replaced, so the limit is applied again.
        kept = bytes(self._kept).decode(errors="replace").encode()
        if not self._cut and len(kept) <= OUTPUT_LIMIT:
            return kept.decode()
        head, tail = (part.decode(errors="ignore") for part in (kept[:_HEAD], kept[-_TAIL:]))
        cut = self._cut + max(1, len(self._kept) - _HEAD - _TAIL)
        return f"{head}\n[... {cut} bytes truncated ...]\n{tail}"

    def _read(self, stream: IO[bytes], listener: Callable[[bytes], None]) -> None:
        with stream:
            while data := os.read(stream.fileno(), OUTPUT_LIMIT):
                self._kept += data
                if (excess := len(self._kept) - OUTPUT_LIMIT) > 0:
                    del self._kept[_HEAD : _HEAD + excess]
                    self._cut += excess
                with suppress(OSError):  # Whoever watched has gone, but the check goes on.
                    listener(data)


def _ms_since(moment: float) -> int:
    return round((time.monotonic() - moment) * 1000)


def _spawn(command: list[str], cwd: Path, env: dict[str, str]) -> "subprocess.Popen[bytes]":
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP
        # Windows would search our PATH and our folder, not the child's.
        program = str(cwd / command[0]) if os.path.dirname(command[0]) else command[0]
        command = [which(program, env) or program, *command[1:]]
    return subprocess.Popen(
        command,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
        creationflags=flags,
    )


def _stop(process: "subprocess.Popen[bytes] | None", run_id: str) -> None:
    try:
        from phasegate_hooks.evidence.ending import end_tree

        end_tree(run_id, process.pid if process else None)
        watcher.check_has_ended(run_id)
    finally:
        # This needs no import, so it holds however soon a second Ctrl-C comes.
        if process:
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
