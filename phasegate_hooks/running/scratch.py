"""The files through which checks are told their work, and report their measurements."""

import json
import os
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from phasegate_hooks.contract import measurements
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import MEASUREMENTS
from phasegate_hooks.contract.measurements import Measured, Measurement, Sighting
from phasegate_hooks.contract.state import CheckResult, Status
from phasegate_hooks.git.repository import Repository

_ABANDONED_SECONDS = 24 * 3600


class Scratch:
    """A folder for one evaluation. It lies in the git directory, which a cluster's nodes see."""

    def __init__(self, repo: Repository) -> None:
        self._home = repo.own_dir / "tmp"

    def close(self) -> None:
        if "_folder" in vars(self):
            import shutil

            shutil.rmtree(self._folder, ignore_errors=True)

    def variables(self, check: Check) -> dict[str, str]:
        self._file(check, "measurements").unlink(missing_ok=True)
        variables = {measurements.VARIABLE: str(self._file(check, "measurements"))}
        if not check.builtin:
            return variables
        own, shared = self._file(check, "scratch"), self._folder / "shared"
        for folder in (own, shared):
            folder.mkdir(exist_ok=True)
        places = {name: self._file(check, name) for name in ("progress", "verdict", "sighting")}
        for name in ("verdict", "sighting"):
            places[name].unlink(missing_ok=True)
        places |= {"scratch": own, "shared": shared}
        job = check.builtin.to_json() | {"file": check.files[0]} | places
        self._file(check, "job").write_text(json.dumps(job, default=str), "ascii")
        return variables | {"PHASEGATE_JOB": str(self._file(check, "job"))}

    def step(self, check: Check) -> str:
        """What a built-in check says that it is doing."""
        with suppress(OSError):
            return self._file(check, "progress").read_text("utf-8", "replace").rpartition("\n")[2]
        return ""

    def verdict(self, check: Check) -> int | None:
        """The exit code of a built-in check, as it wrote it. None if it did not get that far."""
        with suppress(OSError, ValueError):
            return int(self._file(check, "verdict").read_bytes())
        return None

    def collect(self, check: Check, result: CheckResult) -> Measured:
        """A check whose measurements cannot be read does not pass."""
        if result.status is Status.TIMEOUT and (step := self.step(check)):
            result = result._replace(stdout=f"{result.stdout}Its last step was: {step}\n")
        if not (file := self._file(check, "measurements")).is_file():
            return Measured(result)
        from phasegate_hooks.parsing.reading import Reader

        with file.open("rb") as stream:
            data = stream.read(MEASUREMENTS.max_bytes + 1)
        found, problems = Reader(MEASUREMENTS, measurements.VARIABLE, data).read()
        if not problems:
            own = tuple(Measurement.from_json(m | {"check": check.prefix}) for m in found)
            return Measured(result, own, self._sighting(check))
        _, reason, _, name, line, column, *_ = problems[0]
        said = f"phasegate: what it wrote to {name} is not usable, at {line}:{column}: {reason}"
        status = Status.ERROR if result.status is Status.PASS else result.status
        return Measured(result._replace(status=status, stderr=f"{result.stderr}\n{said}".lstrip()))

    def _sighting(self, check: Check) -> Sighting:
        file = self._file(check, "sighting")
        return (
            Sighting(*json.loads(file.read_bytes()))
            if check.builtin and file.exists()
            else Sighting()
        )

    def _file(self, check: Check, name: str) -> Path:
        return self._folder / f"{check.prefix}.{name}"

    @cached_property
    def _folder(self) -> Path:
        import tempfile

        try:
            (folder := self._home / os.urandom(8).hex()).mkdir(parents=True)
        except OSError:  # Checks can run in a repository that is only readable.
            return Path(tempfile.mkdtemp(prefix="phasegate-"))
        import shutil

        for other in self._home.iterdir():
            with suppress(OSError):
                if time.time() - other.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(other, ignore_errors=True)
        return folder
