"""Matching predictions to a split's rows: each row exactly once."""

import json
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.ml.predictions import is_expected
from phasegate_hooks.ml.report import Finding, Report, rows
from phasegate_hooks.ml.tables.engine import file_literal
from phasegate_hooks.ml.tables.table import Extract, Table
from phasegate_hooks.ml.tables.writing import blind_name

_FIX = "give exactly one prediction for every row"


def order(
    report: Report, split: Table, predictions: Table, id_column: str | None, is_blind: bool
) -> NDArray[Any]:
    """For each row of the split, the index of its prediction."""
    own = id_column or "id"
    choices = (own, "id", "path", "file") if split.paths else (own, "id")
    theirs = next((name for name in choices if name in predictions.names), None)
    if any(own in part.by_name for part in split.parts):
        wanted = split.extract(lambda cells: {"id": cells.identifier(own)})
        if theirs:
            given = predictions.extract(lambda cells: {"id": cells.identifier(theirs)})
            if split.paths:
                _shorten_paths(split, wanted, given)
            return _by_id(wanted, given)
        _refuse_misnamed_ids(wanted, predictions, own)
    if id_column:
        report.note(f"Joined by order, since {predictions.shown} has no {split.spelt([own])}")
    if predictions.size != split.size:
        cause = f"{predictions.shown} has {rows(predictions.size)}"
        raise Finding(f"{cause}, but {split.shown} has {split.size:,}", _FIX)
    if split.paths and is_blind:
        return np.argsort(np.argsort([blind_name(path) for path in split.paths]))
    return np.arange(split.size)


def _refuse_misnamed_ids(wanted: Extract, predictions: Table, own: str) -> None:
    """Joined by order, shuffled predictions would make any model, or its rival, look bad."""
    if not (others := [name for name in predictions.names if not is_expected(name)]):
        return
    split = wanted.table
    head = predictions.extract(
        lambda cells: {f"k{n}": cells.identifier(name) for n, name in enumerate(others)},
        only_head=True,
    )
    for n, name in enumerate(others):
        (are_ids,) = head.one(
            f"count(DISTINCT k{n}) FILTER (k{n} IN (FROM {wanted.name})) = count(*)"
        )
        pairs = f"{head.name} given JOIN {wanted.name} wanted ON given.rowid = wanted.rowid"
        if are_ids and split.engine.all(f"SELECT 1 FROM {pairs} WHERE k{n} <> id LIMIT 1"):
            cause = f"{predictions.spelt([name])} of {predictions.shown} holds the ids of "
            fix = f"name it {split.spelt([own])}, or remove it if the rows are in the same order"
            raise Finding(f"{cause}{split.shown} in another order", fix)


def _by_id(wanted: Extract, given: Extract) -> NDArray[Any]:
    split, predictions = wanted.table.shown, given.table.shown
    for ids in (wanted, given):
        if (missing := ids.where("id IS NULL")).rows:
            cause = f"the id is missing in {rows(missing.rows)} of {ids.table.shown}"
            raise Finding(cause, "give every row an id", missing.where)
        if (repeated := ids.repeated("id")).rows:
            cause = f"{rows(repeated.rows)} of {ids.table.shown} share their id with another"
            raise Finding(cause, _FIX if ids is given else "make the ids unique", repeated.where)
    found = wanted.table.engine.array(f"""SELECT coalesce(given.rowid, -1) FROM {wanted.name} wanted
        LEFT JOIN {given.name} given USING (id) ORDER BY wanted.rowid""")
    if (lacking := wanted.table.marked(found < 0)).rows:
        cause = f"{predictions} has no prediction for {rows(lacking.rows)} of {split}"
        raise Finding(cause, _FIX, lacking.where)
    if (extra := given.table.marked(np.bincount(found, minlength=given.table.size) == 0)).rows:
        cause = f"{predictions} has {rows(extra.rows)} whose id is not in {split}"
        raise Finding(cause, _FIX, extra.where)
    return found


def _shorten_paths(split: Table, wanted: Extract, given: Extract) -> None:
    """A file may go by its path from the project's root, or by the name that `predict` saw."""
    engine = split.engine
    aliases: dict[str, str] = {}
    for path, (inner,) in zip(split.paths, engine.all(f"FROM {wanted.name}"), strict=True):
        blind = blind_name(path)
        aliases |= dict.fromkeys((inner, path, blind, os.path.splitext(blind)[0]), inner)
    ids = []
    for (spelt,) in engine.all(f"FROM {given.name}"):
        steps = (spelt or "").replace("\\", "/").split("/")
        tails = ("/".join(steps[n:]) for n in range(len(steps)))
        ids.append({"id": next((aliases[it] for it in tails if it in aliases), spelt)})
    (listing := engine.new_path()).write_text(json.dumps(ids), "utf-8")
    source = f"read_json({file_literal(listing)}, format = 'array', columns = {{id: 'VARCHAR'}})"
    engine.run(f"CREATE OR REPLACE TABLE {given.name} AS FROM {source}")
