"""The project's splits, and the roles of their columns."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from phasegate_hooks.contract.builtins import SPLITS
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.tables import folder, opening
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.engine import Engine
from phasegate_hooks.ml.tables.part import folded
from phasegate_hooks.ml.tables.table import Table

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Splits:
    """Some splits, read together. A role is a column's folded name, or None."""

    def __init__(self, job: Job, *splits: str) -> None:
        self._job = job
        paths = {split: job.need(f"data.{split}") for split in splits}
        self.engine = Engine(job.scratch, job.show)
        self._given = job.get("columns") or {}
        names = folder.Names(**{k: v for k, v in self._given.items() if k in folder.Names._fields})
        target = folded(names.target)
        self.tables = {
            split: opening.table(self.engine, path, target.__eq__, names)
            for split, path in paths.items()
        }
        if all(table.paths for table in self.tables.values()):
            self._given = names._asdict() | self._given
        peers = [part for table in self.tables.values() for part in table.parts]
        for table in self.tables.values():
            table.peers = peers
        self.ignored = [folded(name) for name in self._given.get("ignore", ())]
        self.target = self.role("target") or ""
        if not self.target:
            raise job.lacks("columns.target")

    @classmethod
    def all(cls, job: Job) -> "Splits":
        return cls(job, *(it for it in SPLITS if it != "validation" or job.get(f"data.{it}")))

    def __getitem__(self, split: str) -> Table:
        return self.tables[split]

    def role(self, role: str, *within: Table) -> str | None:
        """The column must be in those tables, or else in all."""
        if not (name := self._given.get(role)):
            return None
        for table in within or self.tables.values():
            table.column(name, f"columns.{role}")
        return folded(name)

    def features(self, table: Table) -> list[str]:
        others = {self.target, self.role("id"), *self.ignored}
        return [name for name in table.names if name not in others]

    def excepted(self, names: Iterable[str]) -> set[str]:
        first = next(iter(self.tables.values()))
        return {first.column(name, f"except in {self._job.file}") for name in names}

    def key(self, cells: Cells, name: str) -> str:
        """A hash of a feature's value, or null."""
        if name == self._group:
            return hashed(cells.identifier(name))
        return cells.key(name, is_single=name in self._singles)

    def quantity(self, cells: Cells, name: str) -> str:
        """A feature's number or date, or null."""
        value = cells.quantity(name)
        return f"try_cast({value} AS FLOAT)::DOUBLE" if name in self._singles else value

    def groups(self, table: Table) -> "NDArray[Any] | None":
        """A hash of each row's group. A row without one is a group of its own."""
        if not (name := self.role("group", table)):
            return None
        found = table.extract(lambda cells: {"g": cells.identifier(name)})
        return found.array("if(g IS NULL, hash(rowid), hash(g))")

    @cached_property
    def _group(self) -> str | None:
        return self.role("group")

    @cached_property
    def _singles(self) -> set[str]:
        """The features that some file holds as float32, or once did."""
        found = set()
        for table in self.tables.values():
            for part in table.parts:
                found |= {name for name, it in part.by_name.items() if it.type == "FLOAT"}
            found |= _widened(table, [it for it in self.features(table) if it != self._group])
        return found


def hashed(sql: str) -> str:
    return f"nullif(hash({sql}), hash(NULL))"


def _widened(table: Table, names: list[str]) -> set[str]:
    """Those like 0.10000000149011612: exact as float32, with more digits than one prints."""
    if not names:
        return set()
    head = table.extract(
        lambda cells: {"numbers": f"[{', '.join(map(cells.number, names))}]"}, only_head=True
    )
    found = table.engine.all(f"""
        SELECT n FROM (SELECT unnest(numbers) AS x, generate_subscripts(numbers, 1) AS n,
            try_cast(x AS FLOAT) AS single FROM {head.name}) WHERE isfinite(x) GROUP BY n
        HAVING bool_and(abs(coalesce(single, 0) - x) <= abs(x) * 1e-14)
        AND bool_or(x <> round(x) AND length(x::VARCHAR) > 12)""")
    return {names[n - 1] for (n,) in found}
