"""The argument list that runs one check."""

import json
import os
import posixpath
import sys
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from phasegate_hooks.basics.paths import join
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import VERIFY_ENTRIES
from phasegate_hooks.git.subjects import Subject
from phasegate_hooks.running.environment import python_name, which

_POWERSHELL_OPTIONS = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"]
_INTERPRETERS = {
    ".sh": "sh",
    ".bash": "bash",
    ".js": "node",
    ".mjs": "node",
    ".cjs": "node",
    ".r": "Rscript",
    ".jl": "julia",
    ".pl": "perl",
    ".rb": "ruby",
}


class Obstacle(NamedTuple):
    cause: str
    fix: str


class Invocation(NamedTuple):
    check: Check
    command: list[str]
    variables: dict[str, str]
    obstacles: tuple[Obstacle, ...] = ()
    """Why there is no command."""


class Commands:
    def __init__(
        self, subject: Subject, root: str, env: Mapping[str, str], windows: bool = os.name == "nt"
    ) -> None:
        self._subject = subject
        self._root = root
        self._env = env
        self._windows = windows
        self._has = cache(lambda program: which(program, env) is not None)
        self._interpreters: dict[str, list[str] | None] = {}
        self._entries = [entry for entry in VERIFY_ENTRIES if subject.exists(join(root, entry))]

    def entries(self, check: Check) -> list[str]:
        if check.builtin:
            return []
        return [check.verify_command] if check.verify_command else self._entries

    def script(self, check: Check) -> str:
        """Of a check's files for several platforms, the one for this machine."""
        first, *others = check.files
        return next(filter(self._can_run, check.files), first) if others else first

    def invocation(self, check: Check) -> Invocation:
        variables = {
            "PHASEGATE_PHASE": check.phase,
            "PHASEGATE_CHECK": check.prefix,
            "PHASEGATE_INPUTS": json.dumps(check.inputs),
        }
        if self._windows:
            # Into a pipe, Python would write the ANSI code page there.
            variables["PYTHONIOENCODING"] = self._env.get("PYTHONIOENCODING") or "utf-8"
        if check.builtin:
            # Our own Python, deaf to the variables that steer the project's.
            python = (
                [sys.executable, "-P", "-E", "-Xutf8"]
                if self._windows
                else [sys.executable, "-P", "-E"]
            )
            ours = [*python, "-m", "phasegate_hooks.ml", check.builtin.uses]
            return Invocation(check, [*check.launcher, *ours], variables)
        candidates = self.entries(check) or check.files
        possible = [path for path in candidates if self._interpreter(path) is not None]
        # A launcher may bring an interpreter that this machine lacks.
        runnable = [*filter(self._can_run, possible)] or (possible if check.launcher else [])
        if not runnable:
            return Invocation(check, [], variables, tuple(map(self._obstacle, candidates)))
        arguments = ["-Only", f"{check.prefix}-"] if self.entries(check) else []
        command = [*check.launcher, *self._command(runnable[0]), *arguments]
        return Invocation(check, command, variables)

    def script_obstacles(self, check: Check) -> list[Obstacle]:
        """An interpreter that the check's own file asks for, and the entry will not find."""
        script = self.script(check)
        is_missing = self._interpreter(script) and not self._can_run(script)
        return [self._obstacle(script)] if is_missing and not check.launcher else []

    def _command(self, path: str) -> list[str]:
        interpreter = self._interpreter(path) or []
        if not interpreter or path.startswith("-"):
            path = f"./{path}"
        # cmd takes / for the start of an option.
        return [*interpreter, path.replace("/", "\\") if interpreter[:1] == ["cmd"] else path]

    def _can_run(self, path: str) -> bool:
        interpreter = self._interpreter(path)
        return interpreter is not None and (not interpreter or self._has(interpreter[0]))

    def _obstacle(self, path: str) -> Obstacle:
        if interpreter := self._interpreter(path):
            return Obstacle(f"{path} needs {interpreter[0]}, which is not on PATH", "install it")
        if not self._subject.exists(join(self._root, path)):
            cause = f"{path} is not in {self._subject.label}"
            return Obstacle(cause, "add it, or correct verifyCommand")
        if path.lower().endswith((".cmd", ".bat")):
            return Obstacle(f"{path} runs only on Windows", "add a .sh beside it")
        return Obstacle(f"{path} has no shebang and no known extension", "give it a #! line")

    def _interpreter(self, path: str) -> list[str] | None:
        """Empty for a program that runs by itself, None for a file that cannot run here."""
        if path not in self._interpreters:
            real = self._subject.follow(join(self._root, path))
            start = self._subject.read(real, 1 << 16) if real else None
            self._interpreters[path] = None if start is None else self._choose(path, start)
        return self._interpreters[path]

    def _choose(self, path: str, start: bytes) -> list[str] | None:
        extension = posixpath.splitext(path)[1].lower()
        line = start.partition(b"\n")[0].decode("utf-8-sig", errors="replace")
        if extension in (".cmd", ".bat"):
            return ["cmd", "/d", "/c"] if self._windows else None
        if extension == ".ps1":
            is_old = self._windows and not self._has("pwsh")
            return ["powershell" if is_old else "pwsh", *_POWERSHELL_OPTIONS]
        if line.startswith("#!") and (words := self._from_shebang(line[2:].split())):
            return words
        if extension == ".py":
            return [python_name(self._env)]
        if extension in _INTERPRETERS:
            return [_INTERPRETERS[extension]]
        return [] if b"\0" in start else None

    def _from_shebang(self, words: list[str]) -> list[str]:
        """A name stays a name, so that a launcher can look it up in its own environment."""
        if words and posixpath.basename(words[0]) == "env":
            words = words[2:] if words[1:2] == ["-S"] else words[1:]
        elif words and not self._has(words[0]):
            words = [posixpath.basename(words[0]), *words[1:]]
        if words[:1] == ["python3"]:
            return [python_name(self._env), *words[1:]]
        return words
