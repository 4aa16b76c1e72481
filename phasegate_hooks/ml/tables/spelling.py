"""How to read 1,234 and 01/02/2024: by the other cells, or not at all."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_

from phasegate_hooks.ml.report import Finding, quoted
from phasegate_hooks.ml.tables import forms
from phasegate_hooks.ml.tables.forms import Form, Hint
from phasegate_hooks.ml.tables.part import Part

_NONE = Hint(0)
_DECIMALS = Hint.DECIMAL_COMMA | Hint.DECIMAL_DOT
_ORDERS = Hint.DAY_FIRST | Hint.MONTH_FIRST


def has_decimal_comma(part: Part, name: str, peers: Sequence[Part]) -> bool:
    own = part.hints.get(name, _NONE)
    if _is_text(name, peers):
        return _across(name, peers, Form.FORMATTED) & _DECIMALS == Hint.DECIMAL_COMMA
    if not own & Hint.UNCLEAR_COMMA:
        # Only 1.234 is in question, which nearly always has a decimal dot.
        near = _within(part) if part.delimiter == ";" else _NONE
        return (own & _DECIMALS or near & _DECIMALS) == Hint.DECIMAL_COMMA
    custom = Hint.DECIMAL_COMMA if part.delimiter == ";" else _NONE
    witnesses = own, _within(part), _across(name, peers, Form.FORMATTED), custom
    if verdict := _first_clear(witnesses, _DECIMALS):
        return verdict == Hint.DECIMAL_COMMA
    raise Finding(
        f"the numbers in {quoted(name)} of {part.file.shown} can be read two ways: "
        "a comma may mark decimals or thousands",
        "write them with a decimal point and no separators",
        part.first_row(f"{forms.number_hint(part.by_name[name].text)} = {Hint.UNCLEAR_COMMA}"),
    )


def has_day_first(part: Part, name: str, peers: Sequence[Part]) -> bool:
    own = part.hints.get(name, _NONE)
    if _is_text(name, peers):
        return _across(name, peers, Form.LOCAL) & _ORDERS != Hint.MONTH_FIRST
    if not own & (_ORDERS | Hint.UNCLEAR_DATE):
        return True
    if verdict := _first_clear((own, _within(part), _across(name, peers, Form.LOCAL)), _ORDERS):
        return verdict == Hint.DAY_FIRST
    odd = Hint.MONTH_FIRST if own & _ORDERS else Hint.UNCLEAR_DATE
    raise Finding(
        f"the dates in {quoted(name)} of {part.file.shown} can be read two ways: "
        "day first or month first",
        "write them as YYYY-MM-DD",
        part.first_row(f"{forms.date_hint(part.by_name[name].text)} = {odd}"),
    )


def _is_text(name: str, peers: Sequence[Part]) -> bool:
    """Then one reading holds for all files, so that equal text stays equal."""
    return any(peer.form(name) & Form.TEXT for peer in peers)


def _within(part: Part) -> Hint:
    hints = (it for name, it in part.hints.items() if not part.form(name) & Form.TEXT)
    return reduce(or_, hints, _NONE)


def _across(name: str, peers: Sequence[Part], form: Form) -> Hint:
    return reduce(or_, (it.hints[name] for it in peers if it.form(name) & form), _NONE)


def _first_clear(witnesses: Iterable[Hint], both: Hint) -> Hint:
    """The nearest witness decides. If it says both, nothing does."""
    said = next((it & both for it in witnesses if it & both), _NONE)
    return _NONE if said == both else said
