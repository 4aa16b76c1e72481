"""A split's features, stored so that they can be looked at one by one."""

from functools import partial

import numpy as np

from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables import forms
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.part import WIDE
from phasegate_hooks.ml.tables.table import Table

_CELLS_AT_ONCE = 2**22


def is_ordered(table: Table, name: str) -> bool:
    return bool(table.form(name) & (forms.NUMBER | forms.DATE))


def has_text(table: Table, name: str) -> bool:
    return bool(table.form(name) & Form.TEXT)


class Stored:
    """`ordered` features as numbers, and `named` ones as hashes. Each maps to its SQL."""

    def __init__(self, splits: Splits, table: Table, ordered: list[str], named: list[str]) -> None:
        def select(cells: Cells) -> dict[str, str]:
            read = partial(splits.quantity, cells)
            numbers = {
                column: f"{cells.each(names, read)}::DOUBLE[]" if width > 1 else read(names[0])
                for column, names in self._blocks.items()
            }
            return numbers | {column: splits.key(cells, it) for it, column in self.named.items()}

        # Planning a query costs more than reading a short column, so many share one list.
        width = min(len(ordered), _CELLS_AT_ONCE // table.size)
        self._width = width = width if width > WIDE else 1
        self._blocks = {f"x{n}": ordered[n : n + width] for n in range(0, len(ordered), width)}
        self._places = {
            name: (column, place)
            for column, names in self._blocks.items()
            for place, name in enumerate(names)
        }
        self._loaded: dict[str, Array] = {}
        self._sampled_rows: Array = np.zeros(0, int)
        self._samples: dict[str, Array | None] = {}
        self.table = table
        self.ordered = {
            name: f"{column}[{place + 1}]" if width > 1 else column
            for name, (column, place) in self._places.items()
        }
        self.named = {name: f"k{n}" for n, name in enumerate(named)}
        self.extract = table.extract(select)

    def numbers(self, name: str) -> Array:
        values = self._fetched(name)
        if name in self._samples:
            self._samples[name] = values[self._sampled_rows]
        return values

    def keep_sample(self, names: list[str], rows: Array) -> None:
        """Keep these rows whenever one of the columns is fetched, which is slow for a long one."""
        self._sampled_rows, self._samples = rows, dict.fromkeys(names)

    def sample(self, name: str) -> Array:
        kept = self._samples[name]
        return self._fetched(name)[self._sampled_rows] if kept is None else kept

    def _fetched(self, name: str) -> Array:
        column, place = self._places[name]
        if self._width == 1:
            return self.extract.numbers(column)
        if column not in self._loaded:
            cells = self.extract.array(f"unnest([coalesce(x, 'nan'::DOUBLE) FOR x IN {column}])")
            self._loaded = {column: cells.reshape(self.table.size, -1).T.copy()}
        return np.asarray(self._loaded[column][place])
