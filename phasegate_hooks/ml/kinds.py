"""Whether a feature holds the same kind of value in two splits."""

from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.forms import KINDS, NUMBER, Form, fits
from phasegate_hooks.ml.tables.table import Table

_DECORATED = r"[^\d<>+]*\d[\d.,' ]*[^\d<>+]*"
"""Such as (0.477), $5 or 12%. Not 5+ or <0.1, which have no plainer spelling."""
_BY_CHANCE = 0.001


def kinds(table: Table, name: str) -> list[str]:
    return [kind for kind, forms in KINDS.items() if table.form(name) & forms]


def are_disjoint(name: str, earlier: Table, later: Table) -> bool:
    """Then no value of the one can equal a value of the other."""
    first, second = kinds(earlier, name), kinds(later, name)
    return bool(first and second) and not {*first} & {*second} and _are_filled(name, earlier, later)


def mismatch(name: str, earlier: Table, later: Table, where: str = "") -> Finding:
    first, second = (" and ".join(kinds(table, name)) for table in (earlier, later))
    return Finding(
        f"{earlier.spelt([name])} holds {first} in {earlier.shown}, but {second} in {later.shown}",
        f"write it the same way in both, or list it under columns.ignore in {ML_FILE}",
        where,
    )


def refuse_decorated(name: str, plain: Table, other: Table) -> None:
    """A number that only one split writes as (0.477) would never equal its copy, -0.477."""
    is_plain = plain.form(name) & NUMBER and not plain.form(name) & Form.TEXT
    if not is_plain or not other.form(name) & Form.TEXT:
        return
    found = other.extract(lambda cells: {"cell": cells.text(name), "x": cells.quantity(name)})
    decorated = found.where(f"x IS NULL AND {fits('cell', _DECORATED)}")
    if (1 - decorated.rows / other.size) ** plain.size < _BY_CHANCE:
        raise mismatch(name, plain, other, decorated.where)


def is_filled(table: Table, name: str) -> bool:
    """Parquet gives a type even to a column of nothing but nulls."""
    return bool(table.extract(lambda cells: {"x": cells.text(name)}).one("count(x)")[0])


def _are_filled(name: str, *tables: Table) -> bool:
    return all(is_filled(table, name) for table in tables)
