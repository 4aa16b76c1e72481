"""What pip's and conda's lists of packages ask for, and whether each has an exact version."""

import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import unquote

from phasegate_hooks.lineage.locks import Locked, in_conda_urls, normalised

_OWN_CODE = (
    r"((-e|--editable)[=\s]*)?(file:)?\.\.?(\[.*\]|/.*)?|(-e|--editable)[=\s]*[\w./-]+(\[.*\])?"
)
_OWN_FOLDER = r"[\w.-]+/[\w./-]*(\[.*\])?|[\w.-]+\s*(\[.*\])?\s*@\s*(file:)?\.\.?/.*"
_EXACT = r"[\w.-]+\s*(\[.*\])?\s*\(?\s*===?\s*(?P<version>[\w.!+-]+)\s*\)?\s*(;.*|--hash.*)?"
# A commit, a hash, or a wheel or source archive whose name has its version.
_FIXED_URL = r"://.*(@[0-9a-f]{40}\b|sha256[=:][0-9a-f]{64}|/[\w.-]+-\d+\.[^/\s]*\.(whl|tar\.gz)\b)"
_WHEEL = r"/([\w.]+)-(\d[^-/\s]*)-[^/\s]*\.whl"
_EXACT_CONDA = re.compile(
    r"(\S+::)?(?P<name>[\w.-]+)(\s*(?P<sign>==?)\s*|\s+)"
    r"(?P<version>\w[\w.!+]*)([=\s]\s*(?P<build>[^\s*]+))?"
)
# Their whole version is one number.
_UNDOTTED = r"(fonts-.*|lib.*|_.*|.*-abi)=\d+|.*=\d{3,}"


class Requirements:
    """A line is known by its place and never shown, since a URL can hold a password."""

    def __init__(self) -> None:
        self.places: list[str] = []
        self.locked: list[Locked] = []
        self._loose: list[tuple[str, str, str]] = []
        self._pinned_under: defaultdict[str, set[str]] = defaultdict(set)
        """By name, the markers under which it is pinned. Without one, that is the empty text."""

    def add(self, place: str, name: str = "", marker: str = "", *, is_pinned: bool) -> None:
        self.places.append(place)
        if not is_pinned:
            self._loose.append((place, name, marker))

    def add_pip(self, place: str, line: str, *, is_constraint: bool) -> None:
        if re.match(r"-(?!e|-editable)", line) or re.fullmatch(f"{_OWN_CODE}|{_OWN_FOLDER}", line):
            return
        name = normalised(re.split(r"[^\w.-]", line)[0])
        marker = re.sub(r"""--hash.*|[\s"']""", "", line.partition(";")[2])
        if exact := re.fullmatch(_EXACT, line):
            self._pinned_under[name].add(marker)
            self.locked.append(Locked(name, exact["version"]))
        elif wheel := re.search(_WHEEL, line):
            self.locked.append(Locked(wheel[1], unquote(wheel[2])))
        if not is_constraint:
            self.add(place, name, marker, is_pinned=bool(re.search(_FIXED_URL, line)))

    def unpinned(self) -> list[str]:
        return [place for place, name, marker in self._loose if not self._is_pinned(name, marker)]

    def _is_pinned(self, name: str, marker: str) -> bool:
        """A lock for several platforms pins one requirement under a marker for each."""
        markers = self._pinned_under[name]
        return bool(markers & {"", marker}) or (not marker and len(markers) > 1)


def is_conda(text: str) -> bool:
    return bool(re.search(r"(?m)^(dependencies:|@EXPLICIT)|^# platform: ", text))


def conda_packages(listed: Requirements, file: str, text: str) -> None:
    """From `conda env export`, `conda list --export` or `conda list --explicit`."""
    # An export names the Python release in full, and the libraries that Python itself needs.
    is_export = all(
        re.search(rf"(?m)^[\s-]*(\S+::)?{start}", text)
        for start in (r"python=\d+\.\d+\.\d", "(tk|openssl|libffi|(lib)?sqlite|(lib)?zlib)=")
    )
    for number, line, is_pip in _packages(text):
        if is_pip or (line == "pip" and "pip:" in text):
            continue
        found = _EXACT_CONDA.fullmatch(line)
        exact = found if found and not _is_series(found, is_export=is_export) else None
        if exact:
            listed.locked.append(Locked(exact["name"], exact["version"], is_conda=True))
        listed.locked += in_conda_urls(line)
        listed.add(f"{file} line {number}", is_pinned=bool(exact) or "://" in line)


def _is_series(spec: re.Match[str], *, is_export: bool) -> bool:
    """To conda, `numpy=1.26` means any 1.26. In an export, `tk=8.6` is a whole version."""
    if spec["sign"] != "=" or spec["build"]:
        return False
    if spec["version"].isdigit():
        return not (is_export and re.fullmatch(_UNDOTTED, f"{spec['name']}={spec['version']}"))
    return not is_export and bool(re.fullmatch(r"\d+\.\d+", spec["version"]))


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
