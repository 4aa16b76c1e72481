"""Pairing each set of predictions with the labels that it was scored against."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture.labels import Labels, undoing
from phasegate_hooks.capture.likeness import are_equal, positions_in
from phasegate_hooks.capture.rows import Part, Rows
from phasegate_hooks.capture.trace import Call, Table
from phasegate_hooks.probe.cells import Array

_LATEST_PREDICTIONS = 100
# A line that scores this many versions of one set of predictions is trying thresholds out.
_SWEEP = 3
_Outputs = Mapping[str, Table]


class Scoring(NamedTuple):
    """One fitted model on one set of rows."""

    fit: Call
    train: Part
    scored: Part
    outputs: _Outputs
    """What the model returned, by method."""
    classes: Table | None
    truth: Array
    prediction: Array | None
    """As it was scored, which may be after a threshold or the undoing of a logarithm."""
    by: Call
    """The metric, or else the call that predicted."""
    is_scored: bool = True
    fitted_apart: Sequence[tuple[Call, Sequence[tuple[str, str]]]] = ()

    @property
    def is_regression(self) -> bool:
        return not self.classes and (self.by.kind != "metric" or self.by.is_regression)


class _Match(NamedTuple):
    predicted: Call
    prediction: Array | None
    """None where probabilities were scored."""
    is_exact: bool


class Scorings:
    def __init__(self, calls: Sequence[Call], rows: Rows, labels: Labels) -> None:
        self._rows = rows
        self._labels = labels
        self._predicted: dict[tuple[Call, Table], Call] = {}
        self._found: dict[Call, Scoring] = {}
        self._tried: dict[tuple[Call, object], tuple[Array | None, set[bytes]]] = {}
        self.unpaired: list[Call] = []
        """The metrics whose arguments came from no model that was seen."""
        for call in calls:
            if call.kind == "predict" and call.fit and call.fit.rows and call.fit.labels:
                self._add_predictions(call)
            elif call.kind == "metric" and not self._add_metric(call):
                self.unpaired.append(call)
        self.all = [*self._found.values(), *self._unscored(), *_folds(calls)]

    def pooled(self, folds: Sequence[Scoring]) -> Sequence[Scoring]:
        """As a metric scored them all together, perhaps after a threshold or an exponential."""
        count, end = sum(len(it.truth) for it in folds), max(it.by.at for it in folds)
        versions: list[tuple[Call, list[Scoring]]] = []
        for metric in self.unpaired:
            tables = [it for it in metric.tables if (len(it), it.width) == (count, 1)]
            if metric.at < end or len(tables) != 2:
                continue
            found = (
                _as_pooled(folds, order, truth.column(), scored.column(), metric.is_regression)
                for order in self._orders(folds, count)
                for truth, scored in (tables, tables[::-1])
            )
            versions += [(metric, it) for it in found if it][:1]
        tried: dict[object, set[object]] = {}
        for metric, _ in versions:
            tried.setdefault(metric.site, set()).add(tuple(metric.tables))
        return [folds, *(it for metric, it in versions if len(tried[metric.site]) < _SWEEP)][-1]

    def _orders(self, folds: Sequence[Scoring], count: int) -> Iterator[list[Array]]:
        """Where each fold's rows may stand among the predictions of all."""
        split = (it.tables[0] for it in reversed(self._rows.splits))
        for table in dict.fromkeys([folds[0].scored.table, *split]):
            if len(table) == count:
                order = [
                    positions_in(self._rows.ids[table], self._rows.of(it.scored)) for it in folds
                ]
                yield from [order] if min(it.min() for it in order) >= 0 else []
        yield np.split(np.arange(count), np.cumsum([len(it.truth) for it in folds])[:-1])

    def _add_predictions(self, call: Call) -> None:
        assert call.fit
        assert call.rows
        first = self._predicted.pop((call.fit, call.rows), call)
        first.outputs |= {
            name: it for name, it in call.outputs.items() if len(it) == len(call.rows)
        }
        first.fitted_apart = call.fitted_apart
        self._predicted[call.fit, call.rows] = first
        if call.labels and call.labels.width == 1 and call.outputs:
            self._score(_Match(first, _returned(first.outputs), True), call.labels, call)

    def _add_metric(self, call: Call) -> bool:
        if len(call.tables) != 2 or len(call.tables[0]) != len(call.tables[1]):
            return False
        first, second = call.tables
        # People swap the arguments, so either may be the truth.
        ways = [(first, self._matches(second, first)), (second, self._matches(first, second))]
        ways = [(truth, matches) for truth, matches in ways if matches and truth.width == 1]
        if len(ways) == 2 and not are_equal(first.column(), second.column()):
            known = [way for way in ways if self._is_truth(way[0], way[1][0].predicted)]
            exact = [way for way in ways if way[1][0].is_exact]
            ways = next((it for it in (known, exact) if len(it) == 1), [])
        for truth, matches in ways[:1]:
            for match in matches:
                self._score(match, truth, call)
        return bool(ways)

    def _matches(self, scored: Table, truth: Table) -> list[_Match]:
        """Two models may well give the same predictions for the same rows."""
        latest = [*self._predicted.values()][: -_LATEST_PREDICTIONS - 1 : -1]
        sized = [
            it for it in latest if it.rows and len(it.rows) == len(scored) and scored.has_values
        ]
        # The labels themselves equal the predictions of a perfect model.
        sized = [it for it in sized if self._is_truth(truth, it) or not self._is_truth(scored, it)]
        if exact := [match for it in sized if (match := _as_returned(it, scored))]:
            rows = exact[0].predicted.rows
            # One that has had its own metric keeps it.
            waiting = (it for it in exact[1:] if it.predicted not in self._found)
            return [exact[0], *(it for it in waiting if it.predicted.rows is rows)]
        derived = (
            it
            for it in sized
            if scored.width == 1
            and it.fit
            and _is_derived(it.outputs, it.fit.classes, scored.column())
        )
        return [_Match(it, scored.column(), False) for it in derived][:1]

    def _is_truth(self, table: Table, predicted: Call) -> bool:
        if table.width != 1:
            return False
        earlier = (it.truth for it in self._found.values() if it.scored.table is predicted.rows)
        known = next(earlier, None)
        known = self._labels.of_predicted(predicted) if known is None else known
        return known is not None and are_equal(known, table.column())

    def _score(self, match: _Match, truth: Table, by: Call) -> None:
        predicted, prediction = match.predicted, match.prediction
        earlier = self._found.get(predicted)
        new = _scoring(predicted, truth.column(), prediction, by)
        if earlier and prediction is None:
            new = earlier._replace(by=earlier.by if earlier.by.at > by.at else by)
        elif earlier and match.is_exact and _is_rescaled(earlier, new):
            return
        elif not match.is_exact and new.classes:
            new = new._replace(prediction=self._unless_swept(match, earlier, by))
        # Classes that were cut from a regression are a second view of it.
        if not earlier or new.is_regression == earlier.is_regression:
            self._rows.learn(new.scored.table, truth)
            self._found[predicted] = new

    def _unless_swept(self, match: _Match, earlier: Scoring | None, by: Call) -> Array | None:
        """The last threshold of a loop is nobody's choice, so what was scored before it stands."""
        assert match.prediction is not None
        start = earlier.prediction if earlier else None
        before, tried = self._tried.setdefault((match.predicted, by.site), (start, set()))
        tried.add(match.prediction.astype(str).tobytes())
        return before if len(tried) >= _SWEEP else match.prediction

    def _unscored(self) -> Iterator[Scoring]:
        """With the labels of the split, unless a metric may have scored them in some other form."""
        for call in self._predicted.values():
            assert call.rows
            later = (it for it in self.unpaired if it.at > call.at)
            is_doubtful = any(len(table) == len(call.rows) for it in later for table in it.tables)
            if call in self._found or is_doubtful or not call.outputs:
                continue
            if (truth := self._labels.of_predicted(call)) is not None:
                yield _scoring(call, truth, None, call)._replace(is_scored=False)


def _scoring(predicted: Call, truth: Array, prediction: Array | None, by: Call) -> Scoring:
    fit, outputs = predicted.fit, predicted.outputs
    assert fit
    assert fit.rows
    assert predicted.rows
    train, scored = Part.whole(fit.rows), Part.whole(predicted.rows)
    scoring = Scoring(fit, train, scored, outputs, fit.classes, truth, prediction, by)
    return scoring._replace(fitted_apart=predicted.fitted_apart)


def _folds(calls: Sequence[Call]) -> Iterator[Scoring]:
    """Workers note the folds, so they are known by their time."""
    folds = [call for call in calls if call.kind == "fold" and call.outputs]
    for call in (it for it in calls if it.kind == "cross-validation"):
        if not call.rows or not call.labels or call.labels.width != 1:
            continue
        own = [it for it in folds if call.began < it.at < call.at and it.outer == call.outer]
        # The same order on every run, whichever worker was first.
        for fold in sorted(own, key=lambda it: int(it.positions[1].min())):
            train, held_out = (Part(call.rows, it) for it in fold.positions)
            call.dropped, truth = fold.dropped, call.labels.column(0, held_out.positions)
            yield Scoring(call, train, held_out, fold.outputs, fold.classes, truth, None, call)


def _as_pooled(
    folds: Sequence[Scoring], order: list[Array], truth: Array, scored: Array, is_regression: bool
) -> list[Scoring]:
    """Empty unless these are the folds' labels, and were made from their predictions."""
    found = []
    for fold, positions in zip(folds, order, strict=True):
        labels, values = truth[positions], scored[positions]
        is_truth = are_equal(fold.truth, labels) or (
            fold.is_regression and is_regression and _keeps_order(fold.truth, labels)
        )
        # A high threshold may leave a fold with one class.
        is_derived = _is_derived(fold.outputs, fold.classes, values) or (
            np.all(values == values[0]) and np.any(scored != values[0])
        )
        if not (is_truth and is_derived and fold.is_regression == is_regression):
            return []
        found.append(fold._replace(truth=labels, prediction=values))
    return found


def _is_rescaled(earlier: Scoring, as_returned: Scoring) -> bool:
    """Was a logarithm undone for the earlier scoring? Bars are set on that scale."""
    if not earlier.is_regression or earlier.prediction is None or as_returned.prediction is None:
        return False
    is_other_scale = not are_equal(earlier.truth, as_returned.truth)
    return is_other_scale and undoing(as_returned.prediction, earlier.prediction) is not None


def _returned(outputs: _Outputs) -> Array | None:
    table = outputs.get("predict")
    return table.column() if table and table.width == 1 else None


def _as_returned(predicted: Call, scored: Table) -> _Match | None:
    for name, table in predicted.outputs.items():
        if name == "predict":
            if table.width == scored.width == 1 and are_equal(table.column(), scored.column()):
                return _Match(predicted, scored.column(), True)
        elif (table.width == scored.width and np.array_equal(table.hashes, scored.hashes)) or (
            table.width == 2 and any(are_equal(table.column(n), scored.column()) for n in (0, 1))
        ):
            return _Match(predicted, None, True)
    return None


def _is_derived(outputs: _Outputs, classes: Table | None, values: Array) -> bool:
    """By renaming its classes, by a threshold, or by a function that keeps the order."""
    names, codes = np.unique(
        values.astype(str) if values.dtype == object else values, return_inverse=True
    )
    for method, table in outputs.items() if len(names) > 1 else ():
        if not table.has_values:
            continue
        if method == "predict" and not classes:
            is_derived = table.width == 1 and _keeps_order(table.column(), codes)
        elif method == "predict":
            is_derived = _renames(table.column().astype(str), codes)
        elif table.width <= 2:
            scores = table.column(table.width - 1)
            is_derived = len(names) == 2 and (
                _keeps_order(scores, codes) or _keeps_order(scores, -codes)
            )
        else:
            matrix = np.column_stack([*map(table.column, range(table.width))])
            is_derived = _renames(matrix.argmax(axis=1), codes)
        if is_derived:
            return True
    return False


def _keeps_order(before: Array, after: Array) -> bool:
    steps, rises = (np.diff(it[np.lexsort((after, before))]) for it in (before, after))
    return bool(np.all(rises >= 0) and np.all(rises[steps == 0] == 0))


def _renames(before: Array, after: Array) -> bool:
    pairs = {*zip(before.tolist(), after.tolist(), strict=True)}
    return len(pairs) == len({old for old, _ in pairs}) == len({new for _, new in pairs})
