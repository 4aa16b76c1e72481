"""One file of a table, as a query."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import duckdb

from phasegate_hooks.ml.report import Finding, quoted
from phasegate_hooks.ml.tables import forms
from phasegate_hooks.ml.tables.engine import Engine, ReadError
from phasegate_hooks.ml.tables.forms import Form, Hint

HEAD_ROWS = 1000
_INTEGER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER")


class File(NamedTuple):
    path: Path
    shown: str
    is_gzipped: bool = False


class Column(NamedTuple):
    name: str
    sql: str
    """Its name in queries, which is never the user's."""
    type: str = "VARCHAR"

    @property
    def is_integer(self) -> bool:
        return bool(_INTEGER.fullmatch(self.type))

    @property
    def is_number(self) -> bool:
        return self.is_integer or bool(
            re.fullmatch(r"FLOAT|DOUBLE|BOOLEAN|DECIMAL\S+\)", self.type)
        )

    @property
    def is_date(self) -> bool:
        return bool(re.fullmatch(r"DATE|TIMESTAMP[\w ]*", self.type))

    @property
    def is_text(self) -> bool:
        return not self.is_number and not self.is_date

    @property
    def text(self) -> str:
        if self.type == "BLOB":
            return f"'#' || sha256({self.sql})"
        if re.match(r'STRUCT\((.*, )?"?bytes"? BLOB.*\)$', self.type):
            # An embedded image or sound is the same under any file name.
            return f"coalesce('#' || sha256({self.sql}.bytes), to_json({self.sql})::VARCHAR)"
        is_nested = self.type.endswith("]") or self.type.startswith(("STRUCT", "MAP"))
        return f"to_json({self.sql})::VARCHAR" if is_nested else f"{self.sql}::VARCHAR"


@dataclass(eq=False)
class Part:
    engine: Engine
    file: File
    format: Literal["csv", "jsonl", "parquet", "folder"]
    source: str
    """What follows FROM."""
    columns: list[Column]
    delimiter: str = ""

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
        return f"(FROM {self.source} LIMIT {HEAD_ROWS})"

    def form(self, name: str) -> Form:
        if (column := self.by_name.get(name)) is None:
            return forms.NOTHING
        if column.is_text:
            return self.text_forms[column] & ~forms.FLAWS
        return Form.PLAIN if column.is_number else Form.ISO

    @cached_property
    def text_forms(self) -> dict[Column, Form]:
        """From every row. The first rows only tell which columns are likely to be quick."""
        columns = [column for column in self.columns if column.is_text]
        if self.format == "parquet":
            return {column: self._form_of_values(column) for column in columns}
        quick = [column for column in columns if forms.look_plain(self.first_cells[column])]
        found = self._combined(
            {**dict.fromkeys(columns, forms.all_forms), **dict.fromkeys(quick, forms.still_plain)}
        )
        found |= self._combined({it: forms.all_forms for it in quick if not found[it]})
        return {column: Form(bits) for column, bits in found.items()}

    @cached_property
    def first_cells(self) -> dict[Column, list[str | None]]:
        """Of the text columns."""
        columns = [column for column in self.columns if column.is_text]
        rows = self.query(f"SELECT {', '.join(it.text for it in columns)} FROM {self.head}")
        return {column: [row[n] for row in rows] for n, column in enumerate(columns)}

    @cached_property
    def hints(self) -> dict[str, Hint]:
        def hint(cell: str) -> str:
            return f"bit_or(({forms.number_hint(cell)}) | ({forms.date_hint(cell)}))"

        if not any(it & (Form.FORMATTED | Form.LOCAL) for it in self.text_forms.values()):
            return {}
        columns = [it for it, form in self.text_forms.items() if form & ~forms.FLAWS != Form.TEXT]
        found = self._combined(dict.fromkeys(columns, hint))
        return {folded(column.name): Hint(bits) for column, bits in found.items()}

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            return self.engine.all(sql)
        except duckdb.Error as error:
            # Damage within a Parquet file shows only when that place is read.
            is_damage = isinstance(error, ReadError) or type(error) is duckdb.Error
            if self.format == "parquet" and is_damage:
                raise damaged(self.file, "Parquet") from None
            raise

    def first_row(self, condition: str) -> str:
        numbered = f"(SELECT row_number() OVER () AS n, * FROM {self.source})"
        (row,) = self.engine.one(f"SELECT min(n) FROM {numbered} WHERE {condition}")
        return f"{self.file.shown} row {row}"

    def _form_of_values(self, column: Column) -> Form:
        """Parquet reads one column alone, and a repeated value from a dictionary."""
        repeats = self.size > HEAD_ROWS and len({*self.first_cells[column]}) < HEAD_ROWS / 4
        values = f"SELECT {'DISTINCT' * repeats} {column.text} AS x FROM {self.source}"
        [(bits,)] = self.query(f"SELECT coalesce({forms.all_forms('x')}, 0) FROM ({values})")
        return Form(bits)

    def _combined(self, aggregates: Mapping[Column, Callable[[str], str]]) -> dict[Column, int]:
        """All in one pass, which also counts the rows."""
        if not aggregates:
            return {}
        cells = ", ".join(f"{column.text} AS {column.sql}" for column in aggregates)
        totals = ", ".join(f"coalesce({of(it.sql)}, 0)" for it, of in aggregates.items())
        query = f"SELECT count(*), {totals} FROM (SELECT {cells} FROM {self.source})"
        [(self.size, *found)] = self.query(query)
        return dict(zip(aggregates, found, strict=True))


def folded(name: str) -> str:
    """A column's name as it is matched."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def text_columns(names: Iterable[str]) -> list[Column]:
    return [Column(name, f"c{n}") for n, name in enumerate(names)]


def damaged(file: File, format: str) -> Finding:
    cause = f"{file.shown} is not a whole {format} file: it is damaged or cut short"
    return Finding(cause, "write or fetch it again")
