"""What the log of any tool comes down to."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from phasegate_hooks.ml import files
from phasegate_hooks.ml.report import Finding

MOST_BYTES = 256 * 2**20
NO_MEAN = "no mean of items"
"""Stands for each value of a metric that its tool does not compute as their mean."""


class Attempt(NamedTuple):
    """One try at one item."""

    id: Any
    input: Any
    target: Any
    scores: Mapping[str, Any]
    """Empty if it ended in an error."""
    fields: Mapping[str, Any]
    variant: Mapping[str, Any]
    """What tells the several evaluations in one log apart, such as the filter or the provider."""


def refuse_large(path: str, size: int) -> None:
    if size > MOST_BYTES:
        fix = "write its scores to a table, with an id and a column for each score"
        raise Finding(f"{path} holds more than {MOST_BYTES // 2**20} MB", fix)


def cut_short(path: str, why: str) -> Finding:
    return Finding(f"{path} is the log of a run that {why}", "run the whole evaluation again")


def document(path: str) -> Any:
    return json.loads(_text(path))


def documents(path: str) -> Iterator[Any]:
    return map(json.loads, filter(str.strip, _text(path).split("\n")))


def _text(path: str) -> str:
    refuse_large(path, os.path.getsize(path))
    return files.text(path)
