"""`provenance`: every source is here, says where it is from and on what terms, and is pinned."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import ML_FILE, normal_path
from phasegate_hooks.contract.text import counted, some_of
from phasegate_hooks.evidence.records import Answer, dvc_files, dvc_hashes
from phasegate_hooks.evidence.records.answers import answer
from phasegate_hooks.evidence.records.dvc_files import Pinned
from phasegate_hooks.evidence.records.places import Place
from phasegate_hooks.evidence.records.shelf import Shelf, UnreadableError
from phasegate_hooks.git.subjects import Subject

if TYPE_CHECKING:
    from phasegate_hooks.evidence.contents import Contents

_EXAMPLE = '{path: data/raw, from: "where it came from", licence: "its terms"}'


class _Sources:
    """With what DVC's files say about them. It needs no data."""

    def __init__(self, check: Check, subject: Subject) -> None:
        assert check.builtin
        self.shelf = shelf = Shelf(subject, check.root)
        self.entries: list[dict[str, Any]] = check.builtin.to_json()["ml"].get("sources", [])
        paths = [entry["path"] for entry in self.entries if "path" in entry]
        self.places = {path: Place(shelf, normal_path(path)) for path in paths}
        self.pins, self.errors = dvc_files.pins_on(shelf, [*self.places.values()])
        self.files = [pin.file for pin in self.pins]
        for lock in filter(dvc_files.is_lock, shelf.dvc_files):
            try:
                self._add_outputs(lock)
            except UnreadableError as error:
                self.errors += [error] * dvc_files.is_own(shelf, lock)
        self.files += (shelf.name(error.file) for error in self.errors)

    def _add_outputs(self, lock: str) -> None:
        for stage in dvc_files.stages(self.shelf, lock):
            for output in stage.outputs:
                if any(place.overlaps(output) for place in self.places.values()):
                    self.pins.append(Pinned(output, stage.files[0], stage.again))
                    self.files += stage.files


def inputs(check: Check, subject: Subject) -> tuple[list[str], list[str]]:
    sources = _Sources(check, subject)
    pinned = [pin.place for pin in sources.pins]
    records = (*sources.files, *dvc_files.rule_files(sources.shelf, pinned))
    return [it.input for it in pinned], [Place.as_input(name) for name in records]


def judge(check: Check, contents: "Contents") -> Answer:
    sources = _Sources(check, contents.subject)
    notes, faults = [], [*map(sources.shelf.located, sources.errors)]
    if not sources.entries:
        faults.append(f"{ML_FILE} names no source of the data; fill in `sources: [{_EXAMPLE}]`")
    for n, entry in enumerate(sources.entries):
        lacking = [key for key in ("path", "from", "licence") if not _given(entry, key)]
        if lacking:
            which = f"the source {entry['path']}" if "path" in entry else f"sources[{n}]"
            keys = " and ".join(f"`{key}`" for key in lacking)
            faults.append(f"{which} lacks {keys}; fill that in, in {ML_FILE}")
        if "path" not in entry:
            continue
        source = _Source(sources, entry, contents)
        faults += (found := list(source.faults()))
        if not found and not lacking:
            terms = f"from {entry['from']}; licence {_given(entry, 'licence')}"
            notes.append(f"{source.place.name}: {source.summary()}; {' '.join(terms.split())}")
    total = counted(len(sources.entries), "source is", "sources are")
    return answer(notes, faults, f"{total} described and pinned")


def _given(entry: dict[str, Any], key: str) -> Any:
    return entry.get(key) or (key == "licence" and entry.get("license"))


class _Source:
    def __init__(self, sources: _Sources, entry: dict[str, Any], contents: "Contents") -> None:
        self.place = place = sources.places[entry["path"]]
        self._shelf = sources.shelf
        self._contents = contents
        self._sha256 = entry.get("sha256", "").lower()
        self._pins = [pin for pin in sources.pins if place.overlaps(pin.place)]
        self._files = place.files(contents)
        self._ignored = contents.files(place.pattern).ignored.keys()

    def summary(self) -> str:
        ways = ["sha256"] * bool(self._sha256) + [pin.file for pin in self._pins]
        ways += ["git"] * bool(self._files - self._ignored)
        said = f"{counted(len(self._files), 'file')}, pinned by {some_of([*dict.fromkeys(ways)])}"
        left_out = [] if self._sha256 else self._left_out()
        return f"{said} (.dvcignore leaves out {some_of(left_out)})" if left_out else said

    def faults(self) -> Iterator[str]:
        name = self.place.name
        if not self._files:
            fetch = "run `dvc pull`" if self._pins else "fetch it"
            yield f"the source {name} is absent; {fetch}, or correct its path in {ML_FILE}"
            return
        for pin in self._pins:
            if not dvc_hashes.matches(self._shelf, self._contents, pin.place):
                yield pin.mismatch if pin.place.files(self._contents) else pin.absence
        if self._sha256 and not self._has_sha256():
            yield (
                f"the source {name} does not have the sha256 that {ML_FILE} gives; "
                f"restore it, or write `sha256: {self._actual()}` if the change is meant"
            )
        elif not self._sha256 and (loose := self._unpinned()):
            what = "it" if loose == [name] else some_of(loose)
            yield (
                f"the source {name} is not pinned: git ignores {what}, and no DVC hash covers it; "
                f"add `sha256: {self._actual()}` to the source in {ML_FILE}, "
                "or track it with git, Git LFS or DVC"
            )

    def _actual(self) -> str:
        found = self._contents.sha256(self.place.pattern.prefix, self.place.glob)
        assert found
        return found.digest

    def _has_sha256(self) -> bool:
        """It may have been taken from the disk, where git can give a file other line ends."""
        if self._actual() == self._sha256:
            return True
        path = self.place.pattern.prefix
        is_same = self._files - self._ignored and self._contents.is_as_on_disk(path)
        found = self._contents.on_disk().sha256(path, self.place.glob) if is_same else None
        return bool(found and found.digest == self._sha256)

    def _unpinned(self) -> list[str]:
        covered = (pin.place.files(self._contents) for pin in self._pins)
        return sorted(map(self._shelf.name, set(self._ignored).difference(*covered)))

    def _left_out(self) -> list[str]:
        """What .dvcignore declares to be no part of the data."""
        found: set[str] = set()
        for pin in self._pins:
            hides = dvc_hashes.Ignored(self._shelf, pin.place.pattern.prefix).hides
            found |= {*filter(hides, pin.place.files(self._contents) & self._ignored)}
        return sorted(map(self._shelf.name, found))
