"""One file of a table, as a query."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml.report import Finding, quoted
from phasegate_hooks.ml.tables import forms
from phasegate_hooks.ml.tables.engine import Engine, ReadError
from phasegate_hooks.ml.tables.forms import Form, Hint

HEAD_ROWS = 1000
_FEW_CELLS = 200_000
WIDE = 100
"""For more columns, a query says once what to do with a list of them. DuckDB takes about a
millisecond to plan each column's expression, however few the rows."""
_INTEGER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER")
_OTHER_NUMBER = re.compile(r"FLOAT|DOUBLE|BOOLEAN|DECIMAL\S+\)")
_DATE = re.compile(r"DATE|TIMESTAMP[\w ]*")


IsExpected = Callable[[str], bool]
"""Is this, folded, the name of a column that the table should have?"""


class Expected(NamedTuple):
    """What is known of a table's columns before it is read."""

    named: frozenset[str] = frozenset()
    header: tuple[str, ...] | bool | None = None
    """As ml.yml gives it: names for a file that has none, or whether its first row has them."""
    also: IsExpected | None = None

    @classmethod
    def of(cls, named: Iterable[str], header: Any, also: IsExpected | None = None) -> "Expected":
        header = tuple(header) if isinstance(header, list) else header
        return cls(frozenset(map(folded, named)), header, also)

    def has(self, name: str) -> bool:
        return name in self.named or bool(self.also and self.also(name))

    def names(self, file: "File", width: int) -> list[str]:
        """For a file that does not name its columns."""
        if not isinstance(self.header, Sequence):
            return [str(n) for n in range(width)]
        if len(self.header) != width:
            cause = f"{file.shown} has {counted(width, 'column')}, but its header in {ML_FILE}"
            raise Finding(f"{cause} names {len(self.header)}", "give each column one name")
        return [*self.header]


class File(NamedTuple):
    path: Path
    shown: str
    is_gzipped: bool = False


class Column(NamedTuple):
    name: str
    sql: str
    """Its name in queries, which is never the user's."""
    type: str = "VARCHAR"
    is_index: bool = False
    """It only names or arranges the rows, as a data frame's index does, and is no feature."""
    classes: tuple[str, ...] = ()
    """The names that the file gives to the values 0, 1, 2..."""
    is_received: bool | None = None
    """Whether the model got it, where a capture knows."""

    @property
    def is_integer(self) -> bool:
        return bool(_INTEGER.fullmatch(self.type))

    @property
    def is_number(self) -> bool:
        return self.is_integer or bool(_OTHER_NUMBER.fullmatch(self.type))

    @property
    def is_date(self) -> bool:
        return bool(_DATE.fullmatch(self.type))

    @property
    def is_text(self) -> bool:
        return self.type == "VARCHAR" or not (self.is_number or self.is_date)

    @property
    def blob(self) -> str | None:
        """Its bytes, if it has any. Hugging Face stores an image as {bytes, path}."""
        if re.match(r'STRUCT\((.*, )?"?bytes"? BLOB.*\)$', self.type):
            return f"{self.sql}.bytes"
        return self.sql if self.type == "BLOB" else None

    @property
    def text(self) -> str:
        if self.type == "VARCHAR":
            return self.sql
        if self.type == "BLOB":
            return f"'#' || sha256({self.sql})"
        if self.blob:
            # An embedded image or sound is the same under any file name.
            has_path = re.search(r'[( ]"?path"? VARCHAR[,)]', self.type)
            unembedded = f"{self.sql}.path" if has_path else f"to_json({self.sql})::VARCHAR"
            return f"coalesce('#' || sha256({self.blob}), {unembedded})"
        is_nested = self.type.endswith("]") or self.type.startswith(("STRUCT", "MAP"))
        return f"to_json({self.sql})::VARCHAR" if is_nested else f"{self.sql}::VARCHAR"


@dataclass(eq=False)
class Part:
    engine: Engine
    file: File
    format: str
    """Its name, as messages give it."""
    source: str
    """What follows FROM."""
    columns: list[Column]
    delimiter: str = ""
    has_header: bool = True
    """False if the names of its columns are not in the file."""
    is_columnar: bool = False
    """A column is read by itself, and damage shows only when its place is read."""
    kept: NDArray[np.bool_] | None = field(default=None, repr=False)
    """Which rows of the file it has, if not all."""
    marks: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """What a capture wrote into the file about it."""

    def __post_init__(self) -> None:
        names = Counter(folded(column.name) for column in self.columns)
        if twice := [name for name, count in names.items() if name and count > 1]:
            cause = f"{self.file.shown} gives the column name {quoted(twice[0])} twice"
            raise Finding(cause, "rename or remove one; letter case does not tell them apart")

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {folded(column.name): column for column in self.columns}

    @cached_property
    def size(self) -> int:
        return int(self.engine.one(f"SELECT count(*) FROM {self.source}")[0])

    @property
    def head(self) -> str:
        is_short = self._is_loaded and self.size <= HEAD_ROWS
        return self.source if is_short else f"(FROM {self.source} LIMIT {HEAD_ROWS})"

    def only(self, mask: NDArray[np.bool_]) -> "Part":
        """Some of its rows, which still know their place in the file."""
        if mask.all():
            return self
        marks = self.engine.stored({"is_kept": mask})
        source = f"(SELECT part.* FROM {self.source} part POSITIONAL JOIN {marks} WHERE is_kept)"
        kept = mask if self.kept is None else self.kept.copy()
        if self.kept is not None:
            kept[self.kept] = mask
        part = replace(self, source=source, kept=kept)
        part.size = int(mask.sum())
        return part

    def with_column(self, column: Column, values: str) -> "Part":
        """`values` is a query with one column, `x`, and a row for each of the part's."""
        added = f"added.x AS {column.sql}"
        source = f"(SELECT part.*, {added} FROM {self.source} part POSITIONAL JOIN {values} added)"
        part = replace(self, source=source, columns=[*self.columns, column])
        part.size = self.size
        return part

    def with_columns(self, changed: Callable[[Column], Column]) -> "Part":
        columns = [*map(changed, self.columns)]
        return self if columns == self.columns else replace(self, columns=columns)

    def row_numbers(self, indexes: Sequence[int]) -> list[int]:
        """In the file, where rows count from 1 below the header."""
        found = indexes if self.kept is None else np.flatnonzero(self.kept)[[*indexes]]
        return [int(index) + 1 for index in found]

    def form(self, name: str) -> Form:
        if (column := self.by_name.get(name)) is None:
            return forms.NOTHING
        if column.is_text:
            return self.text_forms[column] & forms.VALUES
        return Form.PLAIN if column.is_number else Form.ISO

    @cached_property
    def text_forms(self) -> dict[Column, Form]:
        """From every row. The first rows only tell which columns are likely to be quick."""
        columns = [column for column in self.columns if column.is_text]
        if columns[WIDE:] or (
            columns and self._is_loaded and self.size * len(columns) <= _FEW_CELLS
        ):
            return {it: Form(bits) for it, bits in self._listed(columns, forms.all_forms).items()}
        if self.is_columnar:
            return {column: self._form_of_values(column) for column in columns}
        quick = [column for column in columns if forms.look_plain(self.first_cells[column])]
        found = self._combined(
            {**dict.fromkeys(columns, forms.all_forms), **dict.fromkeys(quick, forms.still_plain)}
        )
        found |= self._combined({it: forms.all_forms for it in quick if not found[it]})
        return {column: Form(bits) for column, bits in found.items()}

    @cached_property
    def first_cells(self) -> dict[Column, list[str | None]]:
        """The first cells of each text column."""
        columns = [column for column in self.columns if column.is_text]
        rows = self.query(f"SELECT {', '.join(it.text for it in columns)} FROM {self.head}")
        return {column: [row[n] for row in rows] for n, column in enumerate(columns)}

    @cached_property
    def hints(self) -> dict[str, Hint]:
        def hint(cell: str) -> str:
            return f"bit_or(({forms.number_hint(cell)}) | ({forms.date_hint(cell)}))"

        if not any(it & (Form.FORMATTED | Form.LOCAL) for it in self.text_forms.values()):
            return {}
        columns = [it for it, form in self.text_forms.items() if form & forms.VALUES != Form.TEXT]
        found = self._combined(dict.fromkeys(columns, hint))
        return {folded(column.name): Hint(bits) for column, bits in found.items()}

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            return self.engine.all(sql)
        except duckdb.Error as error:
            # Damage within a Parquet file shows only when that place is read.
            is_damage = isinstance(error, ReadError) or type(error) is duckdb.Error
            if self.is_columnar and is_damage:
                raise damaged(self.file, self.format) from None
            raise

    def first_row(self, condition: str) -> str:
        numbered = f"(SELECT row_number() OVER () AS n, * FROM {self.source})"
        (row,) = self.engine.one(f"SELECT min(n) FROM {numbered} WHERE {condition}")
        return f"{self.file.shown} row {self.row_numbers([row - 1])[0]}"

    @property
    def _is_loaded(self) -> bool:
        """Then counting its rows costs nothing."""
        return self.source.isidentifier()

    def _form_of_values(self, column: Column) -> Form:
        """Parquet reads one column alone, and a repeated value from a dictionary."""
        repeats = self.size > HEAD_ROWS and len({*self.first_cells[column]}) < HEAD_ROWS / 4
        values = f"SELECT {'DISTINCT' if repeats else ''} {column.text} AS x FROM {self.source}"
        [(bits,)] = self.query(f"SELECT coalesce({forms.all_forms('x')}, 0) FROM ({values})")
        return Form(bits)

    def _listed(self, columns: list[Column], aggregate: Callable[[str], str]) -> dict[Column, int]:
        """As `_combined`, but quicker to plan and slower to run."""
        lists = f"SELECT [{', '.join(it.text for it in columns)}] AS cells FROM {self.source}"
        rows = self.query(by_place(f"coalesce({aggregate('x')}, 0)", lists))
        return dict(zip(columns, [it for (it,) in rows] or repeat(0), strict=False))

    def _combined(self, aggregates: Mapping[Column, Callable[[str], str]]) -> dict[Column, int]:
        """All in one pass, which also counts the rows."""
        if not aggregates:
            return {}
        cells = ", ".join(f"{column.text} AS {column.sql}" for column in aggregates)
        totals = ", ".join(f"coalesce({of(it.sql)}, 0)" for it, of in aggregates.items())
        query = f"SELECT count(*), {totals} FROM (SELECT {cells} FROM {self.source})"
        [(self.size, *found)] = self.query(query)
        return dict(zip(aggregates, found, strict=True))


def by_place(aggregates: str, lists: str) -> str:
    """A row for each place in the lists that a query gives as `cells`, where an item is `x`."""
    items = f"SELECT unnest(cells) AS x, generate_subscripts(cells, 1) AS place FROM ({lists})"
    return f"SELECT {aggregates} FROM ({items}) GROUP BY place ORDER BY place"


def folded(name: str) -> str:
    """A column's name as it is matched."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def text_columns(names: Iterable[str]) -> list[Column]:
    return [Column(name, f"c{n}") for n, name in enumerate(names)]


def damaged(file: File, format: str) -> Finding:
    cause = f"{file.shown} is not a whole {format} file: it is damaged or cut short"
    return Finding(cause, "write or fetch it again")
