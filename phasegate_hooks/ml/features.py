"""A split's features, stored so that they can be looked at one by one."""

from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables import forms
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.table import Table


def is_ordered(table: Table, name: str) -> bool:
    return bool(table.form(name) & (forms.NUMBER | forms.DATE))


def has_text(table: Table, name: str) -> bool:
    return bool(table.form(name) & Form.TEXT)


class Stored:
    """`ordered` features as numbers, and `named` ones as hashes. Each maps to its column."""

    def __init__(self, splits: Splits, table: Table, ordered: list[str], named: list[str]) -> None:
        def select(cells: Cells) -> dict[str, str]:
            numbers = {column: splits.quantity(cells, it) for it, column in self.ordered.items()}
            return numbers | {column: splits.key(cells, it) for it, column in self.named.items()}

        self.table = table
        self.ordered = {name: f"x{n}" for n, name in enumerate(ordered)}
        self.named = {name: f"k{n}" for n, name in enumerate(named)}
        self.extract = table.extract(select)

    def numbers(self, name: str) -> Array:
        return self.extract.numbers(self.ordered[name])
