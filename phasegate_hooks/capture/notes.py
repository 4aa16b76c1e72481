"""From the probe's notes to events."""

import pickle
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from typing import Any, NamedTuple

import numpy as np

from phasegate_hooks.capture import events
from phasegate_hooks.capture.batches import joined_batches
from phasegate_hooks.capture.events import Event, Model, Site, Step, Table
from phasegate_hooks.probe import arrays
from phasegate_hooks.watching.runs import Run

_KINDS: dict[str, type[Event]] = {
    kind.__name__.lower(): kind for kind in Event.__subclasses__() if kind is not events.Saved
}
_TABLES = ("table", "rows", "labels", "made", "made_labels", "suspects")
_LISTS_OF_TABLES = ("tables", "sides", "stops_on")


class _Note(NamedTuple):
    kind: str
    at: int
    site: tuple[Any, ...]
    facts: dict[str, Any]


def events_in(runs: Sequence[Run]) -> list[Event]:
    """In the order of time. Each run may read what an earlier one wrote."""
    reader = _Reader()
    return joined_batches([event for run in runs for event in reader.read(run)])


class _Reader:
    def __init__(self) -> None:
        self._tables: dict[str, Table] = {}
        self._models: dict[str, Model] = {}
        self._in_file: dict[str, list[Model]] = {}
        self._known: set[str] = set()
        """The states that were seen to be learnt or saved."""

    def read(self, run: Run) -> Iterator[Event]:
        own: dict[str, Table] = {}
        for key, facts in run.notes["table"]:
            if key not in own:
                own[key] = Table(key, str(run.folder), facts, own)
        self._tables = own | self._tables
        for state, facts in run.notes["model"]:
            described = facts | {
                "steps": [Step(*step) for step in facts.get("steps", ())],
                "classes": self._tables.get(facts.get("classes") or ""),
            }
            self._models.setdefault(state, Model(state, **described))
        noted = sorted(map(_Note._make, run.notes["event"]), key=lambda note: note.at)
        files = _saved_files(run, [note for note in noted if note.kind == "saved"])
        wrote = {file for (file,) in run.notes["wrote"]}
        for note in _with_folds_placed(noted):
            if note.kind == "read":
                note.facts["is_made"] = note.facts["source"] in wrote
            if note.kind != "saved":
                yield self._event(note, str(run.folder))
            elif note.facts["model"]:
                yield self._saved(note, files.get(note.at, ""))

    def _saved(self, note: _Note, file: str) -> Event:
        model = self._models[note.facts["model"]]
        self._known.add(model.state)
        self._in_file.setdefault(file, []).append(model)
        return events.Saved(note.at, Site(*note.site), model, file)

    def _event(self, note: _Note, folder: str) -> Event:
        facts = {name: self._value(name, value, folder) for name, value in note.facts.items()}
        event = _KINDS[note.kind](note.at, Site(*note.site), **facts)
        if isinstance(event, events.Learned) and event.model:
            self._known.add(event.model.state)
        if isinstance(event, events.Loaded) and event.state not in self._known:
            self._recognise(event)
        return event

    def _recognise(self, loaded: events.Loaded) -> None:
        """A library's own format may give back the one model in a file with other attributes."""
        saved, own = {*self._in_file.get(loaded.file, ())}, self._models.get(loaded.state)
        if own and len(saved) == 1 and not (model := saved.pop()).steps and not own.steps:
            is_inner = own.name != model.name and model.name != "Booster"
            self._models[loaded.state] = own if is_inner else model

    def _value(self, name: str, value: Any, folder: str) -> Any:
        if name in _TABLES:
            return self._tables.get(value)
        if name in _LISTS_OF_TABLES:
            return [self._tables.get(key) for key in value]
        if name in ("model", "continues"):
            return self._models[value]
        if name == "builds_on":
            return [self._models[state] for state in value]
        if name == "parts":
            return [arrays.load(folder, part).astype(np.int64) for part in value]
        return value


def _with_folds_placed(noted: list[_Note]) -> Iterator[_Note]:
    """A worker knows no line, so a fold gets that of the cross-validation during which it ran.

    A fold without one belongs to some call of a library's own, which was noted as a whole.
    """
    spans = [note for note in noted if note.kind == "validated"]
    ends = [span.at for span in spans]
    for note in noted:
        if note.kind == "validated":
            continue
        if not (rows := note.facts.get("fold")):
            yield note._replace(facts={k: v for k, v in note.facts.items() if k != "fold"})
            continue
        later = spans[bisect_left(ends, note.at) :]
        during = (span for span in later if span.facts["began"] < note.at)
        if span := next((span for span in during if span.facts["rows"] == rows), None):
            facts = {name: value for name, value in note.facts.items() if name != "fold"}
            yield note._replace(site=span.site, facts=facts | {"is_in_fold": True})


def _saved_files(run: Run, saves: Sequence[_Note]) -> dict[int, str]:
    """By the time of each saving, the file that still holds it.

    Of a pickle, the probe knows only which file was opened last. So the file must have grown
    since, must not have been opened again, and must not be text, as a log is.
    """
    renamed = dict(run.notes["renamed"])
    files = [(save, renamed.get(save.facts["file"], save.facts["file"])) for save in saves]
    last_opened = {file: save.facts["opened"] for save, file in files}
    found = {}
    for save, file in files:
        stamp = run.written.get(run.relative(file) or "")
        has_grown = stamp and stamp[0] > save.facts.get("size", -1)
        is_last = has_grown and save.facts["opened"] == last_opened[file]
        if is_last and ("pickled" not in save.facts or _is_binary(file)):
            found[save.at] = file
    # After `pickle.dumps`, the file is opened only later.
    others = sorted({str(run.top / path) for path in run.written} - {*found.values()})
    unplaced = {save.facts.get("pickled"): save for save in saves if save.at not in found}
    for name, save in unplaced.items():
        if name and (file := next((file for file in others if has_pickled(file, name)), None)):
            found[save.at] = file
    return found


def has_pickled(file: str, name: str) -> bool:
    with suppress(OSError, ValueError), open(file, "rb") as stream:
        content = mmap(stream.fileno(), 0, access=ACCESS_READ)
        return content[0] == pickle.PROTO[0] and content.find(name.encode()) >= 0
    return False


def _is_binary(file: str) -> bool:
    with suppress(OSError), open(file, "rb") as stream:
        start = stream.read(4096)
        return b"\0" in start or "\ufffd" in start[:-4].decode(errors="replace")
    return False
