"""Whether a feature holds the same kind of value in two splits."""

from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.forms import KINDS
from phasegate_hooks.ml.tables.table import Table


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


def is_filled(table: Table, name: str) -> bool:
    """Parquet gives a type even to a column of nothing but nulls."""
    return bool(table.extract(lambda cells: {"x": cells.text(name)}).one("count(x)")[0])


def _are_filled(name: str, *tables: Table) -> bool:
    return all(is_filled(table, name) for table in tables)
