"""From the calls of a run to the files under work/captured/NAME."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from phasegate_hooks.capture import splits
from phasegate_hooks.capture.choice import Choice, Chooser
from phasegate_hooks.capture.labels import Labels
from phasegate_hooks.capture.leaks import Leaks, Step
from phasegate_hooks.capture.likeness import positions_in
from phasegate_hooks.capture.looks import looks
from phasegate_hooks.capture.models import Model, models
from phasegate_hooks.capture.places import Places
from phasegate_hooks.capture.predictions import Predictions, UncertainError
from phasegate_hooks.capture.rows import Part, Rows
from phasegate_hooks.capture.scorings import Scoring, Scorings
from phasegate_hooks.capture.splits import Columns, free_name
from phasegate_hooks.capture.trace import Call, calls_in
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.captures import (
    MARKS,
    STEPS_FILE,
    Capture,
    CapturedStep,
    captured_path,
)
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import Capturing
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.watching.runs import Run


class _Split(NamedTuple):
    part: Part
    labels: Array


def write(
    runs: Sequence[Run], name: str, wanted: Capturing, root: str, folder: Path
) -> list[Reason]:
    """Gives what the user should be told. `runs` ends with the one that scored."""
    for spoils, cause in (failure for run in runs for failure in run.notes["failure"]):
        if spoils == "calls":
            raise RefusalError(Code.CHECK_FAILED, RunWhy.PROBE_FAILED(cause=cause, name=name))
    return _Writer(calls_in(runs), name, Places(runs, root), folder).write(wanted)


class _Writer:
    def __init__(self, calls: list[Call], name: str, places: Places, folder: Path) -> None:
        self._calls = calls
        self._name = name
        self._places = places
        self._folder = folder
        self._rows = Rows(calls)
        self._labels = Labels(calls, self._rows)

    def write(self, wanted: Capturing) -> list[Reason]:
        scorings = Scorings(self._calls, self._rows, self._labels)
        found = models(scorings.all, self._rows)
        is_doubtful = not any(it.claims_held_out for it in found) and scorings.unpaired
        if not found or is_doubtful:
            raise RefusalError(Code.CHECK_FAILED, self._why_nothing(scorings.unpaired))
        chooser = Chooser(self._name, wanted, self._rows, self._places.text)
        leaks = Leaks(self._calls, self._rows)
        model = (choice := chooser.model(found, self._calls, leaks)).model
        sets = {} if model.is_folded else chooser.sets(model)
        judged = [*scorings.pooled(model.scorings)] if model.is_folded else [sets["test"]]
        try:
            if model.fit.kind == "partial_fit":
                raise UncertainError
            keys = self._write_folds(judged) if model.is_folded else self._write_sets(sets)
        except UncertainError:
            facts = {"model": model.label, "place": self._places.text(judged[0].by)}
            raise RefusalError(Code.CHECK_FAILED, CaptureWhy.LABELS_UNCERTAIN(**facts)) from None
        steps = [step for scoring in judged for step in leaks.steps(scoring)]
        fits = (choice.saved, *(it.call for it in steps if it.call is not model.fit))
        files = [self._places.name(file) for fit in fits if fit for file in fit.saved_to]
        keys["model"] = [*dict.fromkeys(files)] if choice.saved and choice.saved.saved_to else []
        capture = Capture(keys, tuple(self._merged(steps)), *looks(judged, found, self._rows))
        (self._folder / STEPS_FILE).write_bytes(
            f"{json.dumps(capture.to_json(), indent=2)}\n".encode()
        )
        positive = (
            [CaptureWhy.POSITIVE_CLASS(label=str(keys["positive"]))] if "positive" in keys else []
        )
        return [*self._account(choice, found, sets, judged), *positive]

    def _write_sets(self, sets: Mapping[str, Scoring]) -> dict[str, Any]:
        made = {split: self._predictions(scoring) for split, scoring in sets.items()}
        parts = {split: _Split(it.scored, it.truth) for split, it in sets.items()}
        parts["train"] = _Split(*made["test"].training())
        tables, keys, marks = self._tables(parts, sets["test"])
        for split, columns in tables.items():
            self._write_table(split, columns, marks)
        predicted = {split: it.columns() for split, it in made.items()}
        for split, columns in predicted.items():
            ids = {(id := keys["columns"]["id"]): tables[split][id]}
            self._write_table(f"{split}-predictions", ids | columns)
        # Without the test split's probabilities, a check could not compute the same metrics.
        needed = predicted["test"].keys() - {"prediction"}
        whole = [split for split in reversed(made) if needed <= predicted[split].keys()]
        return keys | {
            "data": {split: self._path(split) for split in reversed(tables)},
            "predictions": {split: self._path(f"{split}-predictions") for split in whole},
        }

    def _write_folds(self, folds: Sequence[Scoring]) -> dict[str, Any]:
        parts = {str(n): _Split(it.scored, it.truth) for n, it in enumerate(folds, start=1)}
        # In a series in time, the first rows are never held out.
        part, labels = self._predictions(folds[0]).training()
        held_out = np.concatenate([self._rows.of(it.scored) for it in folds])
        if len(rest := np.flatnonzero(positions_in(held_out, self._rows.of(part)) < 0)):
            parts[""] = _Split(part._replace(positions=part.positions[rest]), labels[rest])
        tables, keys, marks = self._tables(parts, folds[0])
        id, fold = keys["columns"]["id"], free_name("fold", tables["1"])
        for number, columns in tables.items():
            columns[fold] = np.full(len(columns[id]), number or None, object)
        predicted = [
            {id: tables[str(n)][id]} | self._predictions(it).columns()
            for n, it in enumerate(folds, start=1)
        ]
        self._write_table("train", _stacked([*tables.values()]), marks)
        self._write_table("folds-predictions", _stacked(predicted))
        return keys | {
            "data": {"train": {"path": self._path("train"), "folds": fold}},
            "predictions": {"folds": self._path("folds-predictions")},
        }

    def _tables(
        self, parts: Mapping[str, _Split], scoring: Scoring
    ) -> tuple[dict[str, Columns], dict[str, Any], dict[str, Any]]:
        """With the keys of ml.yml that describe them, and which columns are features."""
        labels = np.concatenate([it.labels for it in parts.values()])
        found = splits.features([it.part for it in parts.values()], labels, scoring.fit, self._rows)
        named = scoring.fit.labels.names if scoring.fit.labels else None
        target = free_name(found.labels_name or (named or ["target"])[0], found.columns)
        id = free_name("row_id", [*found.columns, target])
        ends = np.cumsum([len(it.labels) for it in parts.values()])[:-1]
        columns = {id: found.ids, **found.columns, target: labels}
        cut = {name: np.split(values, ends) for name, values in columns.items()}
        tables = {split: {name: it[n] for name, it in cut.items()} for n, split in enumerate(parts)}
        task = "regression" if scoring.is_regression else "classification"
        keys: dict[str, Any] = {"task": task, "columns": {"target": target, "id": id}}
        if len(classes := self._predictions(scoring).classes().tolist()) == 2:
            asked = {it.positive for it in self._calls if it.positive in classes}
            positive = classes[0] if asked == {classes[0]} else classes[1]
            keys |= {} if (classes, positive) == ([0, 1], 1) else {"positive": positive}
        marks = {"received": found.received, "unused": found.unused}
        return (
            tables,
            keys,
            marks | ({"digest": splits.DIGEST} if [*found.columns] == [splits.DIGEST] else {}),
        )

    def _predictions(self, scoring: Scoring) -> Predictions:
        return Predictions(scoring, self._rows, self._labels)

    def _path(self, table: str) -> str:
        return captured_path(self._name, f"{table}.parquet")

    def _write_table(self, table: str, columns: Columns, marks: object = None) -> None:
        plain = {name: _for_duckdb(values) for name, values in columns.items()}
        # One thread, so that the same rows give the same bytes.
        with duckdb.connect(config={"threads": 1}) as database:
            database.register("captured", plain)
            database.execute(
                f"COPY captured TO $file (FORMAT parquet, KV_METADATA {{{MARKS}: $marks}})",
                {"file": str(self._folder / f"{table}.parquet"), "marks": json.dumps(marks or {})},
            )

    def _merged(self, steps: Sequence[Step]) -> Iterator[CapturedStep]:
        """One for each place in the code, with the worst of its folds."""
        verdicts: dict[CapturedStep, set[bool | None]] = {}
        for name, role, call, is_on_test in sorted(steps, key=lambda it: it.call.at):
            name = call.outer if call.best and role != "model" else name
            step = CapturedStep(name, role, *self._places.of(call), None)
            verdicts.setdefault(step, set()).add(is_on_test)
        for step, found in verdicts.items():
            yield step._replace(is_on_test=next(it for it in (True, None, False) if it in found))

    def _account(
        self, choice: Choice, found: list[Model], sets: dict[str, Scoring], judged: list[Scoring]
    ) -> Iterator[Reason]:
        model, place, first = choice.model, self._places.text, judged[0]
        yield CaptureWhy.CAPTURED_MODEL(model=model.label, place=place(model.fit), why=choice.why)
        if model.is_folded:
            yield CaptureWhy.CAPTURED_FOLDS(folds=judged, is_repeated=model.is_one_of_repeats)
        for number, scoring in enumerate([] if model.is_folded else model.scorings, start=1):
            split = next((name for name, it in sets.items() if it is scoring), "no")
            facts = {"rows": len(scoring.truth), "place": place(scoring.by), "split": split}
            yield CaptureWhy.CAPTURED_SET(number=number, is_scored=scoring.is_scored, **facts)
        if len(model.scorings) > 1 and not model.is_folded:
            yield CaptureWhy.OTHER_SETS(name=self._name)
        if others := [f"{it.label} ({place(it.fit)})" for it in found if it is not model]:
            yield CaptureWhy.OTHER_MODELS(name=self._name, models=others)
        if not model.is_folded and self._predictions(first).is_thresholded():
            yield CaptureWhy.THRESHOLD_JUDGED()
        if first.by.is_weighted:
            yield CaptureWhy.WEIGHTS_LEFT_OUT(place=place(first.by))

    def _why_nothing(self, unpaired: Sequence[Call]) -> Reason:
        fits = [it for it in self._calls if it.fit is it and it.predicts]
        loaded = [
            it for it in self._calls if it.kind == "predict" and it.loaded_from and not it.fit
        ]
        if loaded:
            return CaptureWhy.FIT_NOT_SEEN(path=self._places.name(loaded[-1].loaded_from))
        if not fits:
            return CaptureWhy.NO_FIT_SEEN()
        model = f"{fits[-1].name} ({self._places.text(fits[-1])})"
        if (labels := fits[-1].labels) and labels.width > 1:
            return CaptureWhy.SEVERAL_TARGETS(model=model)
        if unpaired:
            place = self._places.text(unpaired[-1])
            return CaptureWhy.PAIRING_UNCERTAIN(model=model, metric=unpaired[-1].name, place=place)
        return CaptureWhy.NO_SCORING_SEEN(model=model)


def _stacked(tables: Sequence[Columns]) -> Columns:
    """Of the columns that all have: a fold may lack a rare class."""
    names = [name for name in tables[0] if all(name in it for it in tables)]
    if not all(len(it) == len(names) for it in tables):
        names = [name for name in names if not name.startswith("score_")]
    return {name: np.concatenate([it[name] for it in tables]) for name in names}


def _for_duckdb(values: Array) -> Array:
    if values.dtype.kind in "Mm":
        return values.astype(f"{values.dtype.kind}8[us]")
    return np.ascontiguousarray(values.astype(float) if values.dtype.char in "eg" else values)
