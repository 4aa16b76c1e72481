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
from phasegate_hooks.contract.measurements import Measured, Measurement
from phasegate_hooks.contract.state import CheckResult, Status
from phasegate_hooks.git.repository import Repository

_ABANDONED_SECONDS = 24 * 3600


class Scratch:
    """A folder for one evaluation. It lies in the git directory, which a cluster's nodes see."""

    def __init__(self, repo: Repository) -> None:
        self._home = repo.own_dir / "tmp"

    def close(self) -> None:
        if "_folder" in vars(self):
            _remove(self._folder)

    def variables(self, check: Check) -> dict[str, str]:
        self._file(check, "measurements").unlink(missing_ok=True)
        variables = {measurements.VARIABLE: str(self._file(check, "measurements"))}
        if not check.builtin:
            return variables
        own, shared = self._file(check, "scratch"), self._folder / "shared"
        for folder in (own, shared):
            folder.mkdir(exist_ok=True)
        places = {"scratch": own, "shared": shared, "progress": self._file(check, "progress")}
        job = check.builtin.to_json() | {"file": check.files[0]} | places
        self._file(check, "job").write_text(json.dumps(job, default=str), "ascii")
        return variables | {"PHASEGATE_JOB": str(self._file(check, "job"))}

    def step(self, check: Check) -> str:
        """What a built-in check says that it is doing."""
        with suppress(OSError):
            return self._file(check, "progress").read_text("utf-8", "replace")
        return ""

    def collect(self, check: Check, result: CheckResult) -> Measured:
        """A check whose measurements cannot be read does not pass."""
        if not (file := self._file(check, "measurements")).is_file():
            return result, ()
        if check.builtin and result.stderr.strip():
            # That is the launcher speaking, and the last line must stay the check's own verdict.
            said = f"{result.stderr.rstrip()}\n{result.stdout}"
            result = result._replace(stdout=said, stderr="")
        from phasegate_hooks.contract.reading import Reader

        with file.open("rb") as stream:
            data = stream.read(MEASUREMENTS.max_bytes + 1)
        found, problems = Reader(MEASUREMENTS, measurements.VARIABLE, data).read()
        if not problems:
            return result, tuple(Measurement.from_json(m | {"check": check.prefix}) for m in found)
        _, reason, _, name, line, column, *_ = problems[0]
        said = f"phasegate: what it wrote to {name} is not usable, at {line}:{column}: {reason}"
        status = Status.ERROR if result.status is Status.PASS else result.status
        return result._replace(status=status, stderr=f"{result.stderr}\n{said}".lstrip()), ()

    def _file(self, check: Check, name: str) -> Path:
        return self._folder / f"{check.prefix}.{name}"

    @cached_property
    def _folder(self) -> Path:
        try:
            (folder := self._home / os.urandom(8).hex()).mkdir(parents=True)
        except OSError:  # Checks can run in a repository that is only readable.
            import tempfile

            return Path(tempfile.mkdtemp(prefix="phasegate-"))
        for other in self._home.iterdir():
            with suppress(OSError):
                if time.time() - other.stat().st_mtime > _ABANDONED_SECONDS:
                    _remove(other)
        return folder


def _remove(folder: Path) -> None:
    try:
        folder.rmdir()
    except OSError:
        import shutil

        shutil.rmtree(folder, ignore_errors=True)
