"""Keeping other people's text harmless."""

import json
import re
from typing import Any

# Patterns stay uncompiled until used: a hook that prints nothing should not pay for them.
_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([0-9A-B])"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def without_colour(text: str) -> str:
    return re.sub(_ESCAPE_SEQUENCE, "", text)


def printable(text: str) -> str:
    """Spell out whatever could steer a terminal or reorder a line. Tabs and newlines stay."""
    return re.sub(_CONTROL, lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some_of(names: list[str], most: int = 3) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def seconds(milliseconds: float) -> str:
    return f"{milliseconds / 1000:.1f} s"


def file_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000 or unit == "GB":
            break
        size /= 1000
    return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"


def compact_json(document: dict[str, Any], depth: int = 1) -> bytes:
    """A line for each key down to that depth, and for each map in a list. A diff stays short."""

    def spelled(value: Any, level: int) -> str:
        if isinstance(value, dict) and value and level < depth:
            ends, items = (
                "{}",
                [f"{json.dumps(k)}: {spelled(v, level + 1)}" for k, v in value.items()],
            )
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            ends, items = "[]", [*map(json.dumps, value)]
        else:
            return json.dumps(value)
        lines = ",\n".join(f"{'  ' * (level + 1)}{item}" for item in items)
        return f"{ends[0]}\n{lines}\n{'  ' * level}{ends[1]}"

    return f"{spelled(document, 0)}\n".encode()
