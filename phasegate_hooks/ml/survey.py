"""A look at the project's tables, for those who write ml.yml."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from phasegate_hooks.contract.keys import Document
from phasegate_hooks.contract.ml_keys import as_map
from phasegate_hooks.ml import column_hints, labels
from phasegate_hooks.ml.formats import folder
from phasegate_hooks.ml.formats.csv_header import NoHeader
from phasegate_hooks.ml.layouts.reading import Layout, Reader
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.engine import Engine
from phasegate_hooks.ml.tables.part import folded
from phasegate_hooks.ml.tables.table import Table

_FEW_VALUES = 30

T = TypeVar("T")


class Outline(NamedTuple):
    names: list[str] = []  # noqa: RUF012
    """As the table spells them, without a data frame's index."""
    rows: int = 0
    is_folder: bool = False
    """Its rows are files, and it needs no `columns`."""
    target: str = ""
    """The name of the column that came from a file of labels."""
    fault: Finding | None = None

    @property
    def lacks_header(self) -> bool:
        return isinstance(self.fault, NoHeader)


class Survey:
    """Each method takes a split as ml.yml would give it, with paths from the current folder.

    Only `outline` tells of a table that cannot be read. The others then know nothing.
    """

    def __init__(self, scratch: Path, target: str | None) -> None:
        self._engine, self._target = Engine(scratch), target
        self._read: dict[str, tuple[Table, str] | Finding] = {}

    def outline(self, split: Any, columns: Document | None = None) -> Outline:
        if isinstance(found := self._table(split, columns or {}), Finding):
            return Outline(fault=found)
        table, target = found
        return Outline([*table.names.values()], table.size, bool(table.paths), target)

    def has_classes(self, split: Any, column: str, columns: Document) -> bool:
        return bool(self._ask(split, column, labels.looks_like_classes, columns))

    def is_unlabelled(self, split: Any, column: str) -> bool:
        return bool(self._ask(split, column, labels.is_unlabelled))

    def values(self, split: Any, column: str) -> list[str]:
        """The values of a column, if it has only a few."""

        def few(table: Table, name: str) -> list[str]:
            found = table.extract(lambda cells: {"x": cells.text(name)})
            query = f"SELECT DISTINCT x FROM {found.name} WHERE x NOTNULL ORDER BY x"
            values = table.engine.all(f"{query} LIMIT {_FEW_VALUES + 1}")
            return [value for (value,) in values] if len(values) <= _FEW_VALUES else []

        return self._ask(split, column, few) or []

    def names_files(self, split: Any, column: str) -> bool:
        return bool(self._ask(split, column, column_hints.holds_file_names))

    def has_files_in(self, split: Any, column: str, place: str) -> bool:
        """Most of them, since the check is to name those that are missing."""

        def test(table: Table, name: str) -> bool:
            return 2 * sum(map(bool, folder.sought(table, name, place))) > table.size

        return bool(self._ask(split, column, test))

    def _ask(
        self,
        split: Any,
        column: str,
        of: Callable[[Table, str], T],
        columns: Document | None = None,
    ) -> T | None:
        found = self._table(split, columns or {})
        with suppress(Finding):
            if not isinstance(found, Finding) and found[0].has(folded(column)):
                return of(found[0], folded(column))
        return None

    def _table(self, split: Any, columns: Document) -> tuple[Table, str] | Finding:
        if (key := repr((split, columns))) not in self._read:
            reader = Reader(self._engine, {"target": self._target or "", **columns})
            try:
                table = reader.split(Layout.of("data.train", split))
                self._read[key] = table, reader.target if "labels" in as_map(split) else ""
            except Finding as finding:
                self._read[key] = finding
        return self._read[key]
