"""What a command's words say about the programs that it starts, and the files that they read."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

_WRAPPERS = re.compile(
    r"(?i)-.*|\w+=.*|\d+|run|exec|env|time|nice|nohup|timeout"
    r"|(uvx?|poetry|pdm|pipenv|hatch|pixi|conda|mamba|micromamba)(\.exe)?"
)
PYTHONS = re.compile(r"(?i)(python[\d.]*|py)(\.exe)?")
# These are written in Python, or read nothing that a result depends on.
_HARMLESS = re.compile(
    r"(?i)(.*\.py|dvc|jupyter.*|ipython|papermill|coverage|kedro|mlflow|pip3?"
    r"|git|cd|mkdir|rm|echo|clear|cls)(\.exe)?"
)
_OWN_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}


def unwatched(words: Sequence[str]) -> Iterator[str]:
    """The programs in which no probe runs."""
    # `conda run -n NAME` has a word that is neither an option nor the program.
    pairs = zip(words, ["", *words], strict=False)
    plain = (word for word, before in pairs if before not in ("-n", "--name", "--with", "--extra"))
    rest = [*dropwhile(lambda it: _WRAPPERS.fullmatch(os.path.basename(it)), plain)]
    if not rest:
        return
    program, first = os.path.basename(rest[0]), "".join(rest[1:2])
    if program.endswith("sh") and first == "-c":
        for command in re.split(r"(?<!>)[;&|\n]+", "".join(rest[2:3])):
            yield from unwatched(command.split())
    elif PYTHONS.fullmatch(program):
        yield from [f"{program} {first}"] if first in ("-I", "-E", "-S") else []
    elif not _HARMLESS.fullmatch(program):
        yield program


def file_names(words: Sequence[str]) -> list[str]:
    """The words that may be paths. A word can itself be a command line."""
    parts = re.findall(r"""[^\s;&|()<>='"]+""", " ".join(words))
    own = (name for it in unwatched(words) for name in _OWN_FILES.get(it, ()))
    return [*words, *parts, *own]
