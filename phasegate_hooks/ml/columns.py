"""A look at a table's columns, for those who write ml.yml."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.ml.labels import looks_like_classes
from phasegate_hooks.ml.tables import folder, opening
from phasegate_hooks.ml.tables.engine import Engine
from phasegate_hooks.ml.tables.part import folded


class Columns(NamedTuple):
    names: list[str]
    """As the table spells them, without a data frame's index."""
    is_folder: bool
    """Its rows are files, and it needs no `columns`."""
    has_classes: bool
    """The column asked about is text, or has just two values."""


def describe(path: str, column: str | None = None) -> Columns:
    """`path` is as in ml.yml, from the current folder. Raises `report.Finding` for bad data."""
    wanted = folded(column or "")
    with tempfile.TemporaryDirectory() as scratch:
        table = opening.table(Engine(Path(scratch)), path, wanted.__eq__, folder.Names())
        has_classes = wanted in table.names and looks_like_classes(table, wanted)
        return Columns(list(table.names.values()), bool(table.paths), has_classes)
