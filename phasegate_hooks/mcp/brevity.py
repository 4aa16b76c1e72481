"""Answers that fit in an agent's context."""

import json
from collections.abc import Iterator
from typing import Any

from phasegate_hooks.views.shapes import Json

MOST_CHARACTERS = 20_000
_MOST_MEASUREMENTS = 60
_NOTE = "This answer was cut to size. `phasegate run PREFIX` and `phasegate log` show the rest."


def brief(answer: Json) -> Json:
    """The fullest version that fits. It keeps its shape, and says so if anything was cut."""
    for version in _versions(answer):
        if len(json.dumps(version)) <= MOST_CHARACTERS:
            break
    return version


def _versions(answer: Json) -> Iterator[Json]:
    yield answer
    answer = _with_fewer_measurements(answer) | {"truncated": _NOTE}
    if evaluation := answer.get("evaluation"):
        answer["evaluation"] = _with_fewer_measurements(evaluation)
    if state := answer.get("state"):
        answer["state"] = state | {"history": state["history"][-3:]}
    if raw := answer.get("raw"):
        answer["raw"] = [result for result in raw if result["status"] != "pass"]
    for length, items in ((8000, 200), (2000, 200), (500, 200), (200, 50), (200, 10), (100, 2)):
        yield _cut(answer, length, items)


def _with_fewer_measurements(evaluation: Json) -> Json:
    """Hundreds of slices must crowd out neither a metric nor the cause of a failure."""
    found = sorted(evaluation.get("measurements", ()), key=lambda it: "slice" in it)
    return evaluation | {"measurements": found[:_MOST_MEASUREMENTS]} if found else evaluation


def _cut(value: Any, length: int, items: int) -> Any:
    if isinstance(value, dict):
        # The last entry of a history is the one that the call has made.
        return {
            key: _cut(item[-items:] if key == "history" else item, length, items)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_cut(item, length, items) for item in value[:items]]
    if isinstance(value, str) and len(value) > length:
        return f"{value[: length // 4]} [...] {value[-length * 3 // 4 :]}"
    return value
