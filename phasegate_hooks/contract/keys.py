"""How a key of ml.yml, or an option of a check, is declared.

Its schema, its default and its place in the rule on bars all come from that one declaration.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from phasegate_hooks.basics.paths import project_path

Document = Mapping[str, Any]
Rule = Callable[[Any, Any], bool]
"""Can the old value become the new one without a reason on record? None is a blank."""


def is_filled_in(old: Any, new: Any) -> bool:
    return old is None


def is_raised(old: Any, new: Any) -> bool:
    return old is None or (new is not None and new > old)


def is_lowered(old: Any, new: Any) -> bool:
    return old is None or (new is not None and new < old)


def has_grown(old: Any, new: Any) -> bool:
    return {*(old or ())} <= {*(new or ())}


def has_shrunk(old: Any, new: Any) -> bool:
    return has_grown(new, old)


def never(old: Any, new: Any) -> bool:
    return False


class Kind(NamedTuple):
    """A kind of value. Messages quote the `title` of its schema: "KEY must be TITLE"."""

    schema: Document
    normal: Callable[[Any], Any] = lambda value: value
    """Gives one spelling to the values that mean the same."""
    is_one_bar: bool = False
    """Its members mean something only together, so the rule on bars compares it as a whole."""


class Key(NamedTuple):
    kind: Kind
    about: str = ""
    is_free: Rule = is_filled_in
    default: Any = None
    example: str = ""
    """A value as it is typed in YAML, for templates and advice."""
    members: Mapping[str, "Key"] = {}
    """The keys inside it, if it is a map or a list of maps."""
    other: "Key | None" = None
    """What a key that is not among those is, if there may be one."""

    def to_schema(self) -> dict[str, Any]:
        notes = {"description": self.about, "default": self.default}
        schema = {**self.kind.schema, **{name: note for name, note in notes.items() if note}}
        if not self.members:
            return schema
        inside = closed({name: key.to_schema() for name, key in self.members.items()})
        return schema | ({"items": schema["items"] | inside} if "items" in schema else inside)


def closed(properties: Document) -> dict[str, Any]:
    """The part of a schema that refuses every other key, except those that start with `x-`."""
    others = {"patternProperties": {"^x-": True}, "additionalProperties": False}
    return {"properties": properties, **others}


def optional(type: str, title: str, **more: Any) -> dict[str, Any]:
    return {"title": title, "type": [type, "null"], **more}


def map_of(title: str) -> Kind:
    return Kind(optional("object", title))


def set_of(title: str, item: Kind) -> Kind:
    """A list whose order means nothing."""
    schema = optional("array", title, items=item.schema)
    return Kind(schema, lambda items: sorted({*map(item.normal, items)}))


def one_or_list(title: str, item: Kind) -> Kind:
    """A value, or a list of them whose order means nothing."""

    def normal(value: Any) -> Any:
        items = sorted({*map(item.normal, as_list(value))})
        return items if items[1:] else items[0]

    own = {"title": title, "type": ["string", "array", "null"], "items": item.schema}
    return Kind({**item.schema, **own}, normal)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def number(title: str, **limits: float) -> Kind:
    return Kind({"title": title, "type": "number", **limits})


_ABSOLUTE = r"^[/\\~:!]|^[A-Za-z]:|(^|[/\\])(?!\.\.[/\\])[^/\\]+[/\\]+\.\.([/\\]|$)|\u0000"
_PATH = """a path from the project's root, such as data/train.csv or ../shared/train.csv"""
_COLUMN = "a column's name, in quotes if it looks like a number"

PATH = Kind(
    optional("string", _PATH) | {"not": {"type": "string", "pattern": _ABSOLUTE}}, project_path
)
TEXT = Kind(optional("string", "text, in quotes if it looks like a number"))
COLUMN = Kind(optional("string", _COLUMN))
NAME = Kind({"title": _COLUMN, "type": "string"})
COLUMNS = set_of("a list of column names, such as [region]", NAME)
SOME_COLUMNS = one_or_list(f"{_COLUMN}, or a list of them", COLUMN)
SHARE = number("a share from 0 to 1, such as 0.01", minimum=0, maximum=1)
COUNT = Kind({"title": "a whole number from 1", "type": "integer", "minimum": 1})
VERSION = {
    "title": "the number 1, 2 or 3",
    "type": "integer",
    "enum": [1, 2, 3],
}
