"""One run of a check's command, within its time limit."""

import shlex
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from phasegate_hooks.contract.state import NO_EXIT_CODE, CheckResult, Status, now
from phasegate_hooks.rules.evaluation import status_of
from phasegate_hooks.running.command import Invocation
from phasegate_hooks.running.process import Output, Process
from phasegate_hooks.running.workers import Workers

# The system may hand a signal to any thread, but Python acts on it in the main one, and only when
# that is awake. So the main thread waits for other threads in naps.
NAP_MS = 100


class Child:
    """`cancel` may be called from any thread, also before `run`."""

    def __init__(self) -> None:
        self._wake = threading.Event()
        self._exit_code: int | None = None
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
        workers: Workers | None = None,
    ) -> CheckResult:
        """With `workers`, in one of them, or else in a process that becomes one."""
        check, command = invocation.check, invocation.command
        result = CheckResult(
            check.phase, check.prefix, NO_EXIT_CODE, Status.ERROR, "", "", 0, now()
        )
        if invocation.obstacles:
            said = "; ".join(map(": ".join, invocation.obstacles))
            return result._replace(stderr=f"phasegate: {said}")
        result = result._replace(command=shlex.join(command))
        env, started = {**env, **invocation.variables}, time.monotonic()
        if process := workers.take(folder) if workers else None:
            process.hand(folder, env)
        else:
            try:
                process = Process(command, folder, env, is_worker=bool(workers))
            except (OSError, ValueError) as error:
                cause = f"phasegate: cannot start {command[0]} ({error})"
                return result._replace(stderr=f"{cause}; install it, or correct the launcher")
        try:
            self.has_started = True
            stdout = Output(process.popen.stdout, process.end_mark, partial(on_output, "stdout"))
            stderr = Output(process.popen.stderr, process.end_mark, partial(on_output, "stderr"))
            # Popen.wait with a timeout polls, which would add up to 50 ms to every check.
            threading.Thread(
                target=self._await, args=[process, stdout, stderr], daemon=True
            ).start()
            while (left_ms := check.timeout_ms - _ms_since(started)) > 0:
                if self._wake.wait(min(left_ms, NAP_MS) / 1000):
                    break
        finally:
            took = _ms_since(started)
            if (exit_code := self._exit_code) is None:
                process.stop()
        if not (stdout.drained() and stderr.drained()):
            process.stop()
        if workers and process.popen.returncode is None:
            workers.keep(folder, process)
        else:
            process.forget()
            stdout.close()
            stderr.close()
        result = result._replace(stdout=stdout.text(), stderr=stderr.text(), duration_ms=took)
        if exit_code is None:
            return result._replace(status=Status.TIMEOUT)
        # A process that a signal ended has no exit code.
        return result._replace(exit_code=max(exit_code, NO_EXIT_CODE), status=status_of(exit_code))

    def _await(self, process: Process, *outputs: Output) -> None:
        # A worker that stays has written down its verdict, as under a launcher that exits 0.
        is_done = all(output.reaches_mark() for output in outputs)
        self._exit_code = 0 if is_done else process.popen.wait()
        self._wake.set()


def _ms_since(moment: float) -> int:
    return round((time.monotonic() - moment) * 1000)
