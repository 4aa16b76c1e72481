"""Running the recorded commands again in a scratch folder, with the first run's chance."""

import marshal
import os
import re
import shutil
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import psutil

from phasegate_hooks.blind.scratch import Contents
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.probe import arrays, plan
from phasegate_hooks.running.environment import user_environment, which
from phasegate_hooks.running.privacy.recorded_command import without_private
from phasegate_hooks.watching.runs import Run

# With cold caches, and on a busier machine, it may take longer than the first run.
_TIMES_THE_FIRST, _SPARE_SECONDS = 3, 120
_ERROR = re.compile(r"(?m)^(?:\x1b\[[\d;]*m)*([\w.]*(?:Error|Exception))\b")
# An exit handler that may not write its file fails after the error that ended the command.
_AT_EXIT = re.compile(r"(?m)^(?:Exception ignored|Error) in atexit")


class Replay(NamedTuple):
    runs: list[Run]
    failure: str | None
    """How a command ended, if it did not succeed. It holds none of the command's own text."""


class Replayer:
    def __init__(self, repo: Repository, runs: Sequence[Run], contents: Contents) -> None:
        self._repo, self._runs, self._contents = repo, runs, contents
        self._folder = runs[-1].folder.with_suffix(".blind")
        self.scratch = self._folder / "project"
        self._count = 0

    @contextmanager
    def ready(self) -> Iterator[None]:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(0o700)
        try:
            yield
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)

    def replay(
        self, like: Sequence[Run], swaps: Mapping[str, Any], sources: Sequence[str]
    ) -> Replay:
        """With the chance and the splits that the runs `like` had."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        self._contents.copy_to(self.scratch)
        self._count += 1
        found: list[Run] = []
        # A socket's path must be short, so the temporary folder is the system's.
        with TemporaryDirectory(prefix="phasegate-", ignore_cleanup_errors=True) as temporary:
            common = self._confinement(os.path.realpath(temporary))
            common |= {"swaps": dict(swaps), "sources": [self.moved(file) for file in sources]}
            for number, (first, earlier) in enumerate(zip(self._runs, like, strict=True)):
                folder = self._folder / f"notes-{self._count}-{number}"
                found.append(run := replace(first, folder=folder, top=self.scratch, written={}))
                own = common | {"chance": _chance(earlier), "parts": _parts(earlier)}
                if failure := self._run(run, first, own, temporary):
                    return Replay(found, failure)
        return Replay(found, None)

    def _confinement(self, temporary: str) -> dict[str, Any]:
        top = self._repo.root
        return {
            "top": str(top),
            "scratch": str(self.scratch),
            "outside": str(self._folder / f"outside-{self._count}"),
            "own": [str(self._folder), temporary],
            "shared": [str(top / path) for path in (".git", *self._contents.shared)],
            "hidden": self._contents.made | self._contents.caches,
        }

    def _run(self, run: Run, first: Run, planned: dict[str, Any], temporary: str) -> str | None:
        run.folder.mkdir()
        (run.folder / "whole").touch()
        (file := run.folder / "plan").write_bytes(marshal.dumps(planned, 4))
        given = user_environment(self._repo, run.root)
        env = {name: self.moved(value) for name, value in given.items()}
        env |= _own_folders(temporary, env) | {plan.FILE: str(file)}
        folder = self.scratch / run.root / run.start
        folder.mkdir(parents=True, exist_ok=True)
        program, *words = map(self.moved, first.typed or first.command)
        program = program if os.path.dirname(program) else which(program, env) or program
        limit = _TIMES_THE_FIRST * (first.ended - first.began) / 1e9 + _SPARE_SECONDS
        run.began, env = time.time_ns(), run.environment(env | {"PWD": str(folder)})
        with open(output := run.folder / "output", "wb") as stream:
            try:
                code = _exit_code([program, *words], folder, env, stream, limit)
            except OSError as error:
                return f"it could not be started: {error.strerror}"
        if code is None:
            return f"it took more than {_TIMES_THE_FIRST} times as long as the first run"
        errors = _ERROR.findall(_AT_EXIT.split(output.read_text("utf-8", errors="replace"))[0])
        if "RefusedInBlindRunError" in " ".join(errors):
            return "it connects to a server, which a blind run may not" if code else None
        return (
            f"it ended with {without_private(errors[-1]) if errors else f'exit {code}'}"
            if code
            else None
        )

    def moved(self, text: str) -> str:
        """With the project's absolute paths leading into the scratch folder."""
        top, shared = re.escape(str(self._repo.root)), (".git", *self._contents.shared)
        stays = "|".join(re.escape(f"{os.sep}{path}") for path in shared)
        pattern = rf"(?<![\w./-]){top}(?![\w.-])(?!(?:{stays})(?![\w.-]))"
        return re.sub(pattern, lambda _: str(self.scratch), text)


def _own_folders(temporary: str, env: Mapping[str, str]) -> dict[str, str]:
    """And the switches that keep trackers and tools from reaching out."""
    found = dict.fromkeys(("TMPDIR", "TEMP", "TMP", "JOBLIB_TEMP_FOLDER"), temporary)
    for name in ("JUPYTER_RUNTIME_DIR", "NUMBA_CACHE_DIR"):
        found[name] = os.path.join(temporary, name.lower())
    if env.get("MLFLOW_TRACKING_URI", "").startswith(("http", "databricks")):
        found["MLFLOW_TRACKING_URI"] = Path(temporary, "mlruns").as_uri()
        found["MLFLOW_ALLOW_FILE_STORE"] = "true"
    switches = ("PYTHONDONTWRITEBYTECODE", "UV_NO_SYNC", "HF_HUB_OFFLINE", "DVC_NO_ANALYTICS")
    quiet = {"WANDB_MODE": "disabled", "MLFLOW_DISABLE_TELEMETRY": "true", "MPLBACKEND": "agg"}
    return found | dict.fromkeys(switches, "1") | quiet


def _exit_code(
    command: list[str], folder: Path, env: Mapping[str, str], output: Any, seconds: float
) -> int | None:
    """None past the time limit. Nothing of a blind run is worth saving, so it is simply killed."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
    process = psutil.Popen(command, cwd=folder, env=env, start_new_session=True, **streams)
    try:
        return process.wait(seconds)
    except psutil.TimeoutExpired:
        return None
    finally:
        members = []
        with suppress(psutil.Error):
            members = [process, *process.children(recursive=True)]
        for member in members:
            with suppress(psutil.Error):
                member.kill()
        if hasattr(os, "killpg"):
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)  # type: ignore[attr-defined,unused-ignore]
        process.wait()


def _chance(run: Run) -> list[tuple[str, dict[str, Any]]]:
    """For each process, in the order in which they began."""
    found: dict[tuple[int, str, str], dict[str, Any]] = defaultdict(dict)
    for kind, process, name, value in run.notes["chance"]:
        found[int(process.partition("-")[2]), process, kind][name] = value
    return [(kind, values) for (_, _, kind), values in sorted(found.items())]


def _parts(run: Run) -> dict[str, list[bytes]]:
    """Of the splits that went by the labels. Workers may use one name for different ones."""
    stored: dict[str, list[Any]] = defaultdict(list)
    for kind, _, _, facts in run.notes["event"]:
        if kind == "split" and facts["name"]:
            stored[facts["name"]].append(facts["parts"])
    return {
        name: [arrays.load(str(run.folder), part).astype(np.int64).tobytes() for part in first]
        for name, (first, *others) in stored.items()
        if all(other == first for other in others)
    }
