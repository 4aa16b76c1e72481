"""The captured tables: which rows and columns each has, and what it says of them."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from phasegate_hooks.capture import events, likeness
from phasegate_hooks.capture.candidates import Candidate
from phasegate_hooks.capture.columns import DIGEST, Columns, features, free_name
from phasegate_hooks.capture.figures import classes_predicted
from phasegate_hooks.capture.judgement import Judgement
from phasegate_hooks.capture.row_names import row_names
from phasegate_hooks.capture.rows import is_first
from phasegate_hooks.capture.trials import REGRESSION, Trial
from phasegate_hooks.contract.captures import captured_path
from phasegate_hooks.probe.adapters.named_rows import FILE
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in

_HELD_OUT_SAMPLE, _LONGEST_SAMPLED = 100, 64


class Written(NamedTuple):
    columns: Columns
    marks: dict[str, Any]
    lists: dict[str, tuple[Array, Array]] = {}  # noqa: RUF012
    """Columns that hold a list of folds, each as the rows and the folds that go together."""


class Tables:
    def __init__(self, judged: Judgement) -> None:
        self._judged, self._first = judged, judged.trials[0]
        self._sets = [*judged.sets.values()] or judged.trials
        self._trained = [self._training_rows(trial) for trial in judged.trials]
        ids = [*(trial.every_id for trial in self._sets), *(own for own, _ in self._trained)]
        labels = [*(trial.truth for trial in self._sets), *(own for _, own in self._trained)]
        first = is_first(np.concatenate(ids))
        self._ids = np.concatenate(ids)[first]
        self._labels = np.concatenate([self._as_truth(own) for own in labels])[first]
        given = judged.survey, self._sets, self._ids, self._labels
        self._features = found = features(*given)
        self._names = row_names(*given, is_folded=not judged.sets)
        taken = [*found.columns, *found.source, *found.made]
        self._target = free_name(found.label_name or "target", taken)
        self._id = free_name("row_id", [*taken, self._target])
        self._taken = [*taken, self._target, self._id]

    def all(self) -> Iterator[tuple[str, Written]]:
        """One at a time, since each holds a copy of its rows."""
        if not self._judged.sets:
            yield "train", self._of_folds()
            yield "folds-predictions", self._predictions(self._sets, self._judged.candidates)
            return
        for split, trial in self._judged.sets.items():
            yield split, self._rows(trial.every_id)
            rivals = self._judged.candidates if split == "test" else ()
            yield f"{split}-predictions", self._predictions([trial], rivals)
        train = self._rows(self._trained[0][0], is_train=True)
        train.marks["heldOut"] = self._held_out_sample(train.marks["unused"])
        yield "train", train

    def keys(self) -> dict[str, Any]:
        """Those of ml.yml that describe them."""
        keys: dict[str, Any] = {
            "task": self._first.task,
            "columns": {"target": self._target, "id": self._id},
        }
        if (positive := self._positive()) is not None:
            keys["positive"] = positive
        if files := self._files(self._ids):
            keys["columns"]["file"] = FILE
        if not self._judged.sets:
            train = {"path": self._path("train"), "folds": free_name("fold", self._taken)} | files
            predicted = {"folds": self._path("folds-predictions")}
            return keys | {"data": {"train": train}, "predictions": predicted}
        sets = dict(reversed(self._judged.sets.items()))
        # Without the test split's probabilities, a check could not compute the same metrics.
        needs_scores = self._first.scores is not None
        whole = [name for name, own in sets.items() if own.scores is not None or not needs_scores]
        ids = {"train": self._trained[0][0]} | {split: own.ids for split, own in sets.items()}
        data: dict[str, Any] = {split: self._path(split) for split in ids}
        for split, own in ids.items() if files else ():
            # All of the project would be an input of each check.
            folder = self._files(own) if files["files"] == "." else files
            data[split] = {"path": data[split]} | folder
        return keys | {
            "data": data,
            "predictions": {split: self._path(f"{split}-predictions") for split in whole},
        }

    def _files(self, ids: Array) -> dict[str, str]:
        """Where a data set's rows are files, gives the folder that has these."""
        survey, own = self._judged.survey, self._judged.survey.rows.mask(ids)
        given = (event for event in survey.events if isinstance(event, events.Labelled))
        folders = [e.folder for e in given if e.folder and own[survey.rows.ids[e.rows]].any()]
        if not folders or FILE not in self._features.columns:
            return {}
        folder = self._judged.places.inside(os.path.commonpath(folders))
        return {} if folder is None else {"files": folder or "."}

    def _training_rows(self, trial: Trial) -> tuple[Array, Array]:
        """With their labels, and without those that a resampler made up for training alone."""
        rows, (ids, labels) = self._judged.survey.rows, trial.training
        is_real, shared = np.ones(len(ids), bool), rows.origins_of(trial.ids)
        for origin in rows.origins_of(ids):
            if isinstance(origin.event, events.Resampled) and origin.event.rows:
                given = rows.mask(rows.ids[origin.event.rows])
                if origin not in shared and not given[trial.ids].any():
                    is_real &= given[ids] | ~rows.mask(rows.ids[origin.table])[ids]
        return ids[is_real], labels[is_real]

    def _rows(self, ids: Array, *, is_train: bool = False) -> Written:
        found, positions = self._features, positions_in(self._ids, ids)
        # A stretch needs no copy.
        at = (
            slice(positions[0], positions[-1] + 1) if np.all(np.diff(positions) == 1) else positions
        )
        made = found.made if is_train else {}
        every = {self._id: self._names, **found.columns, self._target: self._labels}
        columns = {name: values[at] for name, values in (every | found.source | made).items()}
        marks: dict[str, Any] = {
            "received": found.received,
            "unused": [*found.unused, *found.source, *made],
            "source": [*found.source],
        }
        marks |= {"digest": DIGEST} if DIGEST in found.columns else {}
        marks |= {"made": [*made]} if made else {}
        marks |= {"unseen": found.unseen} if found.unseen and is_train else {}
        return Written(columns, marks)

    def _held_out_sample(self, names: Sequence[str]) -> dict[str, list[str]]:
        """`target-leakage` reads only train, and must see whether a group lies on both sides."""
        at = positions_in(self._ids, self._first.ids)[
            :: len(self._first.ids) // _HELD_OUT_SAMPLE + 1
        ]
        columns = self._features.columns | self._features.source
        return {
            name: [str(value)[:_LONGEST_SAMPLED] for value in columns[name][at]]
            for name in names
            if name in columns
        }

    def _of_folds(self) -> Written:
        table = self._rows(self._ids, is_train=True)
        held_out = [positions_in(self._ids, trial.every_id) for trial in self._sets]
        first = np.full(len(self._ids), None)
        for number, rows in reversed([*enumerate(held_out, start=1)]):
            first[rows] = str(number)
        table.columns[free_name("fold", self._taken)] = first
        if self._has_plain_folds():
            return table
        trained = [positions_in(self._ids, ids) for ids, _ in self._trained]
        names = {key: free_name(key, self._taken) for key in ("heldOutIn", "trainedIn")}
        table.marks["folds"] = names
        table.marks["unused"] += names.values()
        lists = [(np.concatenate(own), _numbered(own)) for own in (held_out, trained)]
        return table._replace(lists=dict(zip(names.values(), lists, strict=True)))

    def _has_plain_folds(self) -> bool:
        """Is each row held out once, and trained on in every other fold?"""
        rows = self._judged.survey.rows
        held_out = sum(len(trial.every_id) for trial in self._sets)
        return (
            held_out == len(self._ids)
            and self._judged.result.is_partition
            and all(
                len(trial.every_id) + len(ids) == len(self._ids)
                and not rows.share(ids, trial.every_id)
                for trial, (ids, _) in zip(self._sets, self._trained, strict=True)
            )
        )

    def _predictions(self, trials: Sequence[Trial], rivals: Sequence[Candidate]) -> Written:
        ids = [trial.ids for trial in trials]
        positions = np.concatenate([positions_in(self._ids, own) for own in ids])
        columns, marks = {self._id: self._names[positions]}, dict[str, Any]()
        if not self._judged.sets and not self._has_plain_folds():
            marks["fold"] = "fold"
            columns["fold"] = _numbered(ids)
        scores = _scores(trials)
        if any(trial.prediction is not None for trial in trials) or not scores:
            predicted = [own for trial in trials if (own := classes_predicted(trial)) is not None]
            columns["prediction"] = self._as_truth(np.concatenate(predicted))
        columns |= {f"score_{label}": values for label, values in scores.items()}
        if left := [trial for trial in trials if len(trial.held.left_out)]:
            marks["leftOutAt"] = self._judged.places.text(
                left[0].answers[0].call if left[0].predictor else left[0].by
            )
        computed = {one.call.metric for trial in trials for one in (*trial.scorings, *trial.others)}
        marks |= {"judged": trials[0].name, "computed": sorted(filter(None, computed))}
        marks["candidates"] = [*self._candidates(rivals, [*scores], columns)]
        return Written(columns, marks)

    def _candidates(
        self, rivals: Sequence[Candidate], labels: list[str], columns: Columns
    ) -> Iterator[dict[str, Any]]:
        """Adds their columns. One that has the judged model's scores names those."""
        own = next((one for one in rivals if one.trials == self._judged.trials), None)
        seen = {own.digest} if own else set()
        for rival in rivals:
            if rival.digest in seen:
                continue
            seen.add(rival.digest)
            stem, scores = f"candidate_{len(seen) - 1}", {}
            if rival.prediction is not None:
                columns[stem] = self._as_truth(rival.prediction)
            if rival.scores is not None and labels:
                for number, label in [*enumerate(labels)][1 if len(labels) == 2 else 0 :]:
                    is_own = own and rival.scores is own.scores
                    scores[label] = f"score_{label}" if is_own else f"{stem}_score_{label}"
                    columns.setdefault(scores[label], rival.scores[:, number].astype(np.float32))
            prediction = stem if stem in columns else None
            yield {"class": rival.name, "prediction": prediction, "scores": scores}

    def _positive(self) -> object:
        """None where ml.yml need not say."""
        classes = self._as_truth(self._first.classes).tolist()
        if len(classes) != 2:
            return None
        calls = self._judged.survey.scorings.calls
        asked = {call.positive for call in calls if call.positive in classes}
        positive = classes[0] if asked == {classes[0]} else classes[1]
        return None if (classes, positive) == ([0, 1], 1) else positive

    def _as_truth(self, values: Array) -> Array:
        """So that 1, 1.0 and true are one class."""
        truth = self._first.truth
        is_alike = likeness.is_numeric(values) and likeness.is_numeric(truth)
        if self._first.task == REGRESSION or not is_alike:
            return values
        converted = values.astype(truth.dtype)
        return converted if np.array_equal(converted, values) else values

    def _path(self, table: str) -> str:
        return captured_path(self._judged.wanted.name, f"{table}.parquet")


def _numbered(folds: Sequence[Array]) -> Array:
    """For the rows of all, the number of each one's fold."""
    return np.repeat(np.arange(1, len(folds) + 1, dtype=np.int32), [*map(len, folds)])


def _scores(trials: Sequence[Trial]) -> dict[str, Array]:
    """By class. A fold that lacks a rare class gives it no chance."""
    having = [trial.scores for trial in trials if trial.scores is not None]
    if len(having) < len(trials):
        return {}
    found: dict[str, Array] = {}
    starts = np.cumsum([0, *map(len, having)])
    for trial, scores, start in zip(trials, having, starts, strict=False):
        for label, values in zip(map(_spelled, trial.classes.tolist()), scores.T, strict=True):
            found.setdefault(label, np.zeros(starts[-1]))[start : start + len(values)] = values
    return found


def _spelled(label: object) -> str:
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)
