"""Matching another table, of predictions or of labels, to a split's rows: each row exactly once."""

import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.ml.formats.folder import blind_name
from phasegate_hooks.ml.report import Finding, rows
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.engine import file_literal
from phasegate_hooks.ml.tables.table import Extract, Table


class Join:
    """Each way to join gives, for each row of the split, the index of its row in the other."""

    def __init__(self, split: Table, other: Table, noun: str) -> None:
        self._split, self._other, self._noun = split, other, noun
        self._fix = f"give exactly one {noun} for every row"

    def by_id(self, ids: Sequence[str], *, may_have_more: bool = False) -> NDArray[Any] | None:
        """None if either lacks the id. Without `ids`, a column called id will do."""
        split, other, own = self._split, self._other, [*ids] or ["id"]
        aliases = ("id", "path", "file", "file_name") if split.paths else ("id",)
        choices = [own, *([it] for it in aliases if len(own) == 1)]
        theirs = next((names for names in choices if all(map(other.has, names))), None)
        if not theirs or not all(map(split.has, own)):
            return None
        wanted = split.extract(lambda cells: {"id": cells.row_id(own)})
        given = other.extract(lambda cells: {"id": cells.row_id(theirs)})
        if split.paths:
            _shorten_paths(split, wanted, given)
        found = self._matched(wanted, given)
        unused = np.ones(other.size, bool)
        unused[found] = False
        if not may_have_more:
            self._refuse_unknown(unused)
        return found

    def owners(self, ids: Sequence[str]) -> NDArray[Any]:
        """For each row of the other, the index of its row in the split. Its ids may repeat."""
        split, other = self._split, self._other
        names = [other.column(name, "columns.id") for name in ids]
        wanted, given = (
            it.extract(lambda cells: {"id": cells.row_id(names)}) for it in (split, other)
        )
        self._require_unique(wanted, "make the ids unique")
        found = _positions(given, wanted)
        self._refuse_unknown(found < 0)
        return found

    def by_order(self, ids: Sequence[str], own: Sequence[str], target: str = "") -> NDArray[Any]:
        """The columns that both have must agree, except for `own`, which are what is joined."""
        split, other = self._split, self._other
        if other.size != split.size:
            cause = f"{other.shown} has {rows(other.size)}, but {split.shown} has {split.size:,}"
            raise Finding(cause, self._fix)
        if not split.has_plain_order:
            cause = f"{other.shown} has no id, and the ids of {split.shown} are listed in another"
            raise Finding(f"{cause} order than its rows", f"give it {split.spelt(ids)}")
        rest = [name for name in other.parts[0].by_name if name not in own]
        for name in filter(split.has, rest):
            self._refuse_disagreement(name, is_feature=name != target and name in split.names)
        if len(ids) < 2 and split.has(name := next(iter(ids), "id")):
            self._refuse_misnamed_ids(name, [it for it in rest if it in other.names])
        return np.arange(split.size)

    def _matched(self, wanted: Extract, given: Extract) -> NDArray[Any]:
        self._require_unique(wanted, "make the ids unique")
        self._require_unique(given, self._fix)
        split, found = self._split, _positions(wanted, given)
        if (lacking := split.marked(found < 0)).rows:
            cause = f"{self._other.shown} has no {self._noun} for {rows(lacking.rows)}"
            raise Finding(f"{cause} of {split.shown}", self._fix, lacking.where)
        return found

    @staticmethod
    def _require_unique(ids: Extract, fix: str) -> None:
        if (missing := ids.where("id IS NULL")).rows:
            cause = f"the id is missing in {rows(missing.rows)} of {ids.table.shown}"
            raise Finding(cause, "give every row an id", missing.where)
        if (repeated := ids.repeated("id")).rows:
            cause = f"{rows(repeated.rows)} of {ids.table.shown} share their id with another"
            raise Finding(cause, fix, repeated.where)

    def _refuse_unknown(self, is_unknown: NDArray[Any]) -> None:
        split, other = self._split, self._other
        if (extra := other.marked(is_unknown)).rows:
            cause = f"{other.shown} has {rows(extra.rows)} whose id is not in {split.shown}"
            raise Finding(cause, self._fix, extra.where)

    def _refuse_disagreement(self, name: str, *, is_feature: bool) -> None:
        def key(cells: Cells) -> dict[str, str]:
            return {"x": cells.key(name, is_single=True)}

        ours, theirs = (it.extract(key).array("hash(x)") for it in (self._split, self._other))
        if not (differing := self._other.marked(ours != theirs)).rows:
            return
        ours.sort()
        theirs.sort()
        # A scaled feature says nothing about the order. Nor does a new index, or a prediction
        # under the target's name, unless it has the very same values.
        is_known = ours[np.searchsorted(ours[:-1], theirs)] == theirs
        if is_known.mean() > 0.5 if is_feature else (ours == theirs).all():
            column = self._split.spelt([name]) if name in self._split.names else "the index"
            cause = f"{self._other.shown} is not in the order of {self._split.shown}: {column}"
            fix = "name what identifies a row under columns.id, or write both in one order"
            raise Finding(f"{cause} differs in {rows(differing.rows)}", fix, differing.where)

    def _refuse_misnamed_ids(self, own: str, others: list[str]) -> None:
        """Joined by order, shuffled predictions would make any model, or its rival, look bad."""
        if not others:
            return
        split, other = self._split, self._other
        wanted = split.extract(lambda cells: {"id": cells.identifier(own)})
        head = other.extract(
            lambda cells: {f"k{n}": cells.identifier(name) for n, name in enumerate(others)},
            only_head=True,
        )
        for n, name in enumerate(others):
            (are_ids,) = head.one(
                f"count(DISTINCT k{n}) FILTER (k{n} IN (FROM {wanted.name})) = count(*)"
            )
            pairs = f"{head.name} given JOIN {wanted.name} wanted ON given.rowid = wanted.rowid"
            if are_ids and split.engine.all(f"SELECT 1 FROM {pairs} WHERE k{n} <> id LIMIT 1"):
                cause = f"{other.spelt([name])} of {other.shown} holds the ids of "
                fix = (
                    f"name it {split.spelt([own])}, or remove it if the rows are in the same order"
                )
                raise Finding(f"{cause}{split.shown} in another order", fix)


def _positions(sought: Extract, among: Extract) -> NDArray[Any]:
    """For each id that is sought, the index of its row among the others, or -1."""
    return sought.table.engine.array(f"""SELECT coalesce(among.rowid, -1)::INT
        FROM {sought.name} sought LEFT JOIN {among.name} among USING (id)
        ORDER BY sought.rowid""")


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
