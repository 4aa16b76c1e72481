"""The text of a supersedes entry that names what it loosens, as `key: value, key: value`."""

import json
import re
from collections.abc import Mapping
from typing import Any

from phasegate_hooks.contract.errors import MalformedError
from phasegate_hooks.contract.flow import Supersession
from phasegate_hooks.contract.ml_keys import ML_KEYS

Values = Mapping[str, Any]

_PLAIN = r"(?!(?i:null|true|false)\Z)[^\W\d]([\w./* -]*[\w/*])?"


def spell(values: Values) -> str:
    return ", ".join(f"{spell_value(key)}: {spell_value(value)}" for key, value in values.items())


def spell_value(value: Any) -> str:
    """As YAML on one line, with quotes only where they are needed."""
    if isinstance(value, list):
        return f"[{', '.join(map(spell_value, value))}]"
    if isinstance(value, dict):
        return f"{{{spell(value)}}}"
    if isinstance(value, str) and re.fullmatch(_PLAIN, value):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(it if it.isprintable() else f"\\U{ord(it):08x}" for it in text)


def named_values(note: Supersession) -> tuple[Values, Values] | None:
    """The old and the new, or None if the entry is in someone's own words."""
    old, new = _read(note.source), _read(note.replaced_by)
    return (old, new) if old and old.keys() == new.keys() else None


def _read(text: str) -> Values:
    if ": " not in text:
        return {}
    from phasegate_hooks.parsing import yaml_syntax

    try:
        values: Values = yaml_syntax.parse(f"{{{text}}}").value
    except MalformedError:
        return {}
    return values if all(map(_is_ours, values)) else {}


def _is_ours(key: str) -> bool:
    name, _, inside = key.partition(".")
    if declared := ML_KEYS.get(name):
        return bool(inside or not declared.members)
    return key.startswith(("check ", "phase ", "artifact "))
