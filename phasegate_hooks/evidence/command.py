"""The argument list that runs one check."""

import json
import os
import posixpath
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from phasegate_hooks.contract.layout import VERIFY_ENTRIES
from phasegate_hooks.evidence.environment import python_name, which
from phasegate_hooks.evidence.request import Check, Scope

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


class Invocation(NamedTuple):
    check: Check
    command: list[str]
    variables: dict[str, str]
    timeout_ms: int
    obstacle: str | None = None
    """Why there is no command, and what to do."""


class Commands:
    def __init__(
        self, scope: Scope, env: Mapping[str, str], windows: bool = os.name == "nt"
    ) -> None:
        self._scope = scope
        self._env = env
        self._windows = windows
        self._has = cache(lambda program: which(program, env) is not None)
        self._interpreters: dict[str, list[str] | None] = {}
        chosen = scope.settings.verify_command
        present = (entry for entry in VERIFY_ENTRIES if scope.subject.exists(scope.path(entry)))
        self.entries = [chosen] if chosen else list(present)

    def script(self, prefix: str) -> str:
        """Of a check's files for several platforms, the one for this machine."""
        scripts = self._scope.scripts[prefix]
        return scripts[0] if len(scripts) == 1 else next(filter(self._can_run, scripts), scripts[0])

    def invocation(self, check: Check) -> Invocation:
        settings = self._scope.settings.for_check(check.prefix)
        variables = {
            "PHASEGATE_PHASE": check.stage,
            "PHASEGATE_CHECK": check.prefix,
            "PHASEGATE_INPUTS": json.dumps(settings.inputs),
        }
        candidates = self.entries or self._scope.scripts[check.prefix]
        possible = [path for path in candidates if self._interpreter(path) is not None]
        # A launcher may bring an interpreter that this machine lacks.
        runnable = [*filter(self._can_run, possible)] or (possible if settings.launcher else [])
        if not runnable:
            obstacle = "; ".join(map(self._obstacle, candidates))
            return Invocation(check, [], variables, settings.timeout_ms, obstacle)
        arguments = ["-Only", f"{check.prefix}-"] if self.entries else []
        command = [*settings.launcher, *self._command(runnable[0]), *arguments]
        return Invocation(check, command, variables, settings.timeout_ms)

    def script_obstacle(self, prefix: str) -> str | None:
        """An interpreter that the check's own file asks for, and the entry will not find."""
        script = self.script(prefix)
        is_missing = self._interpreter(script) and not self._can_run(script)
        has_launcher = self._scope.settings.for_check(prefix).launcher
        return self._obstacle(script) if is_missing and not has_launcher else None

    def _command(self, path: str) -> list[str]:
        interpreter = self._interpreter(path) or []
        if not interpreter or path.startswith("-"):
            path = f"./{path}"
        # cmd takes / for the start of an option.
        return [*interpreter, path.replace("/", "\\") if interpreter[:1] == ["cmd"] else path]

    def _can_run(self, path: str) -> bool:
        interpreter = self._interpreter(path)
        return interpreter is not None and (not interpreter or self._has(interpreter[0]))

    def _obstacle(self, path: str) -> str:
        if interpreter := self._interpreter(path):
            return f"{path} needs {interpreter[0]}, which is not on PATH: install it"
        if not self._scope.subject.exists(self._scope.path(path)):
            return f"{path} is not in {self._scope.subject.label}: add it, or correct verifyCommand"
        if path.lower().endswith((".cmd", ".bat")):
            return f"{path} runs only on Windows: add a .sh beside it"
        return f"{path} has no shebang and no known extension: give it a #! line"

    def _interpreter(self, path: str) -> list[str] | None:
        """Empty for a program that runs by itself, None for a file that cannot run here."""
        if path not in self._interpreters:
            subject = self._scope.subject
            real = subject.follow(self._scope.path(path))
            start = subject.read(real, 1 << 16) if real else None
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
