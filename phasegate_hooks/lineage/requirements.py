"""What pip's and conda's lists of packages ask for, and whether each has an exact version."""

import re
from collections.abc import Iterator

_OWN_CODE = (
    r"((-e|--editable)[=\s]*)?(file:)?\.\.?(\[.*\]|/.*)?|(-e|--editable)[=\s]*[\w./-]+(\[.*\])?"
)
_OWN_FOLDER = r"[\w.-]+/[\w./-]*(\[.*\])?|[\w.-]+\s*(\[.*\])?\s*@\s*(file:)?\.\.?/.*"
_EXACT = r"[\w.-]+\s*(\[.*\])?\s*\(?\s*===?\s*[\w.!+-]+\s*\)?\s*(;.*|--hash.*)?"
# A commit, a hash, or a wheel or source archive whose name has its version.
_FIXED_URL = r"://.*(@[0-9a-f]{40}\b|sha256[=:][0-9a-f]{64}|/[\w.-]+-\d+\.[^/\s]*\.(whl|tar\.gz)\b)"
_EXACT_CONDA = r"(\S+::)?[\w.-]+==?[\w.!+]+(=[^\s*]+)?"
# To conda, `numpy=1.26` means any 1.26.
_SERIES = r"[^=]+=\d+(\.\d+)?"


class Requirements:
    """A line is known by its place and never shown, since a URL can hold a password."""

    def __init__(self) -> None:
        self.places: list[str] = []
        self._loose: list[tuple[str, str]] = []
        self._pinned: set[str] = set()

    def add(self, place: str, name: str, *, is_pinned: bool) -> None:
        self.places.append(place)
        if not is_pinned:
            self._loose.append((place, name))

    def add_pip(self, place: str, line: str, *, is_constraint: bool) -> None:
        if re.match(r"-(?!e|-editable)", line) or re.fullmatch(f"{_OWN_CODE}|{_OWN_FOLDER}", line):
            return
        name = re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", line)[0]).lower()
        if re.fullmatch(_EXACT, line):
            self._pinned.add(name)
        if not is_constraint:
            self.add(place, name, is_pinned=bool(re.search(_FIXED_URL, line)))

    def unpinned(self) -> list[str]:
        return [place for place, name in self._loose if name not in self._pinned]


def is_conda(text: str) -> bool:
    return bool(re.search(r"(?m)^(dependencies:|@EXPLICIT)|^# platform: ", text))


def conda_packages(listed: Requirements, file: str, text: str) -> None:
    """From `conda env export`, `conda list --export` or `conda list --explicit`."""
    # An export names the Python release in full, and there `tk=8.6` is a whole version too.
    is_export = re.search(r"(?m)^[\s-]*python=\d+\.\d+\.\d", text)
    for number, line, is_pip in _packages(text):
        if not is_pip and (line != "pip" or "pip:" not in text):
            is_exact = re.fullmatch(_EXACT_CONDA, line)
            is_pinned = "://" in line or (
                is_exact and (is_export or not re.fullmatch(_SERIES, line))
            )
            listed.add(f"{file} line {number}", "", is_pinned=bool(is_pinned))


def pip_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with its number. Of a conda environment, those of its `pip:` list."""
    if is_conda(text):
        yield from ((number, line) for number, line, is_pip in _packages(text) if is_pip)
        return
    for match in re.finditer(r"(?m)^(?:[^#\n]*\\\n)*.*", text):
        if line := _without_comment(match[0].replace("\\\n", " ")):
            yield text.count("\n", 0, match.start()) + 1, line


def _packages(text: str) -> Iterator[tuple[int, str, bool]]:
    """Read by lines, so that a hook needs no YAML parser."""
    is_yaml, is_listed, pip_indent = "dependencies:" in text, False, None
    for number, row in enumerate(text.split("\n"), start=1):
        if not (line := _without_comment(row)) or line == "@EXPLICIT":
            continue
        indent, item = len(row) - len(row.lstrip()), line.removeprefix("-").strip(" \"'")
        if not is_yaml:
            yield number, line, False
        elif not line.startswith("-"):
            is_listed = line == "dependencies:"
        elif is_listed and item == "pip:":
            pip_indent = indent
        elif is_listed:
            yield number, item, pip_indent is not None and indent > pip_indent


def _without_comment(line: str) -> str:
    return re.sub(r"(^|\s)#.*", "", line).strip()
