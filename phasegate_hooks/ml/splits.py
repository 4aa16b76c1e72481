"""The project's splits, and the roles of their columns."""

import difflib
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from phasegate_hooks.contract.keys import as_list
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.ml_keys import SPLITS, has_folds, has_scores, is_served_by_folds
from phasegate_hooks.ml import labels, marks
from phasegate_hooks.ml.formats import folder
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.layouts import items
from phasegate_hooks.ml.layouts.reading import Layout, Reader
from phasegate_hooks.ml.precision import Precision
from phasegate_hooks.ml.report import Finding, quoted
from phasegate_hooks.ml.tables import fields
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.engine import engine_for
from phasegate_hooks.ml.tables.part import folded
from phasegate_hooks.ml.tables.table import Table


class Splits:
    """Some splits, read together. A role is a column's folded name, or None."""

    def __init__(self, job: Job, *splits: str) -> None:
        self._job = job
        self._fields: dict[str, list[str]] = {}
        self.engine = engine_for(job)
        self._given = job.get("columns") or {}
        self.reader = Reader(self.engine, self._given)
        if has_scores(job.ml):
            self._read_items(splits)
            return
        stored = {it: "train" if is_served_by_folds(job.ml, it) else it for it in splits}
        layouts = {it: Layout.of(f"data.{it}", job.need(f"data.{it}")) for it in stored.values()}
        read = {split: self.reader.split(layout) for split, layout in layouts.items()}
        self.tables = {it: read[it] if it in read else _held_out(read["train"]) for it in splits}
        if all(table.paths for table in self.tables.values()):
            self._given = folder.Names()._asdict() | self._given
        self._introduce_peers()
        self.ignored = [folded(name) for name in self._given.get("ignore", ())]
        received = self._marked(True) | self._made
        if names := [name for name in self._given.get("ignore", ()) if folded(name) in received]:
            cause = f"columns.ignore lists {quoted(names[0])}, but the captured model received it"
            raise Finding(cause, "keep it from the model in your code, and record the run again")
        if not (target := self.reader.target or self._given.get("target")):
            raise job.lacks("columns.target")
        self.target = folded(target)
        for split, table in self.tables.items():
            self._require_labels(split, table, target)

    @classmethod
    def all(cls, job: Job) -> "Splits":
        """Those that ml.yml gives. Folds are within train."""
        optional = SPLITS[1:] if has_folds(job.ml) else ["validation"]
        return cls(job, *(it for it in SPLITS if it not in optional or job.get(f"data.{it}")))

    def unnested(self) -> "Splits":
        """Each field of a feature that holds objects becomes a feature, named as in meta.url."""
        roles = {*self.untyped(), self.role("time")}
        parts = [part for table in self.tables.values() for part in table.parts]
        for name in self.features(self["train"]):
            if name not in roles and (found := fields.of(parts, name)):
                self._fields[name] = [fields.name_of(name, it) for it in found]
                tables = self.tables.items()
                self.tables = {split: fields.in_place_of(it, name, found) for split, it in tables}
        self._introduce_peers()
        return self

    def __getitem__(self, split: str) -> Table:
        return self.tables[split]

    def role(self, role: str, *within: Table) -> str | None:
        return next(iter(self.roles(role, *within)), None)

    def roles(self, role: str, *within: Table) -> list[str]:
        """The columns of a role that may have several. They must be in those tables, or in all."""
        names = as_list(self._given.get(role))
        for table in within or self.tables.values():
            for name in names:
                table.column(name, f"columns.{role}")
        return [*map(folded, names)]

    def features(self, table: Table) -> list[str]:
        others = {
            self.target,
            *self.roles("id"),
            *self.ignored,
            *self._indexes,
            *self._marked(False),
        }
        return [name for name in table.names if name not in others]

    def unreceived(self) -> list[str]:
        """The columns of every split that a capture saw the model go without."""
        others = {self.target, *self.roles("id"), *self.ignored, *self._made}
        names = sorted(self._marked(False) - others)
        return [it for it in names if all(it in table.names for table in self.tables.values())]

    def untyped(self) -> set[str]:
        """Groups and texts are read as text, whatever they look like."""
        return {*self.roles("group"), *self.roles("text")}

    def excepted(self, names: Iterable[str]) -> set[str]:
        first = next(iter(self.tables.values()))
        if "made" in first.marks:
            # Which of a matrix's columns are captured changes from run to run.
            names = [name for name in names if first.has(folded(name))]
        columns = (first.column(name, f"except in {self._job.file}") for name in names)
        return {it for name in columns for it in self._fields.get(name, [name])}

    def key(self, cells: Cells, name: str) -> str:
        """A hash of a feature's value, or null."""
        if name == self._group:
            return hashed(cells.identifier(name))
        return self._precision.key(cells, name)

    def quantity(self, cells: Cells, name: str) -> str:
        """A feature's number or date, or null."""
        return self._precision.quantity(cells, name)

    def groups(self, table: Table) -> NDArray[Any] | None:
        """A hash of each row's group. A row without one is a group of its own."""
        if not (name := self.role("group", table)):
            return None
        found = table.extract(lambda cells: {"g": cells.identifier(name)})
        return found.array("if(g IS NULL, hash(rowid), hash(g))")

    def _introduce_peers(self) -> None:
        peers = [part for table in self.tables.values() for part in table.parts]
        for table in self.tables.values():
            table.peers = peers

    def _read_items(self, splits: Iterable[str]) -> None:
        """Where scores are given, a split has no target, and its log can stand in for it."""
        job, ids = self._job, [*map(folded, as_list(self._given.get("id")))]
        if "train" in splits:
            fix = "give it a rival's scores as against" if "against" in job.options else "remove it"
            cause = f"{job.uses} needs a target, and task: scores has none"
            raise Finding(cause, f"in {job.file}, {fix}")
        self.tables, self.ignored, self.target = {}, [], ""
        for split in splits:
            if (given := job.get(key := f"data.{split}")) or job.get("predict"):
                self.tables[split] = self.reader.split(Layout.of(key, given or job.need(key)))
            else:
                layout = Layout.of(key := f"predictions.{split}", job.need(key))
                self.tables[split] = items.of(
                    self.reader.scores(layout, job.get("accept") or ()), ids
                )

    def _require_labels(self, split: str, table: Table, target: str) -> None:
        # Without the column, it is a matter of spelling if train lacks it too, or one is like it.
        train = self.tables.get("train")
        is_misspelt = difflib.get_close_matches(self.target, table.names, cutoff=0.8)
        if is_misspelt or (train and not train.has(self.target)):
            table.column(target, "columns.target")
        if split != "train" and labels.is_unlabelled(table, self.target):
            why = (
                "is empty or -1 in every row"
                if table.has(self.target)
                else "is not among its columns"
            )
            fix = (
                f"in {ML_FILE}, make data.{split} rows that have labels: hold out a part of train, "
            )
            fix += "or leave it blank and give train folds. If its labels lie apart, add labels"
            raise Finding(f"{table.shown} is unlabelled: {quoted(target)} {why}", fix)

    def _marked(self, is_received: bool) -> set[str]:
        parts = (part for table in self.tables.values() for part in table.parts)
        return {
            name
            for part in parts
            for name, it in part.by_name.items()
            if it.is_received is is_received
        }

    @property
    def _made(self) -> set[str]:
        return {name for table in self.tables.values() for name in marks.columns(table, "made")}

    @property
    def _indexes(self) -> set[str]:
        """What is an index in one split is no feature in another."""
        parts = (part for table in self.tables.values() for part in table.parts)
        return {name for part in parts for name, it in part.by_name.items() if it.is_index}

    @cached_property
    def _group(self) -> str | None:
        return self.role("group")

    @cached_property
    def _precision(self) -> Precision:
        tables, group = self.tables.values(), self._group
        return Precision({it: [n for n in self.features(it) if n != group] for it in tables})


def _held_out(train: Table) -> Table:
    assert train.folds is not None
    return train.only(train.folds >= 0, f"the folds of {train.shown}")


def hashed(sql: str) -> str:
    return f"nullif(hash({sql}), hash(NULL))"
