"""What the checks share. Paths and thresholds are in settings.json, beside this."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from reading import as_path, read_json, require

SETTINGS = Path("work/checks/settings.json")


class Metric(NamedTuple):
    name: str
    direction: str
    threshold: float

    def gain(self, value: float, over: float) -> float:
        """How much better `value` is. Rounded, so that 0.9 - 0.85 is just 0.05."""
        return round(value - over if self.direction == "max" else over - value, 12)


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def records(value: Any, otherwise: str) -> list[dict[str, Any]]:
    """A list of objects. An empty one fails: looking at nothing proves nothing."""
    require(value and isinstance(value, list), otherwise)
    require(all(isinstance(item, dict) for item in value), otherwise)
    return list(value)


def setting(name: str, default: object = None) -> Any:
    advice = "commit it, or run `phasegate init` again"
    require(SETTINGS.is_file(), f"{SETTINGS} is missing; {advice}")
    return read_json(SETTINGS, '{"metrics": [...], "paths": {...}}').get(name, default)


def names(key: str) -> list[str]:
    """A setting that is a list of texts."""
    listed = setting(key, [])
    is_list = isinstance(listed, list) and all(map(is_text, listed))
    require(is_list, f'"{key}" in {SETTINGS} must be a list of names')
    return list(listed)


def path(name: str) -> Path:
    """A path from the settings. Outside the check's inputs, a pass could go stale."""
    paths = setting("paths")
    text: Any = paths.get(name) if isinstance(paths, dict) else None
    require(is_text(text), f'{SETTINGS} needs "{name}" under "paths"')
    file = as_path(text.replace("\\", "/"))
    inputs = json.loads(os.getenv("PHASEGATE_INPUTS", "[]"))
    covered = any(covers(as_path(pattern), file) for pattern in inputs)
    check, config = os.getenv("PHASEGATE_CHECK"), ".dsh-ml-phase/config.yml"
    fix = f'add it to the inputs of "{check}" in {config}'
    require(covered or not inputs, f"this check reads {file.as_posix()}; {fix}")
    return file


def covers(pattern: Path, file: Path) -> bool:
    """As in `inputs`: * stays in a folder, and a folder brings all that it holds."""

    def match(globs: Sequence[str], parts: Sequence[str]) -> bool:
        if not globs or not parts:
            return not globs
        glob, part = globs[0], parts[0]
        if glob == "**":
            return match(globs[1:], parts) or match(globs, parts[1:])
        fits = part == glob or fnmatchcase(part, glob.replace("[^", "[!"))
        return fits and match(globs[1:], parts[1:])

    goes_as_far_up = pattern.parts.count("..") == file.parts.count("..")
    return goes_as_far_up and not file.anchor and match(pattern.parts, file.parts)


def metrics() -> list[Metric]:
    """The acceptance metrics. The first is the one that models are chosen by."""
    shape = '[{"name": "accuracy", "direction": "max", "threshold": 0.9}]'
    advice = f'{SETTINGS} needs "metrics" like this: {shape}'
    listed = records(setting("metrics"), advice)
    for number, item in enumerate(listed, start=1):
        needs = f"metric {number} in {SETTINGS} needs"
        name, direction, threshold = map(item.get, Metric._fields)
        require(is_text(name), f'{needs} a "name"')
        require(direction in ("max", "min"), f'{needs} a "direction": max or min')
        require(is_number(threshold), f'{needs} a number as its "threshold"')
    return [Metric(x["name"], x["direction"], x["threshold"]) for x in listed]


def score(holder: Any, metric: Metric, where: object) -> float:
    """The metric's value in `{"metrics": {NAME: VALUE}}`."""
    values = holder.get("metrics") if isinstance(holder, dict) else None
    value: Any = values.get(metric.name) if isinstance(values, dict) else None
    shape = f'"metrics": {{"{metric.name}": ...}}'
    require(is_number(value), f"{where} needs a finite number in {shape}")
    return float(value)


def baseline() -> dict[str, Any]:
    shape = '{"name": "majority class", "metrics": {"accuracy": 0.6}}'
    return read_json(path("baseline"), shape)


def runs() -> dict[str, Any]:
    run = '{"name": "forest", "metrics": {"accuracy": 0.94}}'
    shape = f'{{"chosen": "forest", "runs": [{run}]}}'
    return read_json(path("runs"), f"{shape}, with the scores on validation")


def test_results() -> dict[str, Any]:
    scores = '"metrics": {"accuracy": 0.93}'
    shape = f'{{"run": "forest", "modelSha256": "<of the model file>", {scores}}}'
    return read_json(path("testResults"), shape)


def evaluated_model() -> str:
    digest = test_results().get("modelSha256")
    wanted = '"modelSha256": the 64 hex digits of the evaluated model\'s SHA-256'
    is_digest = isinstance(digest, str) and len(digest) == 64
    require(is_digest, f"{path('testResults')} needs {wanted}")
    return str(digest).lower()
