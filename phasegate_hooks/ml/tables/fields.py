"""A column of objects, such as {"text": ..., "url": ...}, as a column for each field."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from phasegate_hooks.ml.tables.engine import literal
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.part import Column, Part, folded
from phasegate_hooks.ml.tables.table import Table

Field = tuple[str, ...]
"""The keys on the way to a value."""


def of(parts: Sequence[Part], name: str) -> list[Field]:
    """Empty unless every row has an object with the keys of the first rows, as a map has not."""
    columns = [(part, part.by_name[name]) for part in parts if name in part.by_name]
    if not all(column.is_text for _, column in columns):
        return []
    if not any(part.form(name) & Form.TEXT for part in parts):
        return []
    cells = [cell for part, column in columns for cell in part.first_cells[column] if cell]
    if not all(cell.startswith("{") for cell in cells):
        return []
    try:
        fields = [*_fields([*map(json.loads, cells)])]
    except (ValueError, RecursionError):
        return []
    are_apart = len({name_of(name, field) for field in fields}) == len(fields)
    return fields if are_apart and all(_has_only(*it, fields) for it in columns) else []


def name_of(name: str, field: Field) -> str:
    return folded(".".join((name, *field)))


def with_named(table: Table, names: Iterable[str]) -> Table:
    """With a column for each of these names that is a field's."""
    for wanted in (it for it in map(folded, names) if not table.has(it)):
        for name in [it for it in table.names if wanted.startswith(f"{it}.")]:
            found = [it for it in of(table.parts, name) if name_of(name, it) == wanted]
            table = table.with_parts([_added(part, name, found) for part in table.parts])
    return table


def in_place_of(table: Table, name: str, fields: list[Field]) -> Table:
    """The column itself stays, and is no feature any more."""
    return table.with_parts([_added(part, name, fields) for part in table.parts]).with_index(name)


def _added(part: Part, name: str, fields: list[Field]) -> Part:
    fields = [it for it in fields if name_of(name, it) not in part.by_name]
    if not fields or not (whole := part.by_name.get(name)):
        return part
    pointers = ", ".join(map(_pointer, fields))
    valid = f"CASE WHEN json_valid(json) THEN json_extract_string(json, [{pointers}]) END"
    rows = f"SELECT *, {valid} AS fields FROM (SELECT *, {whole.text} AS json FROM {part.source})"
    numbered = enumerate(fields, len(part.columns))
    columns = [Column(".".join((whole.name, *field)), f"field{n}") for n, field in numbered]
    named = ", ".join(f"fields[{n}] AS {it.sql}" for n, it in enumerate(columns, 1))
    source = f"(SELECT * EXCLUDE (json, fields), {named} FROM ({rows}))"
    wider = replace(part, source=source, columns=[*part.columns, *columns])
    wider.size = part.size
    return wider


def _has_only(part: Part, column: Column, fields: list[Field]) -> bool:
    keys: dict[Field, set[str]] = {}
    for field in fields:
        for depth, key in enumerate(field):
            keys.setdefault(field[:depth], set()).add(literal(key))
    tests = (
        f"list_has_all([{', '.join(known)}], json_keys(json, {_pointer(above)})) IS NOT FALSE"
        for above, known in keys.items()
    )
    fits = f"CASE WHEN json_valid(json) THEN {' AND '.join(tests) or 'true'} ELSE false END"
    cells = f"SELECT {column.text} AS json FROM {part.source}"
    return not part.query(f"SELECT 1 FROM ({cells}) WHERE json NOTNULL AND NOT {fits} LIMIT 1")


def _pointer(field: Field) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in field) or "$")


def _fields(values: list[object], above: Field = ()) -> Iterator[Field]:
    objects = [it for it in values if isinstance(it, dict)]
    is_alike = len({frozenset(it) for it in objects}) == 1
    if is_alike and objects[0] and len(objects) == len(values) - values.count(None):
        for key in objects[0]:
            yield from _fields([it[key] for it in objects], (*above, key))
    elif above:
        yield above
