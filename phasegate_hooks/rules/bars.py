"""How the bars of the built-in checks differ between two projects, and which way each moved.

A bar is any key of ml.yml, such as `accept.f1.min`, or any option, such as `check 040 allow.rows`.
`accept.primary` is the metric that stands first.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from phasegate_hooks.contract.builtins import (
    BUILTINS,
    Builtins,
    Document,
    with_defaults,
    without_blanks,
)
from phasegate_hooks.contract.errors import Pointer
from phasegate_hooks.contract.layout import normal_path

Rule = Callable[[Any, Any], bool]
"""Is the move from one value to another free? None is a blank."""


class BarChange(NamedTuple):
    key: str
    old: Any
    new: Any
    is_loosening: bool

    @property
    def prefix(self) -> str | None:
        """Of the check whose option it is. None for a key of ml.yml."""
        return self.key.split()[1] if self.key.startswith("check ") else None

    @property
    def pointer(self) -> Pointer:
        return tuple((self.key.split()[-1] if self.prefix else self.key).split("."))


def changes(before: Builtins, after: Builtins) -> list[BarChange]:
    """Every difference, whichever phases were reached. An absent option stands for its default."""
    pairs = [(_keys(before.ml), _keys(after.ml))]
    for prefix in sorted({*before.files, *after.files}):
        if before.files.get(prefix) != after.files.get(prefix):
            pairs.append(_options(prefix, before.files.get(prefix), after.files.get(prefix)))
    return [
        BarChange(key, old.get(key), new.get(key), loosens(key, old.get(key), new.get(key), before))
        for old, new in pairs
        for key in old | new
        if old.get(key) != new.get(key)
    ]


def changes_for(prefixes: Collection[str], before: Builtins, after: Builtins) -> list[BarChange]:
    """The differences that these checks would notice."""
    uses = {file["uses"] for prefix, file in before.files.items() if prefix in prefixes}
    used = tuple(f"{key}." for name in uses for key in BUILTINS[name].keys)
    return [
        change
        for change in changes(before, after)
        if (change.prefix in prefixes if change.prefix else f"{change.key}.".startswith(used))
    ]


def loosens(key: str, old: Any, new: Any, checks: Builtins) -> bool:
    """`checks` tells which built-in an option belongs to."""
    try:
        return old != new and not _rule(key, checks)(old, new)
    except TypeError:  # A supersedes entry may give any value for a key.
        return True


def _rule(key: str, checks: Builtins) -> Rule:
    if key.startswith("check ") and len(words := key.split()) == 3:
        uses, option = checks.files.get(words[1], {}).get("uses"), words[2].partition(".")[0]
        return _OPTIONS.get(f"{uses} {option}") or _OPTIONS.get(option, _filled)
    return _KEYS.get(key) or _KEYS.get(f"{key.split('.')[0]}.*.{key.split('.')[-1]}", _filled)


def _keys(ml: Document) -> dict[str, Any]:
    ml = without_blanks(ml)
    ml.pop("version", None)
    ml["sources"] = {_path(it["path"]): _source(it) for it in ml.get("sources", ()) if "path" in it}
    ml["accept"] = ml.get("accept", {}) | {"primary": next(iter(ml.get("accept", ())), None)}
    return dict(_leaves("", ml))


def _source(source: Document) -> dict[str, Any]:
    licence, pin = source.get("licence", source.get("license")), source.get("sha256")
    return {**source, "license": None, "licence": licence, "sha256": pin and pin.lower()}


def _options(
    prefix: str, before: Document | None, after: Document | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    def values(file: Document | None) -> dict[str, Any]:
        uses = file["uses"] if file else None
        # The options of two different built-ins say nothing about each other.
        is_comparable = file and before and after and before["uses"] == after["uses"]
        options = with_defaults(uses, file) if uses and file and is_comparable else {}
        return dict(_leaves(f"check {prefix} ", {"uses": uses} | options))

    return values(before), values(after)


def _leaves(start: str, values: Document) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _leaves(f"{start}{name}.", value)
        elif isinstance(value, list) and name != "command":
            yield start + name, sorted({*map(_path if name == "inputs" else str, value)}) or None
        elif name in _PATHS and value:
            yield start + name, _path(value)
        else:
            yield start + name, None if start.endswith(" allow.") and not value else value


def _path(path: str) -> str:
    return normal_path(path).removeprefix("./")


def _filled(old: Any, new: Any) -> bool:
    return old is None


def _raised(old: Any, new: Any) -> bool:
    return old is None or (new is not None and new > old)


def _lowered(old: Any, new: Any) -> bool:
    return old is None or (new is not None and new < old)


def _grown(old: Any, new: Any) -> bool:
    return {*(old or ())} <= {*(new or ())}


_PATHS = {"train", "validation", "test", "model", "path", "against", "reported", "file"}
_KEYS: dict[str, Rule] = {
    "accept.*.min": _raised,
    "accept.*.max": _lowered,
    "sources.*.sha256": lambda old, new: new is not None,
    "predict.inputs": _grown,
    # One column more escapes `target-leakage`, and one fewer can make equal rows differ.
    "columns.ignore": lambda old, new: False,
}
_OPTIONS: dict[str, Rule] = {
    "allow": lambda old, new: (new or 0) <= (old or 0),
    "except": lambda old, new: _grown(new, old),
    "similarity": _lowered,
    "max": _lowered,
    "maxDrop": _lowered,
    "bound": lambda old, new: bool(new == "interval"),
    "metrics minRows": _raised,
    # A slice with fewer rows is passed over.
    "slices minRows": _lowered,
    "approvals": _raised,
    "by": _grown,
    "sections": _grown,
}
