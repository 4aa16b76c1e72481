"""Which model's predictions each call to a metric was given."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import likeness
from phasegate_hooks.capture.answers import PREDICTION, Answers, Outputs, gathered, matrix_of
from phasegate_hooks.capture.events import Event, Scored, Table
from phasegate_hooks.capture.rows import Rows
from phasegate_hooks.capture.tracing import Tracer
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.tables import HEAD

# Predictions that were changed or joined come from one of the latest calls.
_LATEST_CALLS, _LATEST_MODELS = 100, 4


class Scoring(NamedTuple):
    """A metric that was given a model's predictions. Whether it got their labels is still open."""

    call: Scored
    answers: Sequence[Answers]
    ids: Array
    labels: Array
    values: Array
    """The predictions or the scores, as the metric got them."""
    outputs: Outputs
    """As the model gave them, for the same rows."""
    is_changed: bool
    """The script made the values from the outputs, as by a threshold or an exponential."""
    is_pooled: bool = False
    """The metric got the rows of other folds too."""


class Scorings:
    def __init__(
        self, happened: Sequence[Event], answers: Sequence[Answers], rows: Rows, tracer: Tracer
    ) -> None:
        self._rows, self._tracer = rows, tracer
        self._by_content: dict[bytes, list[Answers]] = defaultdict(list)
        self._by_length: dict[int, list[Answers]] = defaultdict(list)
        self._by_predictor: dict[object, list[Answers]] = {}
        self._scored: set[Answers] = set()
        self._ids_of_labels: dict[Table, Array] = {}
        self.calls = [
            event for event in happened if isinstance(event, Scored) and _is_usable(event)
        ]
        self.all: list[Scoring] = []
        pending = [*reversed(answers)]
        for call in self.calls:
            while pending and pending[-1].call.at < call.at:
                self._index(pending.pop())
            self.all += self._matches(call)

    def is_output(self, table: Table) -> bool:
        return digest_of_values(values_of(table)) in self._by_content

    def _index(self, answers: Answers) -> None:
        self._by_length[len(answers.ids)].append(answers)
        own = self._by_predictor.pop(answers.predictor, [])
        self._by_predictor[answers.predictor] = [*own, answers] if len(own) < HEAD else own
        for values in answers.outputs.values():
            columns = [*values.T] if values.ndim == 2 and values.shape[1] <= 2 else []
            for digest in {*map(digest_of_values, (values, *columns))}:
                self._by_content[digest].append(answers)

    def _matches(self, call: Scored) -> list[Scoring]:
        """People swap the arguments, so either may be the labels."""
        first, second = filter(None, call.sides)
        ways = [(labels, values) for labels, values in ((first, second), (second, first))]
        ways = [(labels, values) for labels, values in ways if labels.width == 1]
        found = [scoring for way in ways for scoring in self._unchanged(call, *way)]
        # A perfect model's predictions are the labels, while the other side may be another's.
        for way in ways[:1] if found and not self.is_output(second) else () if found else ways:
            found += [*self._changed_or_joined(call, *way)][:1]
            # The other way round would try the labels against every earlier epoch, each time.
            if found and found[-1].answers[0].predictor.fit.is_checkpoint:
                break
        self._scored.update(answers for scoring in found for answers in scoring.answers)
        return found

    def _unchanged(self, call: Scored, labels: Table, values: Table) -> Iterator[Scoring]:
        """Two models may give the same predictions. One that had its own metric keeps that."""
        given = values_of(values)
        alike = self._by_content.get(digest_of_values(given), [])[-_LATEST_CALLS:]
        for answers in reversed(alike):
            is_waiting = answers not in self._scored and answers.table is alike[-1].table
            if answers is alike[-1] or is_waiting:
                self._learn_rows(answers, labels)
                ids, outputs = answers.ids, answers.outputs
                yield Scoring(call, [answers], ids, labels.column(), given, outputs, False)

    def _changed_or_joined(self, call: Scored, labels: Table, values: Table) -> Iterator[Scoring]:
        given = values_of(values)
        for answers in self._by_length[len(given)][: -_LATEST_CALLS - 1 : -1]:
            if (is_changed := change_to(answers.outputs, given)) is not None:
                self._learn_rows(answers, labels)
                ids, outputs = answers.ids, answers.outputs
                yield Scoring(call, [answers], ids, labels.column(), given, outputs, is_changed)
                return
        for own in [*self._by_predictor.values()][: -_LATEST_MODELS - 1 : -1]:
            for ids in self._orders(own, labels):
                outputs = gathered(own, ids)
                if (is_changed := change_to(outputs, given)) is not None:
                    used = [one for one in own if self._rows.share(one.ids, ids)]
                    yield Scoring(call, used, ids, labels.column(), given, outputs, is_changed)
                    return

    def _orders(self, given: Sequence[Answers], labels: Table) -> Iterator[Array]:
        """The rows that a metric may have got: those of its labels, or of the latest calls."""
        if (ids := self.ids_of(labels)) is not None:
            yield ids
        lengths = np.cumsum([len(answers.ids) for answers in reversed(given)])
        for count in (np.flatnonzero(lengths == len(labels)) + 1).tolist():
            joined = np.concatenate([answers.ids for answers in given[-count:]])
            yield from (joined, np.sort(joined))

    def ids_of(self, labels: Table) -> Array | None:
        if (
            labels not in self._ids_of_labels
            and (ids := self._tracer.of_labels(labels)) is not None
        ):
            self._ids_of_labels[labels] = ids
        return self._ids_of_labels.get(labels)

    def _learn_rows(self, answers: Answers, labels: Table) -> None:
        """Features that could not be traced, as with noise on them, are known by their labels."""
        if answers in self._scored or self.is_output(labels):
            return
        ids = self.ids_of(labels) if self._rows.is_untraced(answers.ids) else None
        if ids is not None and not np.array_equal(ids, answers.ids):
            answers.ids, answers.is_known_by_labels = ids, True
        elif likeness.is_telling(likeness.signature(labels.column()[:HEAD])):
            self._ids_of_labels.setdefault(labels, answers.ids)


def values_of(table: Table) -> Array:
    return table.column() if table.width == 1 else matrix_of(table)


def change_to(outputs: Outputs, values: Array) -> bool | None:
    """Whether the script changed the outputs to get the values. None if they are unrelated."""
    if any(_is_as_given(output, values) for output in outputs.values()):
        return False
    # The first rows rule out most, and cost little.
    if values.ndim > 1 or np.all(values == values[0]):
        return None
    for kind, output in outputs.items():
        if all(_is_made_from(kind, output[:end], values[:end]) for end in (HEAD, None)):
            return True
    return None


def _is_as_given(output: Array, values: Array) -> bool:
    if output.shape == values.shape:
        return likeness.are_equal(output.ravel(), values.ravel())
    columns = output.T if output.ndim == 2 and values.ndim == 1 else ()
    return any(likeness.are_equal(column, values) for column in columns)


def _is_made_from(kind: str, output: Array, values: Array) -> bool:
    """By renaming classes, by a threshold, or by a function that keeps or reverses the order."""
    codes = likeness.ranks(values)
    if kind == PREDICTION:
        is_ordered = likeness.is_numeric(output) and likeness.keeps_order(output, codes)
        has_few = likeness.ranks(output).max() < len(output) / 4
        return is_ordered or (has_few and likeness.renames(output, values))
    if output.shape[1] > 2:
        return likeness.renames(output.argmax(axis=1), values)
    return any(likeness.keeps_order(output[:, -1], sign * codes) for sign in (1, -1))


def _is_usable(call: Scored) -> bool:
    sides = [side for side in call.sides if side and side.has_values]
    return len(sides) == 2 and len(sides[0]) == len(sides[1])


def digest_of_values(values: Array) -> bytes:
    if not likeness.is_numeric(values):
        return hashlib.sha1(values.astype(str).tobytes()).digest()
    return hashlib.sha1(values.astype(np.float32).tobytes()).digest()
