"""Which rows of a split are scored, and in which folds. Repeats hold a row out several times."""

from typing import NamedTuple

import numpy as np

from phasegate_hooks.ml.joining import Join
from phasegate_hooks.ml.report import Finding, rows
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables.table import Table


class HeldOut(NamedTuple):
    """An entry for each time that a row is held out."""

    rows: Array
    """The index of each entry's row in the split, in ascending order."""
    folds: Array | None

    @classmethod
    def of(cls, split: Table) -> "HeldOut":
        if split.folds is None or not (repeats := split.marks.get("folds")):
            return cls(np.arange(split.size, dtype=np.int32), split.folds)
        name = split.column(repeats["heldOutIn"], "its folds")
        lists = split.extract(lambda cells: {"folds": cells.part.by_name[name].sql})
        entries = f"SELECT rowid AS n, unnest(folds) AS fold FROM {lists.name} ORDER BY n, fold"
        return cls(*split.engine.arrays(entries))

    def only(self, mask: Array) -> "HeldOut":
        return HeldOut(self.rows[mask], None if self.folds is None else self.folds[mask])

    def matched(
        self, split: Table, predictions: Table, ids: list[str], *, may_have_more: bool
    ) -> Array:
        """For each entry, the index of its prediction, or -1."""
        given, wanted = Join(split, predictions, "prediction").owners(ids), self.rows
        if self.folds is not None and (column := predictions.marks.get("fold")):
            name = predictions.column(column, "its folds")
            folds = predictions.extract(lambda cells: {"x": cells.number(name)})
            given = given + split.size * folds.array("coalesce(x, -1)::BIGINT")
            wanted = wanted + split.size * self.folds.astype(np.int64)
        order = np.argsort(given)
        found = order[np.searchsorted(given[order][:-1], wanted)]
        found[given[found] != wanted] = -1
        is_extra = np.isin(given, wanted) if may_have_more else np.ones(predictions.size, bool)
        is_extra[found[found >= 0]] = False
        if (extra := predictions.marked(is_extra)).rows:
            cause = f"{predictions.shown} has {rows(extra.rows)} too many for {split.shown}"
            raise Finding(cause, "give one prediction for each held-out row", extra.where)
        return found
