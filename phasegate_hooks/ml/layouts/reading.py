"""From a split or a table of predictions, as ml.yml describes it, to its rows."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.contract.keys import Document, as_list
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.ml_keys import as_map
from phasegate_hooks.ml import project_files
from phasegate_hooks.ml.formats import folder, opening
from phasegate_hooks.ml.layouts import items, label_files, selection
from phasegate_hooks.ml.logs import opening as logs
from phasegate_hooks.ml.report import Finding, quoted
from phasegate_hooks.ml.tables import fields
from phasegate_hooks.ml.tables.engine import Engine
from phasegate_hooks.ml.tables.part import Expected, IsExpected, folded
from phasegate_hooks.ml.tables.table import STACKING, Table


class Layout(NamedTuple):
    key: str
    """Its place in ml.yml, such as data.train."""
    given: Document

    @classmethod
    def of(cls, key: str, value: Any) -> "Layout":
        if "path" not in (given := as_map(value)):
            raise Finding(f"{key} has no path in {ML_FILE}", "add it, as in {path: data/all.csv}")
        return cls(key, given)

    @property
    def shown(self) -> str:
        """Several splits may have one file."""
        is_part = "where" in self.given or "ids" in self.given
        path: str = self.given["path"]
        return f"{path} ({self.key.partition('.')[2]})" if is_part else path


class Reader:
    """Reads each file once, however many splits it holds and however many checks need it."""

    def __init__(self, engine: Engine, columns: Document) -> None:
        self.target: str = columns.get("target", "")
        """As ml.yml spells it, or else the first file of labels."""
        self._engine, self._columns = engine, columns
        self._ids = [folded(name) for name in as_list(columns.get("id"))]

    def split(self, layout: Layout) -> Table:
        given = layout.given
        named = [self.target or folder.Names().target, *given.get("where", ())]
        whole = self._whole(layout, named)
        self._refuse_stacked(whole)
        roles = (self._columns.get(it) for it in ("id", "group", "time", "text", "file"))
        whole = fields.with_named(whole, chain.from_iterable(map(as_list, roles)))
        mask, table = self._selected(whole, layout)
        if path := given.get("labels"):
            table, self.target = label_files.with_labels(
                whole, mask, table, path, self._ids, self.target
            )
        if not table.paths and (column := self._columns.get("file")):
            table = _with_files(table, table.column(column, "columns.file"), layout)
        if column := given.get("folds"):
            table = table.with_index(name := table.column(column, f"{layout.key}.folds"))
            table.folds = selection.folds(table, name)
        return table

    def predictions(self, layout: Layout, is_expected: IsExpected) -> Table:
        given = layout.given
        roles = {folded(given[it]): it for it in ("prediction", "score") if it in given}
        whole = self._whole(layout, roles, is_expected)
        _, table = self._selected(whole, layout)
        for name, role in roles.items():
            table.column(name, f"{layout.key}.{role}")
        # A column that has the name of a role, but not the role, stands aside.
        names = {role: f"other {role}" for role in roles.values()} | roles
        if not roles and all(map(str.isdigit, table.names)):
            is_one = len(table.names) == 1
            names = {name: "prediction" if is_one else f"score_{name}" for name in table.names}
            # A data frame's 0, 1, 2 only number its columns.
            table = table.with_parts([replace(part, has_header=False) for part in table.parts])
        return table.with_columns(lambda it: it._replace(name=names.get(folded(it.name), it.name)))

    def scores(self, layout: Layout, names: Collection[str]) -> Table:
        """A row for each attempt at an item, from a tool's log or from a table."""
        path = layout.given["path"]
        log = self._engine.kept(
            project_files.version(path), partial(logs.table, self._engine, path)
        )
        whole = log or self._whole(layout, [*names, *self._ids, "id"])
        if log and (wanted := layout.given.get("where")):
            where = items.with_tasks_of_group(log, wanted)
            layout = layout._replace(given={**layout.given, "where": where})
        _, table = self._selected(whole, layout)
        if items.is_log(table):
            items.refuse_several(table, layout.key, names)
        return table

    def _whole(self, layout: Layout, named: Iterable[str], also: IsExpected | None = None) -> Table:
        """The table is expected to have the columns that are `named`, or that `also` accepts."""
        path, header = layout.given["path"], layout.given.get("header")
        given = {it: as_list(self._columns.get(it)) for it in folder.Names._fields}
        names = folder.Names(**{role: found[0] for role, found in given.items() if found})
        return opening.table(self._engine, path, Expected.of(named, header, also), names)

    def _selected(self, whole: Table, layout: Layout) -> tuple[NDArray[Any], Table]:
        wanted, has_plain_order = layout.given.get("where", {}), True
        mask = selection.where(whole, wanted, layout.key) if wanted else np.ones(whole.size, bool)
        if path := layout.given.get("ids"):
            if not self._ids:
                cause = f"{layout.key}.ids needs columns.id, which {ML_FILE} does not give"
                raise Finding(cause, "name the column that has those ids")
            ids = [whole.column(name, "columns.id") for name in self._ids]
            listed, has_plain_order = selection.listed(whole, path, ids)
            if not (mask := mask & listed).any():
                raise Finding(f"{path} lists no row that fits {layout.key}.where", "correct either")
        table = whole.only(mask, layout.shown).with_index(*map(folded, wanted))
        table.has_plain_order = has_plain_order
        return mask, table

    def _refuse_stacked(self, table: Table) -> None:
        """Features and labels under one glob would be read as twice the rows."""
        first, *others = ({*part.by_name} & {*table.names} - {*self._ids} for part in table.parts)
        target = folded(self.target)
        for part, names in zip(table.parts[1:], others, strict=True):
            if not first & names or (target in first) != (target in names):
                files = f"{table.parts[0].file.shown} and {part.file.shown}"
                cause = f"{files} have different columns, so they are no parts of one table"
                raise Finding(cause, f"narrow {table.shown} down. {STACKING}")


def _with_files(table: Table, name: str, layout: Layout) -> Table:
    # Without the folder, nobody could tell when a file has changed.
    if "files" not in layout.given:
        fix = f"in {ML_FILE}, write it as {{path: {quoted(layout.given['path'])}, files: FOLDER}}"
        raise Finding(f"{layout.key} does not say where the files of columns.file are", fix)
    paths = folder.located(table, name, layout.given["files"])
    return folder.with_contents(table, paths).with_index(name)
