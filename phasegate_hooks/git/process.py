"""The one place that starts git for plumbing."""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO

from phasegate_hooks.contract.errors import Code, RefusalError, WayOn
from phasegate_hooks.contract.reasons import Reason

# git has no exit code for these, so its words have to tell.
_NO_ROOM = (
    "No space left on device",
    "Out of diskspace",
    "quota exceeded",
    "Read-only file system",
)


class GitError(RefusalError):
    def __init__(self, reason: Reason | str, *steps: WayOn | Reason) -> None:
        is_no_room = any(words in str(reason) for words in _NO_ROOM)
        super().__init__(Code.SYSTEM if is_no_room else Code.GIT, reason, *steps)


def start(
    args: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: int | IO[bytes] = subprocess.PIPE
) -> "subprocess.Popen[bytes]":
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            ["git", *args], cwd=cwd, env=env, stdin=stdin, stdout=pipe, stderr=pipe
        )
    except FileNotFoundError:
        raise GitError("git was not found on PATH; install git 2.30 or newer") from None


def finish(
    process: "subprocess.Popen[bytes]", stdin: bytes | None = None, ok: Sequence[int] = (0,)
) -> bytes:
    with process:
        output, errors = process.communicate(stdin)
    if process.returncode not in ok:
        raise failure(process, errors)
    return output


def abandon(process: "subprocess.Popen[bytes]") -> None:
    with process:
        process.kill()


def failure(process: "subprocess.Popen[bytes]", errors: bytes) -> GitError:
    cause = errors.decode(errors="replace").strip() or f"exit {process.returncode}"
    return GitError(
        f"git failed: {cause}", WayOn("Mend that and try again; start with", "git status")
    )


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def nul_joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


def literal(path: str) -> str:
    return f":(literal){path}" if path else "."


def c_quoted(path: str) -> str:
    """For a command that reads one path a line."""
    return '"{}"'.format(path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))
