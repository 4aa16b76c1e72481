"""Lines of styled text, and the one place where they reach a stream."""

import locale
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TextIO

from phasegate_hooks.basics.text import printable
from phasegate_hooks.contract.errors import WayOn

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

Fit = Literal["words", "spans", "never"]
_ASCII = str.maketrans({"✓": "+", "✗": "x", "·": ".", "→": ">"})


class Span(NamedTuple):
    text: str
    style: str = ""


class Line(NamedTuple):
    spans: tuple[Span, ...] = ()
    indent: int = 0
    fit: Fit = "words"
    """Where it may break in a narrow terminal. A command never does, so that it can be copied."""


BLANK = Line()


def line(*parts: str | Span, indent: int = 0) -> Line:
    return Line(tuple(Span(part) if isinstance(part, str) else part for part in parts), indent)


def verbatim(text: str, indent: int = 0) -> Iterator[Line]:
    return (Line((Span(row),), indent, "never") for row in text.replace("\r\n", "\n").split("\n"))


def steps(ways: Sequence[WayOn]) -> Iterator[Line]:
    width = max((len(way.label) for way in ways), default=0) + 1
    for way in ways:
        yield Line((Span(f"{way.label}:".ljust(width)), Span(way.command, "cyan")), 2, "spans")


class Terminal:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    @classmethod
    def stdout(cls) -> "Terminal":
        return cls(sys.stdout)

    @classmethod
    def stderr(cls) -> "Terminal":
        return cls(sys.stderr)

    @cached_property
    def is_interactive(self) -> bool:
        return self.stream.isatty() and os.environ.get("TERM") != "dumb"

    @cached_property
    def is_unicode(self) -> bool:
        # Under LC_ALL=C, Python writes UTF-8 to a terminal that has not asked for it.
        is_stated = os.name == "nt" or "PYTHONIOENCODING" in os.environ
        encodings = [self.stream.encoding, *([] if is_stated else [locale.getencoding()])]
        return all(encoding.lower().startswith("utf") for encoding in encodings)

    @cached_property
    def console(self) -> "Console":
        from rich.console import Console

        return Console(file=self.stream, highlight=False, markup=False, emoji=False)

    def print(self, lines: Iterable[Line]) -> None:
        for item in lines:
            spans = [Span(self.safe(span.text), span.style) for span in item.spans]
            if self.is_interactive:
                for row in self._fitted(item._replace(spans=tuple(spans))):
                    row.pad_left(item.indent)
                    row.rstrip()
                    self.console.print(row, soft_wrap=True)
            else:
                text = ("  " if item.fit == "spans" else "").join(span.text for span in spans)
                rows = (f"{' ' * item.indent}{row}".rstrip() for row in text.split("\n"))
                self.stream.write("\n".join(rows) + "\n")
        self.stream.flush()

    def safe(self, text: str) -> str:
        text = printable(text if text.isascii() or self.is_unicode else text.translate(_ASCII))
        return text.encode(self.stream.encoding, "backslashreplace").decode(self.stream.encoding)

    def _fitted(self, item: Line) -> "Iterable[Text]":
        from rich.text import Text

        width = max(20, self.console.width - item.indent)
        if item.fit != "spans":
            text = Text.assemble(*item.spans)
            is_whole = item.fit == "never"
            return text.split(allow_blank=True) if is_whole else text.wrap(self.console, width)
        rows = [Text()]
        for span in (Text(span.text, span.style) for span in item.spans):
            if rows[-1] and rows[-1].cell_len + 2 + span.cell_len > width:
                rows.append(Text())
            rows[-1].append("  " if rows[-1] else "").append_text(span)
        return rows
