"""One scoring's labels and predictions, all in the terms in which they were scored."""

from collections.abc import Callable
from typing import Any

import numpy as np

from phasegate_hooks.capture.labels import Conversion, Labels, undoing
from phasegate_hooks.capture.likeness import are_equal
from phasegate_hooks.capture.rows import Part, Rows
from phasegate_hooks.capture.scorings import Scoring
from phasegate_hooks.capture.splits import Columns
from phasegate_hooks.probe.cells import Array


class UncertainError(Exception):
    """The labels that the model was fitted on cannot be put in the terms of the scoring."""


class Predictions:
    def __init__(self, scoring: Scoring, rows: Rows, labels: Labels) -> None:
        self._scoring = scoring
        self._rows = rows
        self._labels = labels
        returned = scoring.outputs.get("predict")
        self._returned = returned.column() if returned and returned.width == 1 else None

    def training(self) -> tuple[Part, Array]:
        """The rows and their labels, from before they alone were resampled."""
        scoring, rows = self._scoring, self._rows
        part, given = scoring.train, scoring.fit.labels
        shared = {link.call for link in rows.way_to(scoring.scored.table)}
        for _, call in rows.way_to(part.table):
            if call and call.kind == "fit_resample" and call not in shared and call.rows:
                part, given = Part.whole(call.rows), call.labels
        if not given or given.width != 1:
            raise UncertainError
        if not any(call and "resample" in call.kind for call in shared):
            first = np.sort(np.unique(rows.of(part), return_index=True)[1])
            part = part._replace(positions=part.positions[first])
        fitted = given.column(0, part.positions)
        known = rows.of(scoring.scored), scoring.truth
        found = self._labels.counterpart(*known, rows.of(part), scoring.fit)
        return part, self._as_truth(self._conversion()(fitted) if found is None else found)

    def columns(self) -> Columns:
        scoring, found = self._scoring, {}
        if scoring.prediction is not None:
            found["prediction"] = self._as_truth(scoring.prediction)
        elif self._returned is not None:
            found["prediction"] = self._as_truth(self._conversion()(self._returned))
        classes, scores = self.classes(), scoring.outputs.get("predict_proba")
        columns = [*map(scores.column, range(scores.width))] if scores and scores.has_values else []
        margins = None if scores else scoring.outputs.get("decision_function")
        if len(classes) == 2 and margins:
            found.setdefault("prediction", classes[(margins.column() > 0).astype(int)])
            columns = [-margins.column(), margins.column()]
        # Also of two classes, so that they hold whichever ml.yml calls positive.
        if len(columns) == len(classes):
            names = (f"score_{_spelled(label)}" for label in classes.tolist())
            found |= {name: it.astype(float) for name, it in zip(names, columns, strict=True)}
        if not found:
            raise UncertainError
        return found

    def classes(self) -> Array:
        """In the order of the probabilities."""
        classes = self._scoring.classes
        return self._as_truth(self._conversion()(classes.column())) if classes else np.array([])

    def is_thresholded(self) -> bool:
        """Were its two classes cut from the probabilities, and otherwise than by `predict`?"""
        scoring, scores = self._scoring, self._scoring.outputs.get("predict_proba")
        if scoring.prediction is None or not scores or scores.width != 2:
            return False
        usual = self.classes()[(scores.column(1) > 0.5).astype(int)]
        is_returned = self._returned is not None and are_equal(self._returned, scoring.prediction)
        return not is_returned and not are_equal(usual, self._as_truth(scoring.prediction))

    def _conversion(self) -> Conversion:
        """From the labels that the model knows."""
        scoring, returned, scored = self._scoring, self._returned, self._scoring.prediction
        is_changed = returned is not None and scored is not None and not are_equal(returned, scored)
        if scoring.is_regression and returned is not None and scored is not None and is_changed:
            if not (function := undoing(returned, scored)):
                raise UncertainError
            return lambda values: function(values.astype(float))
        if scoring.is_regression:
            return np.asarray
        assert scoring.fit.labels
        known = {*scoring.fit.labels.column().tolist()}
        names = {label: label for label in known}
        pairs = {*zip(returned.tolist(), scored.tolist(), strict=True)} if is_changed else set()  # type: ignore[union-attr]
        # Two classes with another threshold may happen to look renamed.
        if pairs and len(pairs) == len(dict(pairs)) and not {new for _, new in pairs} <= known:
            names = self._decoded() | dict(pairs)
        elif not known & {*scoring.truth.tolist()}:
            names = self._decoded()
        if not known <= names.keys() or not {*names.values()} & {*scoring.truth.tolist()}:
            raise UncertainError
        return _renaming(names)

    def _decoded(self) -> dict[Any, Any]:
        """What a label encoder was given for each of the model's labels."""
        encoded = self._scoring.fit.labels
        assert encoded
        for table, call in self._rows.way_to(encoded):
            if call and call.made and table.width == call.made.width == 1:
                return dict(zip(call.made.column().tolist(), table.column().tolist(), strict=True))
        for split in self._rows.splits:
            for made in split.tables:
                if (link := self._rows.links.get(made)) and link.call and link.table.width == 1:
                    return dict(
                        zip(made.column().tolist(), link.table.column().tolist(), strict=True)
                    )
        return {}

    def _as_truth(self, values: Array) -> Array:
        """So that 1, 1.0 and true are one class."""
        truth = self._scoring.truth
        if (values.dtype == object) != (truth.dtype == object):
            raise UncertainError
        is_class = not self._scoring.is_regression and np.array_equal(
            values.astype(truth.dtype), values
        )
        return values.astype(truth.dtype) if is_class else values


def _renaming(names: dict[Any, Any]) -> Callable[[Array], Array]:
    def rename(values: Array) -> Array:
        renamed = [names.get(value, value) for value in values.tolist()]
        return np.array(renamed, object if isinstance(renamed[0], str) else None)

    return rename


def _spelled(label: object) -> str:
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)
