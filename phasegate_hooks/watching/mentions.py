"""Which files a run's code, settings and command speak of."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from phasegate_hooks.contract.layout import MIB

_LARGEST_TEXT = 4 * MIB


class Mentions:
    def __init__(self, files: Iterable[Path], words: Iterable[str]) -> None:
        self._text = "\n".join([*map(repr, words), *_texts(files)])
        self._words = set(re.findall(r"\w+", self._text))

    def may_mean(self, path: str) -> bool:
        """By its name, or by the parts from which code builds one, as in f"data/{split}.orc"."""
        file = PurePosixPath(path)
        has_stem, has_folder = self._has(file.stem), self._has(file.parent.name)
        has_suffix = self._has(file.suffix)
        if has_stem + has_folder + has_suffix >= 2 or (has_stem and not file.suffix):
            return True
        # A library that is given a folder opens what is in it, as do the parts of a data set.
        return any(self._is_quoted(folder.as_posix()) for folder in file.parents[:-1])

    def quoted_paths(self) -> set[str]:
        return set(re.findall(r"""['"]([\w./-][^'"\n\\]*\.\w+)\\?['"]""", self._text))

    def _has(self, name: str) -> bool:
        words = re.findall(r"\w+", name)
        return bool(words) and self._words.issuperset(words)

    def _is_quoted(self, folder: str) -> bool:
        return self._has(folder) and bool(re.search(rf"""{re.escape(folder)}/?['"]""", self._text))


def _texts(files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        with suppress(OSError), file.open("rb") as stream:
            yield stream.read(_LARGEST_TEXT).decode(errors="replace")
