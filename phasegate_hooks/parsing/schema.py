"""The JSON Schemas, and their violations in words that say what to type."""

import difflib
import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import resources
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from phasegate_hooks.basics.text import shortened
from phasegate_hooks.contract.builtins import check_schema
from phasegate_hooks.contract.errors import MOVE_THE_PIN, Pointer, Problem
from phasegate_hooks.contract.layout import (
    ATTESTATION,
    CHECK,
    COMPUTED_KEYS,
    MAX_DEPTH,
    ML,
    PHASES,
    STATE,
    TOO_DEEP,
    Format,
)
from phasegate_hooks.contract.ml_keys import ml_schema
from phasegate_hooks.contract.reasons import Why

AsTyped = Callable[[Pointer], str | None]

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_DERIVED = {CHECK: check_schema, ML: ml_schema}


def schema_text(format: Format) -> str:
    if derived := _DERIVED.get(format):
        return f"{json.dumps({'$schema': _DIALECT} | derived(), indent=2)}\n"
    return (
        resources.files("phasegate_hooks.contract") / "schemas" / f"{format.name}.json"
    ).read_text("utf-8")


def problems_in(
    format: Format, value: Any, as_typed: AsTyped, in_file: Callable[[Pointer], Pointer] = tuple
) -> Iterator[Problem]:
    """All that is wrong with a document by itself, some of it more than once.

    `in_file` says where a part of `value` stands, if other parts have been left out.
    """
    for pointer in map(in_file, _pointers(value)):
        if len(pointer) > MAX_DEPTH:
            yield Problem(pointer, TOO_DEEP)
            return
        if pointer[-1] in COMPUTED_KEYS and format in (PHASES, STATE):
            yield Problem(pointer, Why.COMPUTED_KEY(key=pointer[-1]))
    for error in _validator(format).iter_errors(value):
        yield from _explain(format, error, in_file(tuple(error.absolute_path)), as_typed)


def newer_version(format: Format, value: Any) -> Problem | None:
    """Nothing else can be said of such a file, since its schema is not known yet."""
    pointer = ("predicate", "version") if format == ATTESTATION else ("version",)
    schema = _validator(format).schema
    for key in pointer:
        if not isinstance(value, dict) or key not in schema.get("properties", ()):
            return None
        value, schema = value.get(key), schema["properties"][key]
    if type(value) is int and value > max(schema.get("enum") or [schema["const"]]):
        return Problem(pointer, f"version must be {schema['title']}, not {value}, {MOVE_THE_PIN}")
    return None


@cache
def _validator(format: Format) -> Any:
    # To jsonschema 1.0 is an integer, but a version is "the integer 1, nothing else".
    types = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, it: type(it) is int)
    strict = validators.extend(Draft202012Validator, type_checker=types)  # type: ignore[no-untyped-call]
    schema = json.loads(schema_text(format))
    return strict(_inlined(schema, schema.get("$defs", {})))


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """Resolving a reference costs as much as checking the value, and a history has thousands."""
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    shared = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    members = (shared | schema).items()
    return {key: _inlined(item, definitions) for key, item in members if key != "$ref"}


def _pointers(value: Any, pointer: Pointer = ()) -> Iterator[Pointer]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*pointer, key)
            yield from _pointers(item, (*pointer, key))


def _explain(
    format: Format, error: ValidationError, pointer: Pointer, as_typed: AsTyped
) -> Iterator[Problem]:
    schema: Any = error.schema
    value: Any = error.instance
    if error.validator == "required":
        meant = {
            _nearest(key, schema["properties"]) for key in value if key not in schema["properties"]
        }
        for key in schema["required"]:
            if key not in value and key not in meant:
                what = schema["properties"][key]["title"]
                yield Problem(pointer, f'{_name(pointer)} lacks "{key}"; add it as {what}')
    elif error.validator == "additionalProperties":
        for key in value:
            is_extension = key.startswith("x-") and "patternProperties" in schema
            is_computed = key in COMPUTED_KEYS and format in (PHASES, STATE)
            if key not in schema["properties"] and not is_extension and not is_computed:
                yield Problem((*pointer, key), _unknown_key(key, schema))
    elif "propertyNames" in error.schema_path:
        yield Problem((*pointer, value), f'the key "{value}" must be {schema["title"]}')
    elif _lacks_quotes(value, schema) and (typed := as_typed(pointer)):
        kind = "true or false" if isinstance(value, bool) else "a number"
        yield Problem(pointer, f'{typed} without quotes is {kind}, not text; write "{typed}"')
    else:
        typed = as_typed(pointer)
        is_empty = value is None and not typed and not format.is_json
        instead = "but it is empty" if is_empty else f"not {_shown(value, typed)}"
        words = [word for word in schema.get("enum", ()) if isinstance(word, str)]
        if isinstance(value, str) and (nearest := _nearest(value, words)):
            instead += f'; did you mean "{nearest}"?'
        yield Problem(pointer, f"{_name(pointer)} must be {schema['title']}, {instead}")


def _lacks_quotes(value: Any, schema: dict[str, Any]) -> bool:
    return isinstance(value, int | float) and schema.get("type") in ("string", ["string", "null"])


def _unknown_key(key: str, schema: dict[str, Any]) -> str:
    shown = shortened(key, 60)
    if nearest := _nearest(key, schema["properties"]):
        return f'unknown key "{shown}"; did you mean "{nearest}"?'
    return f'unknown key "{shown}"; delete it (known here: {", ".join(schema["properties"])})'


def _nearest(key: str, names: Iterable[str]) -> str | None:
    known = {name.lower(): name for name in names}
    close = difflib.get_close_matches(key[:60].lower(), known, n=1)
    return known[close[0]] if close else None


def _name(pointer: Pointer) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in pointer)
    return "".join(steps).removeprefix(".") or "the file"


def _shown(value: Any, typed: str | None) -> str:
    if isinstance(value, dict):
        return "a map"
    if isinstance(value, list):
        return "a list" if value else "an empty list"
    if value is None:
        return typed or "null"
    is_as_typed = typed and not isinstance(value, str)
    return shortened(typed if typed and is_as_typed else json.dumps(value, ensure_ascii=False), 60)
