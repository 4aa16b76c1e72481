"""The `inputs` patterns: git's `:(glob)` syntax, where a matched folder brings all it holds."""

import re
import unicodedata
from collections.abc import Callable, Collection
from fnmatch import translate
from functools import cache

from phasegate_hooks.basics.paths import folders_above, is_within, join

NEVER_AN_INPUT = "__pycache__"
_SPECIAL = frozenset("*?[\\")
_TOKEN = r"\\(.)|\[([!^]?+)(\]?+(?:\[:[a-z]+:\]|[^\]])*+)\]|\["
_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


class Pattern:
    """Selects repository paths. `base` is a literal path, and `glob` goes on from there."""

    def __init__(self, base: str, glob: str = "") -> None:
        self.text = join(base, glob)
        segments = [segment for segment in glob.split("/") if segment not in ("", ".")]
        while segments and not _SPECIAL.intersection(segments[0]):
            segment = segments.pop(0)
            leaves_top = not base or base.endswith("..")
            goes_up = segment == ".." and not leaves_top
            base = base.rpartition("/")[0] if goes_up else join(base, segment)
        self.prefix = base
        """Every match is at or below this path."""
        self._segments = segments
        self.key = f"{type(self).__name__} {base!r} {segments}"

    @property
    def is_literal(self) -> bool:
        return not self._segments

    @property
    def leaves_repository(self) -> bool:
        return is_within(self.prefix, "..") or ".." in self._segments

    def matches(self, path: str) -> bool:
        return len(self._segments) in self._positions(path)

    def reaches(self, folder: str) -> bool:
        """Could the folder, or something below it, match?"""
        return is_within(self.prefix, folder) or bool(self._positions(folder))

    def among(self, folder: str, names: Collection[str]) -> list[str]:
        """The names of those files in a folder that match. The way to it is matched only once."""
        if not is_within(folder, self.prefix):
            parent, _, last = self.prefix.rpartition("/")
            return [last] if self.is_literal and parent == folder and last in names else []
        positions, end = self._positions(folder), len(self._segments)
        if end not in positions:
            names = [*filter(_test_for(self._segments[-1]), names)] if end - 1 in positions else []
        if NEVER_AN_INPUT in names:
            return [name for name in names if name != NEVER_AN_INPUT]
        return list(names)

    def overlaps(self, other: "Pattern") -> bool:
        """Could both select the same file?"""
        if not self.prefix.startswith(other.prefix) and not other.prefix.startswith(self.prefix):
            return False  # The usual answer, and much quicker this way.
        return self.reaches(other.prefix) and other.reaches(self.prefix)

    def _positions(self, path: str) -> set[int]:
        """How far into the glob the path can get. Tracking all at once needs no backtracking."""
        if not is_within(path, self.prefix):
            return set()
        names = [name for name in path[len(self.prefix) :].split("/") if name]
        if NEVER_AN_INPUT in names:
            return set()
        end = len(self._segments)
        positions = self._skipping(0)
        for name in names:
            if end in positions:
                break
            positions = {after for at in positions for after in self._step(at, name)}
        return positions

    def _step(self, at: int, name: str) -> set[int]:
        if self._segments[at] == "**":
            return self._skipping(at) | self._skipping(at + 1)
        return self._skipping(at + 1) if _test_for(self._segments[at])(name) else set()

    def _skipping(self, at: int) -> set[int]:
        """`**` may stand for no folder at all, except at the end."""
        positions = {at}
        while at + 1 < len(self._segments) and self._segments[at] == "**":
            at += 1
            positions.add(at)
        return positions


class Helpers(Pattern):
    """Whatever a folder of checks holds beside the numbered checks."""

    def among(self, folder: str, names: Collection[str]) -> list[str]:
        return [name for name in names if self.matches(join(folder, name))]

    def _positions(self, path: str) -> set[int]:
        is_check = re.match(r"/[0-9]{3}-[^/]*$", path[len(self.prefix) :])
        return set() if is_check else super()._positions(path)


class Without(Pattern):
    """Leaves out some files and folders."""

    def __init__(self, base: str, glob: str, left_out: Collection[str]) -> None:
        super().__init__(base, glob)
        self._left_out = frozenset(left_out)
        self.key += f" {sorted(left_out)}"

    def among(self, folder: str, names: Collection[str]) -> list[str]:
        return [it for it in super().among(folder, names) if join(folder, it) not in self._left_out]

    def _positions(self, path: str) -> set[int]:
        is_left_out = path in self._left_out or not self._left_out.isdisjoint(folders_above(path))
        return set() if is_left_out else super()._positions(path)


@cache
def _test_for(segment: str) -> Callable[[str], bool]:
    fits = re.compile(translate(re.sub(_TOKEN, _for_fnmatch, _composed(segment)))).match

    def test(name: str) -> bool:
        # As in git, a name that is spelled just like the pattern matches it.
        return bool(fits(name) or name == segment or (not name.isascii() and fits(_composed(name))))

    return test


def _composed(name: str) -> str:
    """macOS lists é as two characters, where git and a keyboard give one."""
    if name.isascii():
        return name

    return unicodedata.normalize("NFC", name)


def _for_fnmatch(token: re.Match[str]) -> str:
    """fnmatch lacks git's backslash, `[^…]` and named classes."""
    escaped, negation, members = token.groups()
    if members is None:
        literal = escaped or "["
        return f"[{literal}]" if literal in "*?[" else literal
    members = re.sub(r"\[:([a-z]+):\]", lambda name: _CLASSES.get(name[1], name[0]), members)
    return f"[{'!' if negation else ''}{members}]"
