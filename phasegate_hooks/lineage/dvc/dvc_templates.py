"""The stages that a dvc.yaml defines, with `${...}`, `foreach` and `matrix` worked out.

dvc.lock alone is not enough. It lacks `wdir`, keeps stages that were removed, and knows a
parameter that is written into a command only as part of that command.
"""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

ABSENT = object()
_EXPRESSION = r"(?<!\\)\$\{(.*?)\}"

Values = dict[str, Any]
Load = Callable[[str], Values | None]
"""Reads a file, given its path from the folder of dvc.yaml."""


class Definition(NamedTuple):
    commands: list[Any]
    """One for each way in which DVC can be set to spell a map as options."""
    wdir: str
    deps: list[str]
    outs: list[str]
    params: dict[str, list[str]]
    """The keys by file. With no keys, the whole file counts."""
    is_frozen: bool


class _Style(NamedTuple):
    negates: bool = False
    repeats: bool = False


def definitions(pipeline: Values, load: Load) -> dict[str, Definition]:
    defaults = load("params.yaml") or {}
    values = _with_vars(defaults, pipeline.get("vars"), "", load)
    return {
        full_name: _definition(stage, values | own, load)
        for name, entry in (pipeline.get("stages") or {}).items()
        for full_name, stage, own in _members(name, entry, values)
    }


def value_at(value: Any, key: str) -> Any:
    """By a dotted key, in which a number is a place in a list. `ABSENT` if there is none."""
    for step in key.split("."):
        if isinstance(value, list):
            value = {str(n): item for n, item in enumerate(value)}
        value = value.get(step, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _members(name: str, entry: Values, values: Values) -> Iterator[tuple[str, Values, Values]]:
    if "matrix" in entry:
        axes = _filled(entry["matrix"], values)
        for choice in product(*map(enumerate, axes.values())):
            chosen = [(axis, n, item) for axis, (n, item) in zip(axes, choice, strict=True)]
            key = "-".join(f"{a}{n}" if _is_composite(it) else as_text(it) for a, n, it in chosen)
            yield f"{name}@{key}", entry, {"key": key, "item": {a: it for a, _, it in chosen}}
    elif "foreach" not in entry:
        yield name, entry, {}
    elif isinstance(items := _filled(entry["foreach"], values), dict):
        for key, item in items.items():
            yield f"{name}@{key}", entry["do"], {"key": key, "item": item}
    else:
        by_place = any(map(_is_composite, items))
        for n, item in enumerate(items):
            yield f"{name}@{n if by_place else as_text(item)}", entry["do"], {"item": item}


def _definition(stage: Values, values: Values, load: Load) -> Definition:
    wdir = as_text(_filled(stage.get("wdir") or ".", values))
    values = _with_vars(values, stage.get("vars"), wdir, load)

    def listed(*keys: str) -> list[Any]:
        return [item for key in keys for item in _filled(stage.get(key) or [], values)]

    params: dict[str, list[str]] = {}
    for entry in listed("params"):
        for file, keys in entry.items() if isinstance(entry, dict) else [("params.yaml", [entry])]:
            is_whole = not keys or params.get(file) == []
            params[file] = [] if is_whole else [*params.get(file, ()), *map(as_text, keys)]
    styles = (_Style(*flags) for flags in product((False, True), repeat=2))
    return Definition(
        [_filled(stage["cmd"], values, style) for style in styles],
        wdir,
        [*map(as_text, listed("deps"))],
        [
            next(iter(it)) if isinstance(it, dict) else it
            for it in listed("outs", "metrics", "plots")
        ],
        params,
        _filled(stage.get("frozen"), values) is True,
    )


def _with_vars(values: Values, entries: list[Any] | None, wdir: str, load: Load) -> Values:
    for entry in entries or ():
        if isinstance(entry, str):
            file, _, keys = entry.partition(":")
            if (loaded := load(posixpath.join(wdir, file))) is None:
                raise ValueError(f"vars names {file}, which git does not hold")
            entry = {key: loaded[key] for key in keys.split(",") if key} if keys else loaded
        values = _merged(values, entry)
    return values


def _merged(one: Any, other: Any) -> Any:
    if not isinstance(one, dict) or not isinstance(other, dict):
        return other
    return one | {key: _merged(one.get(key), item) for key, item in other.items()}


def _filled(value: Any, values: Values, style: _Style | None = None) -> Any:
    if isinstance(value, dict):
        return {as_text(_filled(k, values)): _filled(v, values, style) for k, v in value.items()}
    if isinstance(value, list):
        return [_filled(item, values, style) for item in value]
    if not isinstance(value, str) or "${" not in value:
        return value

    def found(match: re.Match[str]) -> Any:
        key = match[1].strip().replace("[", ".").replace("]", "")
        if (item := value_at(values, key)) is ABSENT:
            raise ValueError(f"{match[0]} names no parameter or variable")
        return item

    def spelt(match: re.Match[str]) -> str:
        item = found(match)
        return (
            " ".join(_options(item, style)) if style and isinstance(item, dict) else as_text(item)
        )

    if (first := re.match(_EXPRESSION, value)) and first[0] == value:
        return found(first)
    return re.sub(_EXPRESSION, spelt, value).replace(r"\${", "${")


def _options(values: Values, style: _Style, above: str = "") -> Iterator[str]:
    for key, value in values.items():
        name = above + key
        if isinstance(value, dict):
            yield from _options(value, style, f"{name}.")
        elif isinstance(value, bool):
            yield from [f"--{name}"] if value else [f"--no-{name}"] if style.negates else []
        else:
            for n, item in enumerate(value if isinstance(value, list) else [value]):
                if style.repeats or not n:
                    yield f"--{name}"
                yield shlex.quote(item) if isinstance(item, str) else str(item)


def _is_composite(value: object) -> bool:
    return isinstance(value, dict | list)
