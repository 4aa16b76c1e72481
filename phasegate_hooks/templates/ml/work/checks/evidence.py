"""What the checks share. Paths and thresholds are in settings.json, beside this file."""

from __future__ import annotations

import hashlib
import json
import math
import os
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

SETTINGS = Path("work/checks/settings.json")


class Metric(NamedTuple):
    name: str
    direction: str
    threshold: float

    def gain(self, value: float, over: float) -> float:
        """How much better `value` is. Rounded, so that 0.9 - 0.85 is no more than 0.05."""
        return round(value - over if self.direction == "max" else over - value, 12)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        sys.exit(otherwise)


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool) and math.isfinite(value)


def is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def read_json(file: Path, shape: str) -> dict[str, Any]:
    require(file.is_file(), f"{file} is missing; write it like this: {shape}")
    try:
        value = json.loads(file.read_bytes())
    except ValueError as error:
        sys.exit(f"{file} is not valid JSON: {error}")
    require(isinstance(value, dict), f"{file} must look like this: {shape}")
    return dict(value)


def read_text(file: Path, wanted: str) -> str:
    require(file.is_file(), f"{file} is missing; write it, with {wanted}")
    data = file.read_bytes()
    return data.decode(json.detect_encoding(data), errors="replace")


def records(value: Any, otherwise: str) -> list[dict[str, Any]]:
    """A list of objects. An empty one fails: looking at nothing proves nothing."""
    require(
        value and isinstance(value, list) and all(isinstance(x, dict) for x in value), otherwise
    )
    return list(value)


def setting(name: str) -> Any:
    require(SETTINGS.is_file(), f"{SETTINGS} is missing; commit it, or run `phasegate init` again")
    return read_json(SETTINGS, '{"metrics": [...], "paths": {...}}').get(name)


def path(name: str) -> Path:
    """A path from the settings. It has to be among the check's inputs, or a pass could go stale."""
    text: Any = (setting("paths") or {}).get(name)
    require(is_text(text), f'{SETTINGS} needs "{name}" under "paths"')
    file = Path(text)
    inputs = [Path(item).as_posix() for item in json.loads(os.getenv("PHASEGATE_INPUTS", "[]"))]
    covered = any(fnmatchcase(p.as_posix(), item) for p in (file, *file.parents) for item in inputs)
    fix = f'add it to the inputs of "{os.getenv("PHASEGATE_CHECK")}" in .dsh-ml-phase/config.yml'
    require(covered or not inputs, f"this check reads {file.as_posix()}; {fix}")
    return file


def metrics() -> list[Metric]:
    """The acceptance metrics. The first is the one that models are chosen by."""
    shape = '[{"name": "accuracy", "direction": "max", "threshold": 0.9}]'
    listed = records(setting("metrics"), f'{SETTINGS} needs "metrics" like this: {shape}')
    for number, item in enumerate(listed, start=1):
        where = f"metric {number} in {SETTINGS}"
        require(is_text(item.get("name")), f'{where} needs a "name"')
        require(item.get("direction") in ("max", "min"), f'{where} needs a "direction": max or min')
        require(is_number(item.get("threshold")), f'{where} needs a number as its "threshold"')
    return [Metric(item["name"], item["direction"], item["threshold"]) for item in listed]


def score(holder: Any, metric: Metric, where: object) -> float:
    """The metric's value in `{"metrics": {NAME: VALUE}}`."""
    values = holder.get("metrics") if isinstance(holder, dict) else None
    value: Any = values.get(metric.name) if isinstance(values, dict) else None
    require(
        is_number(value), f'{where} needs a finite number in "metrics": {{"{metric.name}": ...}}'
    )
    return float(value)


def baseline() -> dict[str, Any]:
    return read_json(path("baseline"), '{"name": "majority class", "metrics": {"accuracy": 0.6}}')


def runs() -> dict[str, Any]:
    shape = '{"chosen": "forest", "runs": [{"name": "forest", "metrics": {"accuracy": 0.94}}]}'
    return read_json(path("runs"), f"{shape}, with the scores on validation")


def test_results() -> dict[str, Any]:
    shape = '{"run": "forest", "modelSha256": "<of the model file>", "metrics": {"accuracy": 0.93}}'
    return read_json(path("testResults"), shape)


def evaluated_model() -> str:
    digest = test_results().get("modelSha256")
    wanted = '"modelSha256": the 64 hex digits of the evaluated model\'s SHA-256'
    require(isinstance(digest, str) and len(digest) == 64, f"{path('testResults')} needs {wanted}")
    return str(digest).lower()


def sha256(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
