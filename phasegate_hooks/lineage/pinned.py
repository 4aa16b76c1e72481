"""`pinned`: the environment can be made again."""

import posixpath
import re
from collections.abc import Iterator

from phasegate_hooks.basics.paths import folders_above, is_within, join, normalised, project_path
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.basics.text import counted, some_of
from phasegate_hooks.contract.check_inputs import LOCK_FILES, REQUIREMENTS
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.contract.runs import RunRecord, run_file
from phasegate_hooks.git.subjects import Subject
from phasegate_hooks.inputs.contents import Contents, name_in
from phasegate_hooks.lineage.answers import Answer, answer
from phasegate_hooks.lineage.locks import Locked, in_lock
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import run_records
from phasegate_hooks.lineage.requirements import Requirements, conda_packages, is_conda, pip_lines

_LOCKS = (*LOCK_FILES, "pdm.lock", "Pipfile.lock")
_CONDA = ("environment*.yml", "environment*.yaml", "conda*.lock", "spec-file.txt", "explicit*.txt")
_MAKE_ONE = "make one with uv lock, poetry lock, pixi lock, conda-lock or pip-compile"
_LARGEST = 64 * MIB


class _Environment:
    """The files that describe it, and what is wrong with them."""

    def __init__(self, check: Check, contents: Contents) -> None:
        self._contents, self._root = contents, check.root
        self.faults: list[str] = []
        self.files: list[str] = []
        self._listed: list[Locked] = []
        self._locks: dict[str, str] = {}
        if named := _named(check):
            self._judge([named])
            return
        candidates = [*filter(None, self._candidates())]
        # If none will do, the faults that are told are those of the first.
        for files in (*candidates, *candidates[:1]):
            self._judge(files)
            if not self.faults:
                return
        if not candidates:
            fix = f"{_MAKE_ONE}, or name yours in {check.files[0]} with file: PATH"
            self.faults.append(f"there is no lock file and no requirements.txt; {fix}")

    def name(self, path: str) -> str:
        return name_in(self._root, path)

    def locked(self) -> dict[str, list[Locked]]:
        """By library. A lock is parsed only here, since older records need none of it."""
        found = [*self._listed]
        for path, text in self._locks.items():
            try:
                found += in_lock(posixpath.basename(path), text)
            except (ValueError, LookupError, TypeError, AttributeError):
                self.faults.append(f"{self.name(path)} is damaged; lock again")
        by_library: dict[str, list[Locked]] = {}
        for entry in found:
            for library in entry.libraries:
                by_library.setdefault(library, []).append(entry)
        return by_library

    def _candidates(self) -> Iterator[list[str]]:
        for folder in _folders(self._root):
            locks, pip, conda = (
                self._matching(folder, it) for it in (_LOCKS, REQUIREMENTS, _CONDA)
            )
            if locks:
                yield locks[:1]
                return
            frozen = [path for path in pip if re.search("lock|freeze|frozen", self.name(path))]
            yield frozen or [it for it in pip if it == join(folder, "requirements.txt")] or pip
            yield from ([path] for path in conda)
            if pip or conda:
                return

    def _matching(self, folder: str, globs: tuple[str, ...]) -> list[str]:
        found = (self._contents.files(Pattern(folder, glob)) for glob in globs)
        return [path for tracked, ignored in found for path in sorted({*tracked, *ignored})]

    def _judge(self, files: list[str]) -> None:
        self.files, self.faults, self._listed, self._locks = files, [], [], {}
        for path in files:
            if (text := self._text(path)) is None:
                continue
            if _is_lock(path) and not is_conda(text):
                self._locks[path] = text
                continue
            listed = Requirements()
            if is_conda(text):
                conda_packages(listed, self.name(path), text)
            self._add_pip(listed, path, text, ())
            self._listed += listed.locked
            if not listed.places and not self.faults:
                self.faults.append(f"{self.name(path)} names no package; {_MAKE_ONE}")
            if loose := listed.unpinned():
                self.faults.append(
                    f"{self.name(path)} leaves {counted(len(loose), 'requirement')} unpinned "
                    f"({some_of(loose, 5)}); give each an exact version or a commit, "
                    f"or for a lock file, {_MAKE_ONE}"
                )

    def _add_pip(
        self,
        listed: Requirements,
        path: str,
        text: str,
        above: tuple[str, ...],
        *,
        limits: bool = False,
    ) -> None:
        """A file of constraints only `limits` what the others ask for."""
        for number, line in pip_lines(text):
            place = f"{self.name(path)} line {number}"
            if other := _included(path, line):
                if other not in (*above, path) and (inner := self._text(other, place)):
                    is_limit = limits or line.startswith(("-c", "--c"))
                    self._add_pip(listed, other, inner, (*above, path), limits=is_limit)
            else:
                listed.add_pip(place, line, is_constraint=limits)

    def _text(self, path: str, included_at: str = "") -> str | None:
        data = None if is_within(path, "..") else self._contents.read(path, _LARGEST)
        name, text = self.name(path), (data or b"").decode("utf-8-sig", "replace")
        if data is None and included_at:
            fault = f"{included_at} includes a file that is not in the repository; add it"
        elif data is None:
            fault = f"{name} does not exist; make it, or correct the path"
        elif "\0" in text:
            fault = f"{name} is not UTF-8 text; save it in that encoding"
        elif re.search(r"(?m)^<{7} ", text):
            fault = f"{name} holds git conflict markers; finish the merge, and lock again"
        elif not included_at and not re.search(r"(?m)^\s*[^#\s]", text):
            fault = f"{name} is empty; {_MAKE_ONE}"
        else:
            return re.sub(r"\r\n?", "\n", text)
        self.faults.append(fault)
        return None


def with_inputs(check: Check, subject: Subject) -> Check:
    """Every place that it may look at. They are the same in a clone that lacks an ignored file."""
    if named := _named(check):
        patterns = [Pattern(named)]
    else:
        globs = (*_LOCKS, *REQUIREMENTS, *_CONDA)
        patterns = [Pattern(folder, glob) for folder in _folders(check.root) for glob in globs]
    folders = {it.prefix if not it.is_literal else posixpath.dirname(it.prefix) for it in patterns}
    files = (join(folder, name) for folder in folders for name in subject.file_names(folder))
    paths = [
        it for it in sorted(files) if not _is_lock(it) and any(p.matches(it) for p in patterns)
    ]
    listed = len(paths)
    for path in paths:
        text = (subject.read(path, MIB) or b"").decode("utf-8-sig", "replace")
        included = (_included(path, line) for _, line in pip_lines(text))
        paths += {it: None for it in included if it and it not in paths and not is_within(it, "..")}
    places = [*(pattern.text for pattern in patterns), *map(Place.as_input, paths[listed:])]
    records = (run_file(record.name) for record in _records(check, subject))
    return check.with_found([*(name_in(check.root, place) for place in places), *records])


def judge(check: Check, contents: Contents) -> Answer:
    found = _Environment(check, contents)
    names = ", ".join(map(found.name, found.files))
    records = [] if found.faults else _records(check, contents.subject)
    locked = found.locked() if records else {}
    faults = [fault for record in records for fault in _other_versions(record, locked, names)]
    return answer([], [*found.faults, *faults], f"the environment is pinned by {names}")


def _records(check: Check, subject: Subject) -> list[RunRecord]:
    """Those that name libraries. An older one is no input, so that its attestations hold."""
    return [record for record in run_records(subject, check.root) if record.libraries]


def _other_versions(
    record: RunRecord, locked: dict[str, list[Locked]], files: str
) -> Iterator[str]:
    """A lock may have several versions of a library, for different platforms."""
    differing = []
    for library, version in record.libraries.items():
        own = locked.get(library)
        if own and not any(entry.allows(version) for entry in own):
            versions = " or ".join(dict.fromkeys(entry.version for entry in own))
            differing.append(f"{library} {version}, not {versions}")
    if differing:
        yield (
            f"the run {record.name} imported other versions than those in {files} "
            f"({some_of(differing, 5)}); lock the versions that it used, or install the locked "
            f"ones and run `phasegate record {record.name}`"
        )


def _is_lock(path: str) -> bool:
    name = posixpath.basename(path)
    is_named_so = re.fullmatch(r"(.*[-.])?lock(\..+)?|pylock\..*toml", name)
    return bool(is_named_so) and not re.search(r"^requirements|\.txt$", name)


def _named(check: Check) -> str | None:
    assert check.builtin
    file = check.builtin.to_json()["options"]["file"]
    return normalised(check.root, project_path(file)) if file else None


def _folders(root: str) -> list[str]:
    """The project's own comes first. A workspace or a monorepo has its lock further up."""
    return folders_above(join(root, "file"))[::-1]


def _included(path: str, line: str) -> str | None:
    include = re.fullmatch(r"(?:-[rc]|--(?:requirement|constraint)=?)\s*(\S+)", line)
    return normalised(posixpath.dirname(path), include[1]) if include else None
