"""`provenance`: every source is here, says where it is from and on what terms, and is pinned."""

from collections.abc import Iterator
from typing import Any

from phasegate_hooks.basics.paths import normal_path
from phasegate_hooks.basics.text import counted, some_of
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.git.subjects import Subject
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage.answers import Answer, answer
from phasegate_hooks.lineage.dvc import dvc_files, dvc_hashes
from phasegate_hooks.lineage.dvc.dvc_files import Pinned
from phasegate_hooks.lineage.dvc.dvc_ignore import Ignored
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records, UnreadableError

_EXAMPLE = '{path: data/raw, from: "where it came from", licence: "its terms"}'


class _Sources:
    """With what DVC's files say about them. It needs no data."""

    def __init__(self, check: Check, subject: Subject) -> None:
        assert check.builtin
        self.records = records = Records(subject, check.root)
        self.entries: list[dict[str, Any]] = check.builtin.to_json()["ml"].get("sources", [])
        paths = [entry["path"] for entry in self.entries if "path" in entry]
        self.places = {path: Place(records, normal_path(path)) for path in paths}
        self.pins, self.errors = dvc_files.pins_on(records, [*self.places.values()])
        self.files = [pin.file for pin in self.pins]
        for lock in filter(dvc_files.is_lock, records.dvc_files):
            try:
                self._add_outputs(lock)
            except UnreadableError as error:
                if dvc_files.is_own(records, lock):
                    self.errors.append(error)
        self.files += (records.name(error.file) for error in self.errors)

    def _add_outputs(self, lock: str) -> None:
        for stage in dvc_files.stages(self.records, lock):
            for output in stage.outputs:
                if any(place.overlaps(output) for place in self.places.values()):
                    self.pins.append(Pinned(output, stage.files[0], stage.again))
                    self.files += stage.files


def with_inputs(check: Check, subject: Subject) -> Check:
    sources = _Sources(check, subject)
    pinned = [pin.place for pin in sources.pins]
    files = (*sources.files, *dvc_files.rule_files(sources.records, pinned))
    return check.with_inputs([it.input for it in pinned], [*map(Place.as_input, files)])


def judge(check: Check, contents: "Contents") -> Answer:
    sources = _Sources(check, contents.subject)
    notes, faults = [], [*map(sources.records.located, sources.errors)]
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
        self._records = sources.records
        self._contents = contents
        self._sha256 = entry.get("sha256", "").lower()
        self._pins = [pin for pin in sources.pins if place.overlaps(pin.place)]
        self._files = place.files(contents)
        self._ignored = contents.files(place.pattern).ignored.keys()

    def summary(self) -> str:
        pins = ["sha256"] if self._sha256 else []
        pins += (pin.file for pin in self._pins)
        if self._files - self._ignored:
            pins.append("git")
        said = f"{counted(len(self._files), 'file')}, pinned by {some_of([*dict.fromkeys(pins)])}"
        left_out = [] if self._sha256 else self._left_out()
        return f"{said} (.dvcignore leaves out {some_of(left_out)})" if left_out else said

    def faults(self) -> Iterator[str]:
        name = self.place.name
        if not self._files:
            fetch = "run `dvc pull`" if self._pins else "fetch it"
            yield f"the source {name} is absent; {fetch}, or correct its path in {ML_FILE}"
            return
        for pin in self._pins:
            if not dvc_hashes.matches(self._records, self._contents, pin.place):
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
        return sorted(map(self._records.name, set(self._ignored).difference(*covered)))

    def _left_out(self) -> list[str]:
        """What .dvcignore declares to be no part of the data."""
        found: set[str] = set()
        for pin in self._pins:
            hides = Ignored(self._records.subject, pin.place.pattern.prefix).hides
            found |= {*filter(hides, pin.place.files(self._contents) & self._ignored)}
        return sorted(map(self._records.name, found))
