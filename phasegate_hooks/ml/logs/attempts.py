"""What the log of any tool comes down to."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean
from typing import Any, NamedTuple

from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.ml import project_files
from phasegate_hooks.ml.report import Finding

MOST_BYTES = 256 * 2**20
NO_MEAN = "no mean of items"
"""Stands for each value of a metric that its tool does not compute as their mean."""


class Attempt(NamedTuple):
    """One try at one item."""

    id: Any
    """Two attempts of one task share it only if the tool says that they are repeats."""
    input: Any
    target: Any
    scores: Mapping[str, Any]
    """Empty if it ended in an error."""
    fields: Mapping[str, Any]
    variant: Mapping[str, Any]
    """What tells the several evaluations in one log apart, such as the filter or the provider."""
    weights: Mapping[str, float] = {}
    """How much a score counts, if not 1. It is 0 where the item does not ask for that score."""
    refusals: Mapping[str, "Refusal"] = {}
    """The scores that must not be averaged. Only a check that wants one of them fails."""


class Refusal(NamedTuple):
    what: str
    """What follows the name of the score, in a sentence."""
    fix: str


class Group(NamedTuple):
    """Tasks that the tool reports together, each of which has a log of its own."""

    name: str
    tasks: frozenset[str]
    run: str
    refusals: Mapping[tuple[str, str], Refusal]
    """By score and filter."""


class Log(NamedTuple):
    attempts: list[Attempt]
    groups: tuple[Group, ...] = ()


def mean_of_items(values: Iterable[tuple[Any, Any]]) -> float | None:
    """From each attempt's id and value, of which NaN is left out. None unless all are numbers."""
    by_item = defaultdict(list)
    for id, value in values:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            return None
        if math.isfinite(number):
            by_item[id].append(number)
    return fmean(map(fmean, by_item.values())) if by_item else None


def agree(ours: float, theirs: Any) -> bool:
    is_number = isinstance(theirs, int | float)
    return is_number and math.isclose(ours, theirs, rel_tol=1e-6, abs_tol=1e-9)


def no_mean(tool: str, ours: float | None, theirs: Any, why: str, fix: str) -> Refusal:
    what = "is no mean of the items' scores"
    if ours is not None and isinstance(theirs, int | float) and math.isfinite(theirs):
        what += f": {tool} gives {figure(theirs)}, and their mean is {figure(ours)}"
    return Refusal(f"{what}. {why}", fix)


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
    return project_files.text(path)
