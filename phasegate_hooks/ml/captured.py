"""What a capture left beside the judged predictions."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from phasegate_hooks.contract.captures import STEPS_VERSION, Capture, capturing_record
from phasegate_hooks.contract.check_inputs import captured_steps
from phasegate_hooks.contract.errors import MOVE_THE_PIN
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding

T = TypeVar("T")


def steps_file(job: Job) -> str:
    if not (paths := captured_steps(job.options, job.ml).required):
        cause = f"{job.uses} reads a captured run, and the predictions in {ML_FILE} come from none"
        fix = f"run `phasegate adopt -- COMMAND`, or delete {job.file}, take its number out of "
        raise Finding(cause, fix + 'phases.yml, and say why with `phasegate amend --reason "..."`')
    return str(paths[0])


def capture(job: Job) -> Capture:
    path = steps_file(job)
    again = f"run `phasegate record {capturing_record(path)}`"
    try:
        return stored(path, STEPS_VERSION, Capture.from_json, again)
    except FileNotFoundError:
        raise Finding(f"{path} is absent", again) from None


def stored(path: str, version: int, from_json: Callable[[Any], T], again: str) -> T:
    """`again` is the way to have the file written anew."""
    try:
        value = json.loads(Path(path).read_bytes())
        if value["version"] > version:
            raise Finding(f"{path} has version {value['version']}", MOVE_THE_PIN)
        return from_json(value)
    except (ValueError, KeyError, TypeError):
        raise Finding(f"{path} is not as phasegate wrote it", again) from None
