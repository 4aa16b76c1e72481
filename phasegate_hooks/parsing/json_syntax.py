"""Strict JSON. Positions cost a second pass, which only a file with a fault pays for."""

import json
import math
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

from phasegate_hooks.contract.errors import MalformedError, Pointer, line_and_column
from phasegate_hooks.contract.layout import MAX_DEPTH, TOO_DEEP

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s\[\]{},:"]+')
_LONGEST_NUMBER = 99
_RESTORE = "mend it, or restore the file from git"


def parse(text: str) -> Any:
    try:
        return json.loads(
            text,
            object_pairs_hook=_without_duplicates,
            parse_int=_number,
            parse_float=_number,
            parse_constant=_number,
        )
    except json.JSONDecodeError as error:
        # Python 3.13 points at a trailing comma, and earlier versions at what follows it.
        before = text[: error.pos].rstrip()
        is_after_comma = before.endswith(",") and text.startswith(("]", "}"), error.pos)
        if is_after_comma or "trailing comma" in error.msg:
            message = "JSON allows no comma after the last item; delete it"
            raise MalformedError.at(text, text.rindex(",", 0, error.pos + 1), message) from None
        raise MalformedError.at(text, error.pos, _explain(error)) from None
    except (ValueError, RecursionError):
        raise _first_excess(text) from None


def positions(text: str, wanted: Collection[Pointer]) -> dict[Pointer, tuple[int, int]]:
    """Line and column of each pointer in valid JSON, or of the deepest value on the way to it."""
    on_the_way = {pointer[:length] for pointer in wanted for length in range(len(pointer) + 1)}
    offsets: dict[Pointer, int] = {}
    for pointer, offset, _ in _values(text):
        if pointer in on_the_way:
            offsets[pointer] = offset
            if len(offsets) == len(on_the_way):
                break

    def nearest(pointer: Pointer) -> int:
        return offsets[pointer] if pointer in offsets else nearest(pointer[:-1])

    return {pointer: line_and_column(text, nearest(pointer)) for pointer in wanted}


def _values(text: str) -> Iterator[tuple[Pointer, int, str]]:
    """Each value's pointer, its offset (a member's is that of its key) and its first token."""
    path: list[str | int] = []
    key_offset = None
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in ("]", "}"):
            path.pop()
        elif path and isinstance(path[-1], str) and key_offset is None:
            path[-1], key_offset = json.loads(token), match.start()
        else:
            if path and isinstance(path[-1], int):
                path[-1] += 1
            yield tuple(path), key_offset or match.start(), token
            key_offset = None
            if token in ("[", "{"):
                path.append(-1 if token == "[" else "")


def _first_excess(text: str) -> MalformedError:
    """Find what `json.loads` gave up on without saying where. The text is valid up to there."""
    keys: dict[int, set[str | int]] = {}
    for pointer, offset, token in _values(text):
        if pointer and pointer[-1] in keys[len(pointer)]:
            return MalformedError.at(text, offset, f'duplicate key "{pointer[-1]}"; keep one')
        if pointer:
            keys[len(pointer)].add(pointer[-1])
        if token in ("[", "{"):
            if len(pointer) >= MAX_DEPTH:
                return MalformedError.at(text, offset, TOO_DEEP)
            keys[len(pointer) + 1] = set()
        elif token[0] in "-0123456789NI" and not _is_usable(token):
            break
    return MalformedError.at(text, offset, f"this is not a finite number; {_RESTORE}")


def _without_duplicates(members: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(members)
    if len(value) < len(members):
        raise ValueError
    return value


def _is_usable(number: str) -> bool:
    try:
        return len(number) <= _LONGEST_NUMBER and math.isfinite(float(number))
    except ValueError:
        return False


@lru_cache(maxsize=4096)
def _number(text: str) -> float:
    if not _is_usable(text):
        raise ValueError
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _explain(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :]
    if not error.doc.strip():
        return "the file is empty; restore it from git, or delete it if the project has not started"
    if rest.startswith("```"):
        return "delete the lines of backticks, which are Markdown"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments; delete this one"
    if rest.startswith(("'", "\u201c", "\u201d")):
        return 'JSON needs straight double quotes (") here'
    if not rest:
        return f"the file ends before the JSON does; {_RESTORE}"
    return f"not valid JSON: {error.msg.removesuffix(' at').lower()} here; {_RESTORE}"
