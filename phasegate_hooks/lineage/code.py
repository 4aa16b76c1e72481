"""The project's own code that a command runs: the scripts that it names, and what they import.

Imports are read from the text, so that every clone and every Python finds the same files. A module
that is loaded by a computed name is not found.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from phasegate_hooks.basics.paths import is_within, join, normalised
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.git.subjects import Subject

_SCRIPT = r"(?i).*\.(py|ipynb|sh|bash|r|jl|m?js)"
_NAMES = r"\([^)]*\)|(?:.*\\\r?\n)*[^;#\n]*"
_IMPORT = rf"(?m)(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*({_NAMES})"


def code_run_by(subject: Subject, root: str, folder: str, command: Iterable[str]) -> list[str]:
    """Repository paths of files that git does not ignore. The command starts in `folder`."""
    found: set[str] = set()
    for starts, bases in _entry_points(root, folder, command):
        pending, seen = [*starts], set()
        while pending:
            if (path := pending.pop()) in seen or (text := _text(subject, path)) is None:
                continue
            seen.add(path)
            if path.endswith(".py"):
                pending += _imported_by(path, text, bases)
        found |= seen
    return sorted(found - subject.repo.ignored_among([*found])) if found else []


def _entry_points(
    root: str, folder: str, command: Iterable[str]
) -> Iterator[tuple[list[str], list[str]]]:
    """The files that it may start with, and the folders from which those import."""
    # A word may itself be a command line, as after `sh -c`.
    words = re.findall(r"""[^\s;&|()<>='"]+""", " ".join(command))
    for before, word in pairwise(["", *words]):
        installed = [folder, root, join(root, "src")]
        if before == "cd":
            folder = normalised(folder, word)
        elif before == "-m":
            yield _candidates(installed, [*word.split("."), "__main__"]), installed
        elif re.fullmatch(_SCRIPT, word) and not posixpath.isabs(word):
            script = normalised(folder, word)
            yield [script], [posixpath.dirname(script), *installed]


def _imported_by(path: str, text: str, bases: list[str]) -> Iterator[str]:
    for package, names in re.findall(_IMPORT, text):
        dots = len(package) - len(package.lstrip("."))
        starts = [normalised(path, *[".."] * dots)] if dots else bases
        for name in re.findall(r"(?:^|[,(])[\s\\]*([\w.*]+)", re.sub(r"#.*", "", names)):
            yield from _candidates(starts, [*filter(None, f"{package}.{name}".split("."))])
        if dots:
            yield join(starts[0], "__init__.py")


def _candidates(bases: list[str], names: list[str]) -> list[str]:
    """Importing a.b runs a too."""
    stems = (join(base, *names[: n + 1]) for base in bases for n in range(len(names)))
    return [stem + suffix for stem in stems for suffix in (".py", "/__init__.py")]


def _text(subject: Subject, path: str) -> str | None:
    real = None if is_within(path, "..") else subject.follow(path)
    data = subject.read(real, 4 * MIB) if real else None
    return None if data is None else data.decode("utf-8-sig", "replace")
