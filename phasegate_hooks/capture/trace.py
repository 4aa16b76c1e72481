"""The calls and the tables that the probe noted."""

import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import numpy as np

from phasegate_hooks.probe import cells
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.watching.runs import Run

_Stored = tuple[str, int, str, tuple[int, ...]]


class Table:
    """An array, a data frame or a list. One that is sparse or very wide has only `hashes`."""

    def __init__(self, folder: Path, facts: Mapping[str, Any]) -> None:
        self.hashes = _array(folder, facts["hashes"])
        self.width: int = facts["width"]
        self.names: list[str] | None = facts["names"]
        self._columns: list[tuple[Array, list[str | None] | None]] = []
        for stored, texts in facts["blocks"]:
            block = _array(folder, stored)
            self._columns += ((it, texts) for it in block.reshape(len(block), -1).T)
        self._index = facts["index"] and (_array(folder, facts["index"][0]), facts["index"][1])
        self._texts: dict[int, Array] = {}

    def __len__(self) -> int:
        return len(self.hashes)

    @property
    def has_values(self) -> bool:
        return bool(self._columns)

    def column(self, number: int = 0, positions: Array | slice = slice(None)) -> Array:
        values, texts = self._columns[number]
        if texts is None:
            return np.asarray(values[positions])
        if number not in self._texts:
            self._texts[number] = np.array(texts, object)
        found: Array = self._texts[number][values[positions]]
        return found

    def hashes_of(self, numbers: Sequence[int]) -> Array:
        """As if it had only these columns."""
        hashes = np.zeros(len(self), np.uint64)
        for number, weight in zip(numbers, cells.weights(np.arange(len(numbers))), strict=True):
            hashes += cells.bits(*self._columns[number]) * weight
        return hashes

    @cached_property
    def index(self) -> Array | None:
        if not self._index:
            return None
        values, texts = self._index
        return np.asarray(values) if texts is None else np.array(texts, object)[values].astype(str)

    @cached_property
    def is_distinct(self) -> bool:
        """Do its values tell its rows apart? If not, an equal row may well be another."""
        return len(np.unique(self.hashes)) >= 0.8 * len(self)


@dataclass(eq=False)
class Call:
    kind: str
    at: int
    site: tuple[str, int, str]
    cell: Sequence[str] = ()
    """The lines of the notebook's cell that made it."""
    name: str = ""
    """The class that does the work, which may lie inside a pipeline or a search."""
    outer: str = ""
    fit: "Call | None" = None
    """The call that fitted the estimator."""
    bases: Sequence["Call"] = ()
    """The earlier fits that it builds on."""
    fitted_apart: Sequence[tuple["Call", Sequence[tuple[str, str]]]] = ()
    """The fit and the parts of each step of a pipeline that was not fitted with its model."""
    loaded_from: str = ""
    rows: Table | None = None
    labels: Table | None = None
    made: Table | None = None
    classes: Table | None = None
    merits: Table | None = None
    """How highly it rated each column."""
    outputs: dict[str, Table] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    """Those that were split, or that a metric compared."""
    stops_on: Sequence[Table | None] = ()
    best_round: int | None = None
    positions: Sequence[Array] = ()
    """Of the training rows and the held-out rows."""
    parts: Sequence[tuple[str, str]] = ()
    settings: dict[str, str] = field(default_factory=dict)
    best: dict[str, str] = field(default_factory=dict)
    """What a search chose."""
    dropped: Sequence[str | int] | None = ()
    predicts: bool = False
    is_regression: bool = False
    is_weighted: bool = False
    positive: object = None
    """The class that a metric took for the positive one."""
    began: int = 0
    saved_to: list[str] = field(default_factory=list)
    is_saved: bool = False
    """It was pickled, perhaps to no file that is known."""
    fault: str = ""
    """Of a save: `unfitted`, or `shared` if a step of the pipeline was since fitted elsewhere."""


def calls_in(runs: Sequence[Run]) -> list[Call]:
    """In the order of time. Each run may load models that an earlier one saved."""
    tables: dict[str, Table] = {}
    fits: dict[Any, Call] = {}
    calls: list[Call] = []
    for run in runs:
        for key, facts in run.notes["table"]:
            tables.setdefault(key, Table(run.folder, facts))
        noted = sorted((facts for (facts,) in run.notes["call"]), key=lambda facts: facts["at"])
        saves = _saves(run, [facts for facts in noted if facts["kind"] == "save"])
        trained_on: dict[object, set[Table | None]] = {}
        for facts in noted:
            if facts["kind"] != "save":
                calls.append(_call(run, facts, tables, fits))
                continue
            fit, file = fits.get(facts["fit"]), saves.get(id(facts))
            if file and (fault := _fault(facts, fits, calls)):
                calls.append(Call("save", facts["at"], facts["site"], facts["cell"], fault=fault))
            if fit:
                fit.is_saved = True
                fits[facts["file"], facts["name"]] = fit
            if fit and file:
                fits[file, facts["name"]] = fit
                fit.saved_to += [] if file in fit.saved_to else [file]
                (rows := trained_on.setdefault((file, facts["name"]), set())).add(fit.rows)
                if len(rows) > 1:  # Whoever loads the file may take any of them.
                    del fits[file, facts["name"]]
    return calls


def _fault(save: dict[str, Any], fits: dict[Any, Call], earlier: Sequence[Call]) -> str:
    if save.get("fault") or not (fit := fits.get(save["fit"])) or not fit.rows:
        return str(save.get("fault", ""))
    apart = (fits[it] for it, _ in save.get("fitted_apart", ()) if it in fits)
    # Pipelines often share a step, which does no harm while all fit it on the same rows.
    changes = [it.at for it in apart if it.rows and len(it.rows) != len(fit.rows)]
    is_changed = changes and max(changes) > max(it.at for it in earlier if it.fit is fit)
    return "shared" if is_changed else ""


def _call(run: Run, facts: dict[str, Any], tables: dict[str, Table], fits: dict[Any, Call]) -> Call:
    single = ("rows", "labels", "made", "classes", "merits")
    call = Call(**{key: it for key, it in facts.items() if key not in (*single, "fit")})
    for key in single:
        setattr(call, key, tables.get(facts.get(key) or ""))
    call.outputs = {name: tables[key] for name, key in facts.get("outputs", {}).items() if key}
    call.tables = [tables[key] for key in facts.get("tables", ()) if key]
    call.stops_on = [tables.get(key) for key in facts.get("stops_on", ())]
    call.positions = [_array(run.folder, it) for it in facts.get("positions", ())]
    call.bases = [fits[it] for it in facts.get("bases", ()) if it in fits]
    call.fitted_apart = [(fits[it], own) for it, own in facts.get("fitted_apart", ()) if it in fits]
    if "fit" in call.kind:
        fits[facts["fit"]] = call
    call.fit = fits.get(fit := facts.get("fit"))
    call.loaded_from = fit[0] if isinstance(fit, tuple) else ""
    return call


def _saves(run: Run, saves: Sequence[dict[str, Any]]) -> dict[int, str]:
    """For each pickling that a file still holds, that file.

    The probe knows only which file was opened last. So the file must have grown since, must not
    have been opened again, and must not be text, as a log is.
    """
    renamed = dict(run.notes["renamed"])
    files = [(facts, renamed.get(facts["file"], facts["file"])) for facts in saves]
    last_opened = {file: facts["opened"] for facts, file in files}
    found = {}
    for facts, file in files:
        stamp = run.written.get(run.relative(file) or "")
        is_last = stamp and stamp[0] > facts["size"] and facts["opened"] == last_opened[file]
        if is_last and (not facts["name"] or _is_binary(file)):
            found[id(facts)] = file
    # After `pickle.dumps`, the file is opened only later.
    others = sorted({str(run.top / path) for path in run.written} - {*found.values()})
    unplaced = {(it["name"], it.get("fault")): it for it in saves if id(it) not in found}
    for (name, _), facts in unplaced.items():
        if name and (file := next((it for it in others if _has_pickled(it, name)), None)):
            found[id(facts)] = file
    return found


def _has_pickled(file: str, name: str) -> bool:
    with suppress(OSError, ValueError), open(file, "rb") as stream:
        content = mmap(stream.fileno(), 0, access=ACCESS_READ)
        return content[0] == pickle.PROTO[0] and content.find(name.encode()) >= 0
    return False


def _is_binary(file: str) -> bool:
    with open(file, "rb") as stream:
        start = stream.read(4096)
    return b"\0" in start or "\ufffd" in start[:-4].decode(errors="replace")


def _array(folder: Path, stored: _Stored) -> Array:
    name, offset, kind, shape = stored
    return np.ndarray(shape, kind, _mapped(folder / name), offset)


@cache
def _mapped(file: Path) -> Array:
    return np.memmap(file, mode="r")
