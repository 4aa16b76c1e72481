"""From the logs of an evaluation to a table with a row for each attempt at an item."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from phasegate_hooks.ml import files
from phasegate_hooks.ml.logs import inspect_ai, lm_eval, promptfoo
from phasegate_hooks.ml.logs.attempts import Attempt
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.engine import Engine
from phasegate_hooks.ml.tables.part import Column, File, Part, damaged, folded
from phasegate_hooks.ml.tables.table import Table

FORMAT = "log"
VARIANTS = ("task", "model", "filter", "provider", "prompt")
_START_BYTES = 2**18


class Tool(Protocol):
    """What the module of a tool has."""

    NAME: str

    def recognises(self, path: str, start: bytes) -> bool: ...

    def read(self, path: str) -> Iterator[Attempt]:
        """Refuses the log of a run that was not whole."""


TOOLS: dict[str, Tool] = {it.NAME: it for it in (inspect_ai, lm_eval, promptfoo)}


def tool_of(path: str) -> Tool | None:
    start = files.content(path, path, _START_BYTES)
    return next((it for it in TOOLS.values() if it.recognises(path, start)), None)


def table(engine: Engine, path: str) -> Table | None:
    """None if the path names no log."""
    logs = {it: tool for it in files.matching(path) if (tool := tool_of(it))}
    parts = [_part(engine, it, tool) for it, tool in logs.items()]
    return Table(path if parts[1:] else parts[0].file.shown, parts) if parts else None


def _part(engine: Engine, path: str, tool: Tool) -> Part:
    file = File(Path(path), path)
    try:
        attempts = [*tool.read(path)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise damaged(file, tool.NAME) from None
    if not attempts:
        raise Finding(f"{path} holds no items", "run the evaluation again")
    scores = {folded(name) for it in attempts for name in it.scores}
    rows = [_row(it, scores) for it in attempts]
    names = [*dict.fromkeys(name for row in rows for name in row)]
    variants = {name for it in attempts for name in it.variant} - scores
    columns = [Column(name, f"c{n}", is_index=name in variants) for n, name in enumerate(names)]
    cells = {it.sql: np.array([_cell(row.get(it.name)) for row in rows], object) for it in columns}
    return Part(engine, file, FORMAT, f"(FROM {engine.stored(cells)})", columns)


def _row(attempt: Attempt, scores: set[str]) -> dict[str, Any]:
    """A field must not stand in for a score that an attempt lacks."""
    own = {"id": attempt.id, "input": attempt.input, "target": attempt.target}
    described = {**attempt.fields, **attempt.variant, **own}
    row = {folded(name): it for name, it in described.items() if folded(name) not in scores}
    return row | {folded(name): it for name, it in attempt.scores.items()}


def _cell(value: Any) -> str:
    text = (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    )
    return "" if value is None else text.encode(errors="replace").decode()
