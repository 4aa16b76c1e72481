"""What a capture wrote about a table, beside its rows. Names of columns come back folded."""

from typing import NamedTuple

from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.part import folded
from phasegate_hooks.ml.tables.table import Extract, Table

_FOLD_KEYS = ("heldOutIn", "trainedIn")


class Fold(NamedTuple):
    """Which rows of the table it holds out, and which it trains on."""

    held_out: Array
    trained: Array


def knows_source(table: Table) -> bool:
    """False for a user's own table, and for one that 0.2.0 captured. Their figures must stay."""
    return any(mark in table.marks for mark in ("source", "made", "unseen", "folds"))


def columns(table: Table, mark: str) -> list[str]:
    """Those that `source` or `made` lists."""
    return [name for name in map(folded, table.marks.get(mark) or ()) if name in table.names]


def digest(table: Table) -> str | None:
    """The column that stands for all of a row's features, which the table lacks."""
    return folded(name) if (name := table.marks.get("digest")) else None


def has_own_folds(table: Table) -> bool:
    """Each fold has training rows of its own, as in a backtest or in repeated splits."""
    return table.folds is not None and "folds" in table.marks


def fold_columns(table: Table) -> list[str]:
    return [folded(name) for name in table.marks.get("folds", {}).values()]


def fold_lists(cells: Cells) -> dict[str, str]:
    """For an extract: the folds that hold each row out, and those that train on it."""
    names = cells.part.marks["folds"]
    held_out, trained = (cells.part.by_name[folded(names[key])] for key in _FOLD_KEYS)
    return {"held_out": held_out.sql, "trained": trained.sql}


def fold_numbers(lists: Extract) -> list[int]:
    query = f"SELECT DISTINCT unnest(held_out) FROM {lists.name} ORDER BY 1"
    return [number for (number,) in lists.table.engine.all(query)]


def own_folds(table: Table) -> dict[int, Fold]:
    """By their numbers, which start at 1."""
    lists = table.extract(fold_lists)
    return {
        number: Fold(*(lists.mask(f"list_contains({side}, {number})") for side in Fold._fields))
        for number in fold_numbers(lists)
    }
