"""Splits that were saved at different precisions are compared at the coarsest."""

from collections.abc import Collection

from phasegate_hooks.ml import column_hints
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.forms import NUMBER
from phasegate_hooks.ml.tables.table import Table

_ROUNDED = range(4, 11)
"""Decimals that an export cuts numbers to. pandas' `to_json` keeps 10. Fewer may be the data's."""
_FEWEST_STEPS = 1000
_UNROUNDED = _ROUNDED.stop
_DECIMALS = f"""max(CASE WHEN round(x, {_ROUNDED[-1]}) <> x THEN {_UNROUNDED}
    WHEN round(x, {_ROUNDED[0] - 1}) = x THEN 0
    {" ".join(f"WHEN round(x, {n}) = x THEN {n}" for n in _ROUNDED)} END) FILTER (isfinite(x))"""
# Such as 0.10000000149011612: exact as float32, with more digits than one prints.
_IS_WIDENED = """
    bool_and(abs(coalesce(try_cast(x AS FLOAT), 0) - x) <= abs(x) * 1e-14) FILTER (isfinite(x))
    AND bool_or(x <> round(x) AND length(x::VARCHAR) > 12) FILTER (isfinite(x))"""


class Precision:
    def __init__(self, features: dict[Table, list[str]]) -> None:
        parts = [part for table in features for part in table.parts]
        self._singles = {
            name for it in parts for name, c in it.by_name.items() if c.type == "FLOAT"
        }
        decimals: dict[str, set[int]] = {}
        # One file has one precision.
        for table, names in features.items() if parts[1:] else ():
            first = table.parts[0]
            names = [it for it in names if first.form(it) & NUMBER]
            names = [it for it in names if not first.by_name[it].is_integer]
            aggregates = f"{_IS_WIDENED}, {_DECIMALS}, coalesce(max(x) - min(x), 0)"
            found = table.by_column(names, Cells.number, aggregates, only_head=True)
            for name, (is_widened, count, span) in zip(names, found, strict=False):
                self._singles.update([name] if is_widened else ())
                # Rounding so coarsely would make different rows equal.
                is_coarse = span * 10 ** (count or 0) < _FEWEST_STEPS
                decimals.setdefault(name, set()).add(0 if is_coarse else count or 0)
        self._decimals = {
            name: min(counts)
            for name, counts in decimals.items()
            if min(counts) in _ROUNDED and max(counts) == _UNROUNDED
        }
        self._vectors = _vectors(features)

    def key(self, cells: Cells, name: str) -> str:
        """A hash of the value, or null."""
        if name in self._vectors:
            return f"coalesce({_of_vector(cells.text(name))}, {cells.key(name)})"
        return cells.key(name, name in self._singles, self._decimals.get(name))

    def quantity(self, cells: Cells, name: str) -> str:
        """Its number or date, or null."""
        value = cells.quantity(name)
        return f"try_cast({value} AS FLOAT)::DOUBLE" if name in self._singles else value


def _vectors(features: dict[Table, list[str]]) -> Collection[str]:
    """Lists of numbers that the files do not all hold in one way, so that their text differs."""
    parts = [part for table in features for part in table.parts]
    return {
        name
        for table, names in features.items()
        for name in names
        if len({(it.format, it.by_name[name].type) for it in parts if name in it.by_name}) > 1
        and column_hints.holds_vectors(table, name)
    }


def _of_vector(text: str) -> str:
    """One of hundreds of numbers would round another way at any finer precision."""
    numbers = rf"regexp_extract_all({text}, '[^][\s,]+')"
    single = "if(abs(x) < 1000, try_cast(x AS FLOAT)::DOUBLE, x)"
    rounded = f"[round({single}, 4) + 0 FOR x IN [try_cast(it AS DOUBLE) FOR it IN {numbers}]]"
    return f"if(starts_with({text}, '['), hash({rounded}), NULL)"
