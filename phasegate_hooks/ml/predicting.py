"""Runs the user's `predict` command, once for all checks that need a split."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml.formats import opening
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.part import File
from phasegate_hooks.ml.tables.table import Table

SHOWN_BYTES = 2000
_OURS = ("PHASEGATE_JOB", "PHASEGATE_MEASUREMENTS")


def output(job: Job, split: str, table: Table, target: str) -> File:
    command = _command(job)
    folder = job.shared.absolute() / f"predict-{split}"
    folder.mkdir(exist_ok=True)
    verdict = folder / "verdict.json"
    job.show(f"waiting for predictions for {table.shown}")
    from filelock import FileLock  # It loads asyncio.

    with FileLock(folder / "lock"):
        if not verdict.exists():
            job.show(f"predicting {table.shown}")
            source = opening.write_without(table, target, job.scratch.absolute() / split)
            verdict.write_text(json.dumps(_failure(command, source, folder)), "utf-8")
    if failure := json.loads(verdict.read_bytes()):
        # Its error may quote a row. Unlike stdout, a built-in check's stderr is never stored.
        sys.stderr.buffer.write((folder / "log").read_bytes()[-SHOWN_BYTES:])
        fix = "mend it. It must read {input}, and write a CSV to {output}"
        raise Finding(f"for {table.shown}, the predict command {failure}", fix)
    return File(folder / "output.csv", f"the predict command's output for {split}")


def user_environment() -> dict[str, str]:
    theirs = {name: value for name, value in os.environ.items() if name not in _OURS}
    return {"PYTHONDONTWRITEBYTECODE": "1"} | theirs


def _command(job: Job) -> list[str]:
    command: list[str] = job.need("predict.command")
    # Otherwise a pass would stay in the cache when the model changes.
    if not job.get("predict.inputs"):
        job.need("model")
    for place in ("{input}", "{output}"):
        if not any(place in word for word in command):
            fix = f'add "{place}" to it in {ML_FILE}, where the file\'s path belongs'
            raise Finding(f"predict.command does not mention {place}", fix)
    return command


def _failure(command: list[str], source: Path, folder: Path) -> str | None:
    (output := folder / "output.csv").unlink(missing_ok=True)
    paths = {"{input}": str(source), "{output}": str(output)}
    words = [re.sub(r"\{(in|out)put\}", lambda it: paths[it[0]], word) for word in command]
    with open(folder / "log", "wb") as log:
        try:
            code = subprocess.call(
                [shutil.which(words[0]) or words[0], *words[1:]],
                env=user_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
            )
        except OSError as error:
            return f"could not start {command[0]}: {error.strerror}"
    if code:
        return f"exited with {code}"
    return None if output.is_file() else "wrote nothing to {output}"
