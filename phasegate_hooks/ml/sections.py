"""The headings of a Markdown page, and which of them have something written below."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_BLANK = re.compile(
    r"(?im)\[more information needed\]|^[\W_]*more information needed[\W_]*$"
    r"|\{\{.*?\}\}|\(?<[^<>:@]*>\)?"
    r"|^[\W_]*(todo|tbd|tba|fixme|lorem ipsum|fill (this |me )?in|to be (written|done))(?![^\W_]).*"
)
_LABEL = re.compile(r"(?m)^[^:\n]{0,60}:[*_]*(?!\S)")


class Section(NamedTuple):
    title: str
    line: int
    level: int
    is_filled: bool


def sections(markdown: str) -> list[Section]:
    """A section is filled if it or a section within it has words that are no placeholder."""
    shown = _COMMENT.sub(lambda it: "\n" * it[0].count("\n"), markdown)
    tokens = MarkdownIt().parse(shown)
    found: list[Section] = []
    open_sections: list[int] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if before and before.type == "heading_open" and before.map:
            level = int(before.tag[1])
            open_sections = [*(n for n in open_sections if found[n].level < level), len(found)]
            found.append(Section(token.content, before.map[0] + 1, level, False))
        elif _says_something(token.content):
            for n in open_sections:
                found[n] = found[n]._replace(is_filled=True)
    return found


def _says_something(text: str) -> bool:
    return bool(re.search(r"[^\W_]", _BLANK.sub("", _LABEL.sub("", _BLANK.sub("", text)))))
