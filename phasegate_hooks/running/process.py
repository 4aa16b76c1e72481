"""A child process that leaves nothing behind when it is stopped, and its bounded output."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from phasegate_hooks.contract.layout import KIB
from phasegate_hooks.running.environment import which
from phasegate_hooks.running.interrupts import interrupts_held
from phasegate_hooks.supervision.watcher import RUN_ID, watcher

OUTPUT_LIMIT = 64 * KIB
_HEAD = 16 * KIB
_TAIL = OUTPUT_LIMIT - _HEAD - 64
_SECONDS_FOR_LAST_OUTPUT = 0.5


class Process:
    """A worker stays after its check, and takes the variables of the next on stdin."""

    def __init__(
        self, command: list[str], folder: Path, env: Mapping[str, str], *, is_worker: bool
    ) -> None:
        self._run_id = os.urandom(8).hex()
        env = self._completed(folder, env)
        self.end_mark = self._run_id.encode() if is_worker else b""
        """What a worker writes to stdout and stderr when a check is done."""
        if is_worker:
            env["PHASEGATE_END_MARK"] = self._run_id
        watcher.check_runs(self._run_id)
        popen = None
        try:
            # A check that clears its environment can be found only by its process id.
            with interrupts_held():
                self.popen = popen = _spawn(command, folder, env, is_worker)
                watcher.check_runs(self._run_id, popen.pid)
        except BaseException:
            if popen:
                self.stop()
            watcher.check_has_ended(self._run_id)
            raise

    def hand(self, folder: Path, env: Mapping[str, str]) -> None:
        assert self.popen.stdin
        with suppress(OSError):  # That it has died shows as it does for any check.
            self.popen.stdin.write(f"{json.dumps(self._completed(folder, env))}\n".encode())

    def dismiss(self) -> None:
        """A worker that has nothing to do ends when its stdin does."""
        with self.popen:
            self.forget()

    def forget(self) -> None:
        if self.popen.stdin:
            self.popen.stdin.close()
        watcher.check_has_ended(self._run_id)

    def stop(self) -> None:
        try:
            from phasegate_hooks.supervision.cleanup import end_tree

            end_tree(self._run_id, self.popen.pid)
            watcher.check_has_ended(self._run_id)
        finally:
            # This needs no import, so it holds however soon a second Ctrl-C comes.
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.kill()
            self.popen.wait()

    def _completed(self, folder: Path, env: Mapping[str, str]) -> dict[str, str]:
        return {**env, "PWD": str(folder), RUN_ID: self._run_id}


class Output:
    """Keeps the start and the end of a stream, up to its end or an end mark."""

    def __init__(
        self, stream: IO[bytes] | None, end_mark: bytes, listener: Callable[[bytes], None]
    ) -> None:
        self._stream = stream
        self._kept = bytearray()
        self._cut = 0
        self._end_mark = end_mark
        self._is_marked = False
        self._reader = threading.Thread(target=self._read, args=[stream, listener], daemon=True)
        self._reader.start()

    def reaches_mark(self) -> bool:
        """Waits for the end mark or the end of the stream, and tells which came."""
        if self._end_mark:
            self._reader.join()
        return self._is_marked

    def drained(self) -> bool:
        self._reader.join(_SECONDS_FOR_LAST_OUTPUT)
        return not self._reader.is_alive()

    def close(self) -> None:
        """The reader closes a stream that ends, but at a mark leaves it for the next check."""
        if self._stream and self._is_marked:
            self._stream.close()

    def text(self) -> str:
        # Bytes that are not UTF-8 grow when they are replaced, so the limit is applied again.
        kept = bytes(self._kept).decode(errors="replace").encode()
        if not self._cut and len(kept) <= OUTPUT_LIMIT:
            return kept.decode()
        head, tail = (part.decode(errors="ignore") for part in (kept[:_HEAD], kept[-_TAIL:]))
        cut = self._cut + max(1, len(self._kept) - _HEAD - _TAIL)
        return f"{head}\n[... {cut} bytes truncated ...]\n{tail}"

    def _read(self, stream: IO[bytes], listener: Callable[[bytes], None]) -> None:
        while not self._is_marked and (data := os.read(stream.fileno(), OUTPUT_LIMIT)):
            self._kept += data
            if self._end_mark and self._kept.endswith(self._end_mark):
                self._is_marked = True
                del self._kept[-len(self._end_mark) :]
                data = data[: -len(self._end_mark)]
            if (excess := len(self._kept) - OUTPUT_LIMIT) > 0:
                del self._kept[_HEAD : _HEAD + excess]
                self._cut += excess
            with suppress(OSError):  # Whoever watched has gone, but the check goes on.
                listener(data)
        if not self._is_marked:
            stream.close()


def _spawn(
    command: list[str], cwd: Path, env: dict[str, str], has_stdin: bool
) -> "subprocess.Popen[bytes]":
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
        stdin=subprocess.PIPE if has_stdin else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
        creationflags=flags,
    )
