"""The rules of .dvcignore files."""

import re
from contextlib import suppress
from typing import NamedTuple

from phasegate_hooks.basics.paths import folders_above, is_within, join
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.git.subjects import Subject


class _Rule(NamedTuple):
    folder: str
    expression: str
    ignores: bool
    is_for_folders: bool


class Ignored:
    """The rules of the .dvcignore files above a folder. DVC allows none inside it."""

    def __init__(self, subject: Subject, top: str) -> None:
        self._top = top
        self._rules = [
            _Rule(file.rpartition("/")[0], *rule)
            for file in ignore_files(subject, top)
            for rule in _rules(subject, file)
        ]

    def skips(self, path: str, *, is_folder: bool) -> bool:
        name = path.rpartition("/")[2]
        if name == ".git" or (is_folder and name in (".hg", ".dvc")):
            return True
        for folder, expression, ignores, is_for_folders in reversed(self._rules):
            if not is_within(path, folder):
                continue
            below = path[len(folder) :].removeprefix("/")
            spellings = (below, f"{below}/") if is_folder else () if is_for_folders else (below,)
            if any(re.match(expression, spelling) for spelling in spellings):
                return ignores
        return False

    def hides(self, file: str) -> bool:
        between = (f for f in folders_above(file) if f != self._top and is_within(f, self._top))
        is_in_skipped = any(self.skips(folder, is_folder=True) for folder in between)
        return is_in_skipped or (file != self._top and self.skips(file, is_folder=False))


def ignore_files(subject: Subject, path: str) -> list[str]:
    """Those that would bear on a folder, from the top of its DVC project down."""
    above = folders_above(path)
    tops = [folder for folder in above if subject.exists(join(folder, ".dvc"))] or [""]
    return [join(folder, ".dvcignore") for folder in above if is_within(folder, tops[-1])]


def _rules(subject: Subject, file: str) -> list[tuple[str, bool, bool]]:
    text = (subject.read(file, MIB) or b"").decode(errors="replace")
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    if not lines:
        return []
    rules: list[tuple[str, bool, bool]] | None = subject.repo.store.get("dvcignore", lines)
    if rules is None:
        from pathspec import GitIgnoreSpec

        rules = []
        for line in lines:
            with suppress(ValueError, re.error):  # As in git, a broken pattern matches nothing.
                found = GitIgnoreSpec.from_lines([line]).patterns[0]
                if found.regex:
                    rules.append((found.regex.pattern, bool(found.include), line.endswith("/")))
        subject.repo.store.put("dvcignore", lines, value=rules)
    return rules


def is_hidden_from_dvc(subject: Subject, path: str) -> bool:
    ignored = Ignored(subject, path)
    is_in_skipped = any(ignored.skips(folder, is_folder=True) for folder in folders_above(path)[1:])
    return is_in_skipped or ignored.skips(path, is_folder=False)
