"""Passes of single checks, by fingerprint."""

import json
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from phasegate_hooks.contract.state import CheckResult
from phasegate_hooks.contract.text import some_of
from phasegate_hooks.evidence.environment import python_name, which
from phasegate_hooks.evidence.fingerprint import Fingerprint
from phasegate_hooks.evidence.request import Check, Scope
from phasegate_hooks.evidence.stamps import Stamp, stamp
from phasegate_hooks.evidence.store import Store, digest

_WHERE_IS_PYTHON = (
    "import json, site, sys;"
    "print(json.dumps([sys.executable, site.getusersitepackages(), *site.getsitepackages()]))"
)


class Cache:
    def __init__(self, store: Store, scope: Scope, env: Mapping[str, str]) -> None:
        self._store = store
        self._scope = scope
        self._env = env
        self._python_paths: list[str] | None = None

    def facts(self, prefix: str) -> dict[str, str]:
        settings = self._scope.settings
        own = settings.for_check(prefix)
        if self._python_paths is None:
            self._python_paths = self._locate_python()
        return {
            "its settings": digest(own._replace(skip_in=()), settings.verify_command),
            "the Python environment": digest([(p, _stamp(p)) for p in self._python_paths]),
            **{f"${name}": digest(self._env.get(name)) for name in own.env},
        }

    def find(self, stage: str, fingerprint: Fingerprint) -> CheckResult | None:
        # A check is told its phase, so a pass in one phase says nothing about another.
        stored = self._store.get("pass", stage, fingerprint.key)
        return CheckResult.from_json(stored) if stored and not self._lost(stored) else None

    def why_missed(self, check: Check, fingerprint: Fingerprint) -> str:
        if lost := self._lost(self._store.get("pass", check.stage, fingerprint.key) or {}):
            return f"what it wrote to {some_of(lost)} is no longer there"
        last = self._store.get("last pass", self._scope.root, check.prefix) or fingerprint.parts
        changed = [name for name, part in fingerprint.parts.items() if last.get(name) != part]
        return f"{some_of(changed)} changed" if changed else "no pass is cached for these inputs"

    def keep(
        self, result: CheckResult, fingerprint: Fingerprint, outputs: dict[str, Stamp]
    ) -> None:
        value = result.to_json() | {"outputs": outputs}
        self._store.put("pass", result.stage, fingerprint.key, value=value)
        self._store.put("last pass", self._scope.root, result.check, value=fingerprint.parts)

    def take_back(self, stage: str, fingerprint: Fingerprint) -> None:
        self._store.drop("pass", stage, fingerprint.key)

    def _lost(self, stored: Mapping[str, Any]) -> list[str]:
        if not stored.get("outputs"):
            return []
        from phasegate_hooks.evidence.outputs import no_longer_there

        return no_longer_there(self._scope.subject.repo.root, stored["outputs"])

    def _locate_python(self) -> list[str]:
        """The active Python and its site-packages, as it tells them itself."""
        if not (python := which(python_name(self._env), self._env)):
            return []
        key = ("python", python, _stamp(python), self._env.get("HOME"))
        if known := self._store.get(*key):
            return list(known)
        paths = [python]
        folder = self._scope.subject.repo.root / self._scope.root
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            command = [python, "-I", "-c", _WHERE_IS_PYTHON]
            cwd = folder if folder.is_dir() else None
            answer = subprocess.check_output(
                command, cwd=cwd, env=self._env, stdin=subprocess.DEVNULL, timeout=30
            )
            paths = json.loads(answer)
            # A shim, such as pyenv's, may lead elsewhere next time, so it is asked each time.
            if Path(paths[0]).samefile(python):
                self._store.put(*key, value=paths)
        return paths


def _stamp(path: str) -> object:
    try:
        return stamp(os.stat(path))
    except OSError:
        return None
