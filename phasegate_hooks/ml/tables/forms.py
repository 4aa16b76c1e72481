"""The ways in which text spells a value, as SQL that recognises them."""

import re
from collections.abc import Iterable
from enum import IntFlag, auto

from phasegate_hooks.ml.tables.engine import literal


class Form(IntFlag):
    """What occurs in a column. Nulls have no form."""

    PLAIN = auto()
    """A number as programs write it."""
    FORMATTED = auto()
    """A number with a decimal comma or with separators."""
    WORD = auto()
    """true, false or infinity."""
    ISO = auto()
    ZONED = auto()
    LOCAL = auto()
    """A date with the day or the month first."""
    SPELT = auto()
    """Any other date."""
    TEXT = auto()
    UNTIDY = auto()
    """Text that cannot be compared as it stands: padded, beyond ASCII, or a word for missing."""
    LINES = auto()


NOTHING = Form(0)
NUMBER = Form.PLAIN | Form.FORMATTED | Form.WORD
DATE = Form.ISO | Form.ZONED | Form.LOCAL | Form.SPELT
FLAWS = Form.UNTIDY | Form.LINES
VALUES = ~FLAWS
KINDS = {"numbers": NUMBER, "dates": DATE, "text": Form.TEXT}


class Hint(IntFlag):
    """What the cells of a column tell about how to read the others."""

    DECIMAL_COMMA = auto()
    DECIMAL_DOT = auto()
    UNCLEAR_COMMA = auto()
    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    UNCLEAR_DATE = auto()


GAP = r" \x{a0}\x{202f}\x{2009}'\x{2019}"
MISSING = r"|na|n/a|#n/a|<na>|-?nan|nat|null|none|\\N"
_PLAIN = re.compile(r"-?[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,2})?")
_WORD = "true|false|[-+]?inf(inity)?"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
_TIME = rf"(,? {_CLOCK}( ?[ap]m)?)?"
_ISO = rf"\d{{4}}-\d\d-\d\d([T ]{_CLOCK})?"
_ZONED = rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK} ?(Z|UTC|[-+]\d\d(:?\d\d)?)"
_LOCAL = rf"(\d\d?[-/]\d\d?[-/](\d\d)?|\d\d?\.\d\d?\.\d\d|\d\d\.\d\d\.)\d\d{_TIME}"
_SPELT = (
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}})"
    rf"{_TIME}|(19|20)\d\d-(0[1-9]|1[0-2])"
)


def _number(decimal: str, thousands: str) -> str:
    whole = rf"[1-9]\d{{0,2}}([{thousands}{GAP}]\d{{3}})+|\d+"
    return rf"[-+\x{{2212}}]?(({whole})([{decimal}]\d+)?|[{decimal}]\d+)(e[-+]?\d\d?)?"


WITH_COMMA = _number(",", ".")
WITH_DOT = _number(".", ",")
PATTERNS = {
    Form.UNTIDY: MISSING,
    Form.FORMATTED: f"{WITH_COMMA}|{WITH_DOT}",
    Form.WORD: _WORD,
    Form.ISO: _ISO,
    Form.ZONED: _ZONED,
    Form.LOCAL: _LOCAL,
    Form.SPELT: _SPELT,
}


def fits(cell: str, pattern: str) -> str:
    padded = rf"(?i)[\s\x{{a0}}]*({pattern})[\s\x{{a0}}]*"
    return f"regexp_full_match({cell}, {literal(padded)})"


def trimmed(cell: str) -> str:
    # Looking at both ends takes a twentieth of the time that `trim` does.
    is_tight = f"{cell} BETWEEN '!' AND '~' AND ({cell})[-1] BETWEEN '!' AND '~'"
    return f"if({is_tight}, {cell}, trim({cell}, ' \t\r\n\N{NO-BREAK SPACE}'))"


def is_plain(cell: str) -> str:
    # A cast that fails is slow, and DuckDB would take 1_2 for 12.
    return (
        f"CASE WHEN {cell} < ':' AND NOT contains({cell}, '_') "
        f"THEN isfinite(try_cast({cell} AS DOUBLE)) END"
    )


def look_plain(cells: Iterable[object]) -> bool:
    filled = [str(cell) for cell in cells if cell is not None]
    return bool(filled) and all(map(_PLAIN.fullmatch, filled))


def still_plain(cell: str) -> str:
    """A cheap aggregate for a column that began with plain numbers: PLAIN, or else nothing."""
    number = f"try_cast({cell} AS DOUBLE)"
    return f"if(count({number}) = count({cell}) AND isfinite(sum({number})), {Form.PLAIN}, 0)"


def all_forms(cell: str) -> str:
    return f"bit_or({_form(cell)})"


def _form(cell: str) -> str:
    has_lines = f"contains({cell}, chr(10)) OR contains({cell}, chr(13))"
    any_special = "|".join(PATTERNS.values())
    unusual = literal(rf"(?is){any_special}| .*|.* |.*[^ -~].*")
    specials = (f"WHEN {fits(cell, it)} THEN {form | Form.UNTIDY}" for form, it in PATTERNS.items())
    return f"""CASE WHEN {cell} IS NULL THEN 0 WHEN {is_plain(cell)} THEN {Form.PLAIN}
        WHEN NOT regexp_full_match({cell}, {unusual}) THEN {Form.TEXT}
        WHEN NOT {fits(cell, any_special)}
        THEN if({has_lines}, {Form.TEXT | FLAWS}, {Form.TEXT | Form.UNTIDY})
        {" ".join(specials)} END"""


def number_hint(cell: str) -> str:
    comma, dot = fits(cell, WITH_COMMA), fits(cell, WITH_DOT)
    return f"""CASE WHEN {comma} AND {dot} THEN if(contains({cell}, ','), {Hint.UNCLEAR_COMMA}, 0)
        WHEN {comma} THEN {Hint.DECIMAL_COMMA} WHEN {dot} THEN {Hint.DECIMAL_DOT} ELSE 0 END"""


def date_hint(cell: str) -> str:
    first, second = (rf"regexp_extract({cell}, '(\d+)\D(\d+)', {n})::INT" for n in (1, 2))
    return f"""CASE WHEN NOT coalesce({fits(cell, _LOCAL)}, false) THEN 0
        WHEN {first} = {second} OR least({first}, {second}) > 12 THEN 0
        WHEN {first} > 12 THEN {Hint.DAY_FIRST} WHEN {second} > 12 THEN {Hint.MONTH_FIRST}
        ELSE {Hint.UNCLEAR_DATE} END"""
