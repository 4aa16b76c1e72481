"""The environment can be made again."""

import posixpath
import re
from collections.abc import Iterator

from phasegate_hooks.contract.builtins import LOCK_FILES, REQUIREMENTS
from phasegate_hooks.contract.layout import normal_path
from phasegate_hooks.contract.text import counted, some_of
from phasegate_hooks.ml import files
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report

_MAKE_ONE = "make one with uv lock, poetry lock, pixi lock, conda-lock or pip-compile"
_LOCK = re.compile(r"(.*[-.])?lock(\..+)?|pylock\..*toml")
_INCLUDE = re.compile(r"(?:-r\s*|--requirement[=\s]\s*)(\S+)")
_OWN_CODE = re.compile(r"((-e|--editable)[=\s]*)?(file:)?\.(\[.*\]|/.*)?")
_OPTION = re.compile(r"-(?!e|-editable)")
_EXACT = re.compile(r"[\w.-]+\s*(\[.*\])?\s*\(?\s*===?\s*[\w.!+-]+\s*\)?\s*(;.*|--hash.*)?")
_FIXED_URL = re.compile(r"://.*(@[0-9a-f]{40}\b|sha256[=:][0-9a-f]{64})")


def check(job: Job, report: Report) -> None:
    paths = [normal_path(job.options["file"])] if job.options["file"] else _candidates(job)
    for path in paths:
        if _is_lock(path):
            _text(path)
            continue
        requirements = list(_requirements(path, ()))
        if not requirements:
            report.fail(f"{path} names no package", f"list them with == in it, or {_MAKE_ONE}")
        if loose := [place for place, line in requirements if not _is_pinned(line)]:
            cause = f"{path} leaves {counted(len(loose), 'requirement')} unpinned"
            fix = f"give each a version with == or a commit, or for a lock file, {_MAKE_ONE}"
            report.fail(cause, fix, some_of(loose, 5))
    report.summary = f"the environment is pinned by {', '.join(paths)}"


def _candidates(job: Job) -> list[str]:
    if locks := _matching(LOCK_FILES):
        return locks[:1]
    found = _matching(REQUIREMENTS)
    frozen = [path for path in found if re.search("lock|freeze|frozen", path)]
    if chosen := frozen or [path for path in found if path == "requirements.txt"] or found:
        return chosen
    fix = f"{_MAKE_ONE}, or name yours in {job.file} with file: PATH"
    raise Finding("there is no lock file and no requirements.txt", fix)


def _matching(patterns: tuple[str, ...]) -> list[str]:
    return [path for pattern in patterns for path in files.matching(pattern)]


def _is_lock(path: str) -> bool:
    name = posixpath.basename(path)
    return bool(_LOCK.fullmatch(name)) and not re.search(r"^requirements|\.txt$", name)


def _text(path: str) -> str:
    text = files.text(path)
    if not re.search(r"(?m)^\s*[^#\s]", text):
        raise Finding(f"{path} is empty", _MAKE_ONE)
    if re.search(r"(?m)^<{7} ", text):
        raise Finding(f"{path} holds git conflict markers", "finish the merge, and lock again")
    return text


def _requirements(path: str, above: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each with its place. The line itself is never shown, since a URL can hold a password."""
    text = _text(path)
    for match in re.finditer(r"(?m)^(?:[^#\n]*\\\n)*.*", text):
        line = re.sub(r"(^|\s)#.*", "", match[0].replace("\\\n", " ")).strip()
        place = f"{path} line {text.count(chr(10), 0, match.start()) + 1}"
        if include := _INCLUDE.fullmatch(line):
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), include[1]))
            if other not in _matching(REQUIREMENTS) or not path.endswith(".txt"):
                fix = f"compile both into one, or give them names like {' or '.join(REQUIREMENTS)}"
                raise Finding(f"{place} includes a file that is absent or not looked at", fix)
            yield from () if other in above else _requirements(other, (*above, path))
        elif line and not _OPTION.match(line) and not _OWN_CODE.fullmatch(line):
            yield place, line


def _is_pinned(line: str) -> bool:
    return bool(_EXACT.fullmatch(line) or _FIXED_URL.search(line))
