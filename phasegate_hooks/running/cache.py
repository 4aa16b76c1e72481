"""Passes of single checks, by fingerprint."""

import json
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from phasegate_hooks.checkout.placement import Placement
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.measurements import Measured, Measurement, Sighting
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.state import CheckResult
from phasegate_hooks.inputs.fingerprint import Fingerprint
from phasegate_hooks.inputs.stamps import Stamp, stamp
from phasegate_hooks.running.environment import python_name, which
from phasegate_hooks.running.outputs import no_longer_there
from phasegate_hooks.store import digest

_WHERE_IS_PYTHON = (
    "import json, site, sys;"
    "print(json.dumps([sys.executable, site.getusersitepackages(), *site.getsitepackages()]))"
)


class Cache:
    def __init__(self, placement: Placement, env: Mapping[str, str]) -> None:
        self._store = placement.subject.repo.store
        self._placement = placement
        self._top = placement.subject.repo.root
        self._env = env
        self._python_paths: list[str] | None = None

    def fingerprint(self, check: Check) -> Fingerprint | None:
        if not check.has_inputs:
            return None
        if self._python_paths is None:
            self._python_paths = self._locate_python(self._top / check.root)
        facts = {
            "its settings": digest(check._replace(phase="", files=(), skip_in=())),
            "the Python environment": digest([(p, _stamp(p)) for p in self._python_paths]),
            **{f"${name}": digest(self._env.get(name)) for name in check.env},
        }
        return Fingerprint(self._placement.scanner, check, facts)

    def find(self, check: Check, fingerprint: Fingerprint) -> Measured | None:
        # A check is told its phase, so a pass in one phase says nothing about another.
        stored = self._store.get("pass", check.phase, fingerprint.key)
        is_usable = stored and not self._doubt(fingerprint) and not self._lost(stored)
        if not is_usable:
            return None
        measurements = tuple(Measurement(*m) for m in stored["measurements"])
        return Measured(CheckResult.from_json(stored), measurements, Sighting(*stored["sighting"]))

    def why_missed(self, check: Check, fingerprint: Fingerprint) -> Reason:
        if doubt := self._doubt(fingerprint):
            return doubt
        if lost := self._lost(self._store.get("pass", check.phase, fingerprint.key) or {}):
            return Why.OUTPUTS_LOST(paths=lost)
        last = self._store.get("last pass", check.root, check.prefix) or fingerprint.parts
        changed = [name for name, part in fingerprint.parts.items() if last.get(name) != part]
        return Why.INPUTS_CHANGED(parts=changed) if changed else Why.NOT_CACHED()

    def keep(
        self, check: Check, fingerprint: Fingerprint, found: Measured, outputs: dict[str, Stamp]
    ) -> None:
        result, measurements, sighting = found
        value = result.to_json() | {
            "outputs": outputs,
            "measurements": measurements,
            "sighting": sighting,
        }
        self._store.put("pass", check.phase, fingerprint.key, value=value)
        self._store.put("last pass", check.root, check.prefix, value=fingerprint.parts)

    def take_back(self, check: Check, fingerprint: Fingerprint) -> None:
        self._store.drop("pass", check.phase, fingerprint.key)

    def unmade(self, check: Check) -> set[str]:
        """The artifacts that were still missing after it had run on these inputs."""
        found = self.fingerprint(check)
        return set((found and self._store.get("unmade", check.phase, found.key)) or ())

    def note_unmade(self, check: Check, missing: set[str]) -> None:
        if found := self.fingerprint(check):
            self._store.put("unmade", check.phase, found.key, value=sorted(missing))

    def _doubt(self, fingerprint: Fingerprint) -> Reason | None:
        has_drifted = self._placement.has_drifted(fingerprint)
        return Why.INPUTS_DRIFTED() if has_drifted else fingerprint.doubt()

    def _lost(self, stored: Mapping[str, Any]) -> list[str]:
        if not stored.get("outputs"):
            return []

        return no_longer_there(self._top, stored["outputs"], self._placement.stamps)

    def _locate_python(self, folder: Path) -> list[str]:
        """The active Python and its site-packages, as it tells them itself."""
        if not (python := which(python_name(self._env), self._env)):
            return []
        choice = _pyenv_choice(Path(python), folder, self._env)
        key = ("python", python, _stamp(python), self._env.get("HOME"), choice)
        if known := self._store.get(*key):
            return list(known)
        paths = [python]
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            command = [python, "-I", "-c", _WHERE_IS_PYTHON]
            cwd = folder if folder.is_dir() else None
            answer = subprocess.check_output(
                command, cwd=cwd, env=self._env, stdin=subprocess.DEVNULL, timeout=30
            )
            paths = json.loads(answer)
            # Any other shim may lead elsewhere next time, so it is asked each time.
            if choice or Path(paths[0]).samefile(python):
                self._store.put(*key, value=paths)
        return paths


def _pyenv_choice(python: Path, folder: Path, env: Mapping[str, str]) -> object:
    """All by which pyenv's shim chooses a Python, as it takes 0.1 s to do so. None for others."""
    root = python.parent.parent
    if python.parent.name != "shims" or not (root / "versions").is_dir():
        return None
    variables = sorted((k, v) for k, v in env.items() if k.startswith("PYENV_") or k == "PATH")
    starts = folder.resolve(), folder, Path(env.get("PYENV_DIR", folder))
    files = [it / ".python-version" for start in starts for it in (start, *start.parents)]
    return variables, [*map(_stamp, (*files, root / "version", root / "versions"))]


def _stamp(path: str | Path) -> object:
    try:
        return stamp(os.stat(path))
    except OSError:
        return None
