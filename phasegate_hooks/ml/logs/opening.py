"""From the logs of an evaluation to a table with a row for each attempt at an item."""

import json
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from phasegate_hooks.ml import project_files
from phasegate_hooks.ml.logs import inspect_ai, lm_eval, promptfoo
from phasegate_hooks.ml.logs.attempts import Attempt, Group, Log, Refusal
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.engine import Engine
from phasegate_hooks.ml.tables.part import Column, File, Part, damaged, folded
from phasegate_hooks.ml.tables.table import Table

FORMAT = "log"
VARIANTS = ("task", "model", "filter", "provider", "prompt", "promptIdx")
_START_BYTES = 2**18


class Tool(Protocol):
    """What the module of a tool has."""

    NAME: str

    def recognises(self, path: str, start: bytes) -> bool: ...

    def read(self, path: str) -> Log:
        """Refuses the log of a run that was not whole."""


TOOLS: dict[str, Tool] = {it.NAME: it for it in (inspect_ai, lm_eval, promptfoo)}


def tool_of(path: str) -> Tool | None:
    start = project_files.content(path, path, _START_BYTES)
    return next((it for it in TOOLS.values() if it.recognises(path, start)), None)


def table(engine: Engine, path: str) -> Table | None:
    """None if the path names no log."""
    logs = {it: tool for it in project_files.matching(path) if (tool := tool_of(it))}
    parts = [_part(engine, it, tool) for it, tool in logs.items()]
    return Table(path if parts[1:] else parts[0].file.shown, parts) if parts else None


def groups(table: Table) -> list[Group]:
    return [group for part in table.parts for group in part.marks.get("groups", ())]


def weight_column(score: str) -> str:
    return folded(f"weight of the score {score}")


def refusal(table: Table, score: str) -> Refusal | None:
    """Why a score of these attempts must not be averaged."""
    if not table.has(name := _refusal_column(score)):
        return None
    (found,) = table.extract(lambda cells: {"x": cells.label(name)}).one("min(x)")
    return Refusal(*json.loads(found)) if found else None


def _refusal_column(score: str) -> str:
    return folded(f"refusal of the score {score}")


def _part(engine: Engine, path: str, tool: Tool) -> Part:
    file = File(Path(path), path)
    try:
        attempts, groups = tool.read(path)
    except MemoryError:
        fix = "write its scores to a table, with an id and a column for each score"
        raise Finding(f"{path} is too large for the memory that there is", fix) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise damaged(file, tool.NAME) from None
    if not attempts:
        raise Finding(f"{path} holds no items", "run the evaluation again")
    scores = {folded(name) for it in attempts for name in it.scores}
    rows = [_row(it, scores) for it in attempts]
    names = [*dict.fromkeys(name for row in rows for name in row)]
    aside = {folded(name) for it in attempts for name in it.variant} - scores
    aside |= {name for attempt in attempts for name in _about_scores(attempt)}
    columns = [Column(name, f"c{n}", is_index=name in aside) for n, name in enumerate(names)]
    cells = {it.sql: np.array([_cell(row.get(it.name)) for row in rows], object) for it in columns}
    return Part(
        engine, file, FORMAT, f"(FROM {engine.stored(cells)})", columns, marks={"groups": groups}
    )


def _row(attempt: Attempt, scores: set[str]) -> dict[str, Any]:
    """A field must not stand in for a score that an attempt lacks."""
    own = {"id": attempt.id, "input": attempt.input, "target": attempt.target}
    described = {**attempt.fields, **attempt.variant, **own}
    row = {folded(name): it for name, it in described.items() if folded(name) not in scores}
    return row | {folded(name): it for name, it in attempt.scores.items()} | _about_scores(attempt)


def _about_scores(attempt: Attempt) -> dict[str, Any]:
    weights = {weight_column(name): weight for name, weight in attempt.weights.items()}
    return weights | {_refusal_column(name): why for name, why in attempt.refusals.items()}


def _cell(value: Any) -> str:
    text = (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    )
    return "" if value is None else text.encode(errors="replace").decode()
