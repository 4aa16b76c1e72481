"""What the checks in a private checkout must find there, file by file."""

from collections.abc import Iterable
from pathlib import Path

from phasegate_hooks.basics.patterns import Pattern


class RequiredFiles:
    """It is asked with absolute paths on the user's disk, so that it serves submodules too."""

    def __init__(self, top: Path, *, everything: bool = False) -> None:
        self.everything = everything
        """A check without `inputs` has come."""
        self._top = f"{top}/"
        self._patterns: dict[str, Pattern] = {}
        self._paths: set[str] = set()

    def add(self, patterns: Iterable[Pattern], paths: Iterable[str]) -> None:
        """A check's patterns, and what they match on disk."""
        self._patterns |= {pattern.key: pattern for pattern in patterns}
        new = {*paths}
        while new := new - self._paths:
            self._paths |= new
            new = {path.rpartition("/")[0] for path in new}

    def holds_input(self, source: str) -> bool:
        return source.removeprefix(self._top) in self._paths

    def ignored(self, source: str) -> bool:
        return self.everything or self.holds_input(source)

    def tracked(self, source: str, *, is_link: bool = False) -> bool:
        path = source.removeprefix(self._top)
        patterns = self._patterns.values()
        return self.everything or any((p.reaches if is_link else p.matches)(path) for p in patterns)

    def shown(self, source: str) -> str:
        return source.removeprefix(self._top)
