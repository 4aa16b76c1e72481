"""SQL that reads a file's cells as values, so that equal values are equal however spelt."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from phasegate_hooks.ml.tables import forms, spelling
from phasegate_hooks.ml.tables.engine import literal
from phasegate_hooks.ml.tables.forms import PATTERNS, Form, fits, trimmed
from phasegate_hooks.ml.tables.part import WIDE, Column, Part

_KEPT_BITS = 36
"""Of a double's 53: about eleven digits."""
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_SPELT_DAYS = ("%d %b %y", "%d %B %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %m %d")


class Cells:
    """Each method takes a folded name, and gives an expression over `source`. Missing is null."""

    def __init__(self, part: Part, peers: Sequence[Part], only_head: bool = False) -> None:
        self.part = part
        self._peers = peers
        self._names: dict[str, str] = {}
        self._is_in_lambda = False
        self._is_short = only_head

    def source(self, rows: str) -> str:
        named = "".join(f", {sql} AS {name}" for sql, name in self._names.items())
        return f"(SELECT *{named} FROM {rows})" if named else rows

    def each(self, names: Sequence[str], read: Callable[[str], str]) -> str:
        """A list of what `read` gives for each name. Columns of one kind share their SQL."""
        if len(names) <= WIDE and not self._is_short:
            return f"[{', '.join(map(read, names))}]"
        alike: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
        self._is_in_lambda = True
        for place, name in enumerate(names):
            column = self.part.by_name.get(name) or Column(name, "NULL::VARCHAR")
            alike[read(name), column.type].append((place, column.sql))
        self._is_in_lambda = False
        lists = (
            f"list_transform([{', '.join(sql for _, sql in columns)}], lambda item: {reading})"
            for (reading, _), columns in alike.items()
        )
        order = np.argsort([place for columns in alike.values() for place, _ in columns]) + 1
        return f"list_select(list_concat({', '.join(lists)}, []), '{order.tolist()}'::INT[])"

    def label(self, name: str) -> str:
        """Text in which only an empty cell is missing."""
        if (column := self._column(name)) is None:
            return "NULL::VARCHAR"
        if column.type in ("FLOAT", "DOUBLE"):
            return f"if(isnan({column.sql}), NULL, {column.text})"
        return f"nullif({trimmed(column.text)}, '')" if column.is_text else column.text

    def text(self, name: str) -> str:
        column = self._column(name)
        if column is None or not column.is_text:
            return self.label(name)
        if (form := self.part.text_forms[self.part.by_name[name]]) == Form.TEXT:
            return column.text
        text = f"replace(nfc_normalize({trimmed(column.text)}), '\N{NO-BREAK SPACE}', ' ')"
        if form & Form.LINES:
            text = rf"regexp_replace({text}, '\r\n?', chr(10), 'g')"
        return f"if({fits(column.text, forms.MISSING)}, NULL, {text})"

    def identifier(self, name: str) -> str:
        """Text, though 7.0 is 7: a data frame turns whole numbers into floats if one is missing."""
        column = self._column(name)
        if column is None or column.is_integer:
            return self.label(name)
        if column.is_date or self._is_only(name, forms.DATE):
            moment = f"make_timestamp({self.moment(name)}) || ' ' || {self.tick(name)}"
            return f"coalesce({moment}, {self.text(name)})"
        if column.type in ("FLOAT", "DOUBLE"):
            whole = f"try_cast({column.sql} AS HUGEINT)::VARCHAR"
            return f"if({column.sql} = round({column.sql}), {whole}, {self.label(name)})"
        if self.part.form(name) == Form.TEXT:
            return self.text(name)
        whole = rf"regexp_replace({self.text(name)}, '^(-?\d+)[.,](00?|0{{4,}})$', '\1')"
        if self.part.form(name) & Form.FORMATTED:
            grouped = fits(column.text, rf"[1-9]\d?\d?([,{forms.GAP}]\d{{3}})+")
            whole = rf"if({grouped}, regexp_replace({column.text}, '\D', '', 'g'), {whole})"
        return f"if(regexp_full_match({column.text}, '[0-9]+'), {column.text}, {whole})"

    def row_id(self, names: Sequence[str]) -> str:
        """An id of one or several columns. It is missing if any of them is."""
        return f"({' || chr(31) || '.join(map(self.identifier, names))})"

    def prose(self, names: Sequence[str]) -> str:
        """The text of one or several columns."""
        texts = [*map(self.text, names)]
        return f"nullif(concat_ws(' ', {', '.join(texts)}), '')" if texts[1:] else texts[0]

    def number(self, name: str) -> str:
        form = self.part.form(name)
        if not form & forms.NUMBER:
            return "NULL::DOUBLE"
        column = self._present(name)
        if column.is_number:
            number = f"{column.sql}::DOUBLE"
            return f"if(isnan({number}), NULL, {number})" if column.type[0] in "FD" else number
        cell = column.text
        if form == Form.PLAIN and not self.part.hints:
            has_words = self.part.text_forms[self.part.by_name[name]] & Form.UNTIDY
            number = f"try_cast({cell} AS DOUBLE)"
            return f"nullif({number}, 'nan'::DOUBLE)" if has_words else number
        readings = self._formatted(name, cell) if self.part.hints else {}
        readings[forms.is_plain(cell)] = cell
        if form & Form.WORD:
            word = f"replace(replace(lower({trimmed(cell)}), 'true', '1'), 'false', '0')"
            readings[fits(cell, PATTERNS[Form.WORD])] = word
        return f"try_cast({_first(readings)} AS DOUBLE)"

    def moment(self, name: str) -> str:
        """Microseconds since 1970, in UTC unless the cell names a zone."""
        form = self.part.form(name)
        if not form & forms.DATE:
            return "NULL::BIGINT"
        column = self._present(name)
        if column.is_date:
            whole = f"(epoch_ns({column.sql}) - {self.tick(name)}) // 1000"
            return whole if column.type.endswith("_NS") else f"epoch_us({column.sql})"
        readings = {
            fits(column.text, PATTERNS[it]): f"epoch_us({self._date(name, it)})"
            for it in form & forms.DATE
        }
        return _first(readings)

    def tick(self, name: str) -> str:
        """What is too fine for `quantity`: nanoseconds, or the last digits of a huge number."""
        column = self._column(name)
        if column and column.type.endswith("_NS"):
            return f"((epoch_ns({column.sql}) % 1000 + 1000) % 1000)::BIGINT"
        if column and column.is_text and self.part.form(name) & (Form.ISO | Form.ZONED):
            digits = rf"regexp_extract({column.text}, ':\d\d\.\d{{6}}(\d{{1,3}})', 1)"
            return f"rpad({digits}, 3, '0')::BIGINT"
        if column and self.part.form(name) == Form.PLAIN:
            exact, rough = (f"try_cast({it} AS HUGEINT)" for it in (column.sql, self.number(name)))
            rest = f"if(abs({self.number(name)}) > {2**53}, {exact} - {rough}, 0)"
            return f"coalesce(try_cast({rest} AS BIGINT), 0)"
        return "0::BIGINT"

    def quantity(self, name: str) -> str:
        """A number or a date, as something that can be ordered."""
        return f"coalesce({self.number(name)}, {self.moment(name)}::DOUBLE)"

    def key(self, name: str, is_single: bool = False, decimals: int | None = None) -> str:
        """A hash of the value. Numbers may be compared as float32, or else to so many decimals."""
        form = self.part.form(name)
        readings: dict[str, str] = {}
        if form & forms.NUMBER:
            readings |= self._hashed(name, is_single, decimals)
        if form & forms.DATE:
            moment = self._named(self.moment(name))
            readings[f"{moment} IS NOT NULL"] = f"hash({moment}, {self.tick(name)})"
        if form & ~forms.NUMBER and self._present(name).is_text:
            text = self._named(self.text(name))
            readings[f"{text} NOT IN ('-', '--', '?', '.')"] = f"hash({text})"
        return _first(readings) if readings else "NULL::UBIGINT"

    def _column(self, name: str) -> Column | None:
        return self._present(name) if name in self.part.by_name else None

    def _present(self, name: str) -> Column:
        column = self.part.by_name[name]
        return column._replace(sql="item") if self._is_in_lambda else column

    def _named(self, sql: str) -> str:
        """DuckDB would compute an expression anew in each branch that mentions it."""
        if self._is_in_lambda:
            return f"({sql})"
        return self._names.setdefault(sql, f"v{len(self._names)}")

    def _is_only(self, name: str, kind: Form) -> bool:
        found = [peer.form(name) for peer in self._peers if name in peer.by_name]
        return bool(self.part.form(name) & kind) and not any(form & ~kind for form in found)

    def _hashed(self, name: str, is_single: bool, decimals: int | None) -> dict[str, str]:
        """Without the last bits, by Veltkamp's splitting. Whole numbers keep every digit."""
        column = self._present(name)
        x = self._named(f"{column.sql}::DOUBLE" if column.is_number else self.number(name))
        if is_single:
            return {f"NOT isnan({x})": f"hash(coalesce(try_cast({x} AS FLOAT), {x}))"}
        x = self._named(f"round({x}, {decimals})") if decimals else x
        scaled = f"({x} * {2 ** (53 - _KEPT_BITS) + 1})"
        rounded = x if column.is_integer else f"{scaled} - ({scaled} - {x})"
        digits = f"coalesce(try_cast({column.sql} AS HUGEINT), try_cast({x} AS HUGEINT))"
        return {
            f"abs({x}) < {2**_KEPT_BITS}": f"hash({rounded})",
            f"abs({x}) < {2**53}": f"hash(round({x}))",
            f"NOT isnan({x})": f"hash(coalesce({digits}::VARCHAR, {x}::VARCHAR))",
        }

    def _formatted(self, name: str, cell: str) -> dict[str, str]:
        gaps = literal(f"[{forms.GAP}]")
        bare = f"regexp_replace(replace({cell}, '\N{MINUS SIGN}', '-'), {gaps}, '', 'g')"
        readings = [
            (fits(cell, forms.WITH_DOT), f"replace({bare}, ',', '')"),
            (fits(cell, forms.WITH_COMMA), f"replace(replace({bare}, '.', ''), ',', '.')"),
        ]
        if spelling.has_decimal_comma(self.part, name, self._peers):
            readings.reverse()
        return dict(readings)

    def _date(self, name: str, form: Form) -> str:
        cell = f"upper({trimmed(self._present(name).text)})"
        if form == Form.ISO:
            return f"try_cast({cell} AS TIMESTAMP)"
        if form == Form.ZONED:
            seconds = rf"regexp_replace({cell}, '([T ]\d+:\d\d) ?([-+ZU])', '\1:00\2')"
            tight = rf"regexp_replace(replace({seconds}, 'UTC', 'Z'), ' ([-+Z])', '\1')"
            return f"try_cast({tight} AS TIMESTAMPTZ)"
        days: Sequence[str] = _SPELT_DAYS
        if form == Form.LOCAL:
            order = "%d %m" if spelling.has_day_first(self.part, name, self._peers) else "%m %d"
            days = f"{order} %y", f"{order} %Y"
        spaced = rf"regexp_replace({cell}, '^(\w+)\W+(\w+)\W+(\w+),?', '\1 \2 \3')"
        formats = [*(day + clock for day in days for clock in _CLOCKS), "%Y-%m"]
        return rf"try_strptime(regexp_replace({spaced}, '(\d)([AP]M)', '\1 \2'), {formats})"


def _first(readings: dict[str, str]) -> str:
    return f"CASE {' '.join(f'WHEN {test} THEN {it}' for test, it in readings.items())} END"
