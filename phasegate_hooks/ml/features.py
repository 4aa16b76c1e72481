"""A split's features, stored so that they can be looked at one by one."""

from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.tables import forms
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.table import Extract, Table


def is_ordered(table: Table, name: str) -> bool:
    return bool(table.form(name) & (forms.NUMBER | forms.DATE))


def has_text(table: Table, name: str) -> bool:
    return bool(table.form(name) & Form.TEXT)


def stored(splits: Splits, table: Table, ordered: list[str], named: list[str]) -> Extract:
    """`x0`, `x1`... are the ordered features as numbers, `k0`, `k1`... the named as hashes."""

    def select(cells: Cells) -> dict[str, str]:
        numbers = {f"x{n}": splits.quantity(cells, name) for n, name in enumerate(ordered)}
        return numbers | {f"k{n}": splits.key(cells, name) for n, name in enumerate(named)}

    return table.extract(select)
