"""The other models, epochs, seeds or thresholds that a captured script scored on the same rows."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from phasegate_hooks.contract.metrics import METRICS, Metric
from phasegate_hooks.ml.scoring import Scoring
from phasegate_hooks.ml.stats.classification import takes_scores
from phasegate_hooks.ml.stats.metrics import Array, Influence
from phasegate_hooks.ml.stats.selection import Selection, Standings
from phasegate_hooks.ml.tables.part import Column
from phasegate_hooks.ml.tables.table import Table
from phasegate_hooks.ml.tasks.task import PredictedTruth

_CELLS_AT_ONCE = 5_000_000
_THREADS = 2
_UNITS_FOR_CALLS = 32
"""A function of the project's own is called once for each unit and candidate."""


class Candidate(NamedTuple):
    model_class: str | None
    prediction: str | None
    scores: Mapping[str, str]
    """Its columns, by label."""

    def columns(self, metric: Metric) -> "Candidate":
        """With only those that the metric needs."""
        if takes_scores(metric):
            return self._replace(prediction=None)
        return self._replace(scores={}) if self.prediction else self


class Candidates:
    """Ask for it after the model's outcomes. The judged model is the first candidate."""

    def __init__(self, scoring: Scoring, barred: list[Metric]) -> None:
        assert scoring.captured
        self._scoring, self._table = scoring, scoring.captured
        marks, self._source = self._table.marks, self._table.parts[0].source
        others = (
            Candidate(it.get("class"), it.get("prediction"), it.get("scores") or {})
            for it in marks["candidates"]
        )
        self._all = [_judged(self._table), *others]
        computed = [METRICS[name] for name in marks.get("computed", ()) if name in METRICS]
        self._criteria = [*barred, *(it for it in computed if it.task == scoring.task)]
        self._standings: dict[Metric, Standings] = {}
        self._codes: dict[int, int] = {}
        """By the hash of a predicted value, the number of its class."""

    def __len__(self) -> int:
        return len(self._all)

    def luck(self, metric: Metric) -> float | None:
        """What the choice added to the figure. None if nothing shows that it was chosen."""
        choices = (
            [metric]
            if self._was_chosen_by(metric)
            else [*filter(self._was_chosen_by, self._criteria)]
        )
        if not choices:
            return None
        measured = self._standing(metric)
        return max(self._selection.luck(self._standing(it), measured) for it in choices)

    def figures(self, metric: Metric) -> list[tuple[str | None, float]]:
        """Each one's class and figure, which is NaN where it has none."""
        values = metric.gain(self._standing(metric).values, 0).tolist()
        return [(one.model_class, value) for one, value in zip(self._all, values, strict=True)]

    def _was_chosen_by(self, metric: Metric) -> bool:
        is_alike = np.array([it.model_class == self._all[0].model_class for it in self._all])
        standings = self._standing(metric)
        return standings.is_best_among(np.ones_like(is_alike)) or standings.is_best_among(is_alike)

    @cached_property
    def _selection(self) -> Selection:
        groups = self._scoring.groups
        # One group cannot be resampled.
        groups = groups if groups.any() else np.arange(len(groups))
        has_function = any(metric.function for metric in self._criteria)
        return Selection(groups, _UNITS_FOR_CALLS) if has_function else Selection(groups)

    def _standing(self, metric: Metric) -> Standings:
        if metric not in self._standings:
            self._standings[metric] = Standings.of(metric, [*self._influences(metric)])
        return self._standings[metric]

    def _influences(self, metric: Metric) -> Iterator[Influence]:
        """Some are computed while the next are read, and no more are held in memory."""
        selection, needed = self._selection, [it.columns(metric) for it in self._all]
        width = max(1, *(len(it.scores) for it in needed))
        at_once = max(1, _CELLS_AT_ONCE // (width * self._table.size))
        pending: list[Future[Influence]] = []

        def influence(predicted: Array | None, scores: dict[str, Array]) -> Influence:
            outcomes = self._scoring.of_candidate(metric, predicted, scores)
            return selection.influence(metric.name, outcomes)

        with ThreadPoolExecutor(_THREADS) as pool:
            for start in range(0, len(needed), at_once):
                self._table.engine.show(f"{metric.name} of candidate {start + 1} of {len(needed)}")
                read = [*self._read(needed[start : start + at_once])]
                yield from (future.result() for future in pending)
                pending = [pool.submit(influence, *columns) for columns in read]
            yield from (future.result() for future in pending)

    def _read(self, some: list[Candidate]) -> Iterator[tuple[Array | None, dict[str, Array]]]:
        scores = self._numbers([name for it in some for name in it.scores.values()], "FLOAT")
        names = [it.prediction for it in some if it.prediction]
        is_class = self._scoring.truth.is_class
        predicted = self._classes(names) if is_class else self._numbers(names, "DOUBLE")
        for candidate in some:
            own = {label: scores[name] for label, name in candidate.scores.items()}
            yield predicted.get(candidate.prediction or ""), own

    def _numbers(self, names: list[str], type: str) -> dict[str, Array]:
        return self._selected(names, lambda column: f"coalesce({column}::{type}, 'nan')")

    def _classes(self, names: list[str]) -> dict[str, Array]:
        """Values are told apart by their hashes. Only a column with a new one is read as text."""
        if names and not self._codes:
            self._learn(names[0])
        keys, codes = [*self._codes], np.array([-1, *self._codes.values()], np.int32)
        # Narrow columns are much quicker to fetch.
        type = "UTINYINT" if len(keys) < 256 else "INT"
        found = self._selected(
            names,
            lambda column: f"coalesce(list_position({keys}::UBIGINT[], hash({column})), 0)::{type}",
        )
        if with_new := [name for name, places in found.items() if not places.all()]:
            for name in with_new:
                self._learn(name)
            return self._classes(names)
        return {name: codes.take(places) for name, places in found.items()}

    def _learn(self, name: str) -> None:
        column, truth = self._column(name), cast(PredictedTruth, self._scoring.truth)
        query = f"SELECT DISTINCT hash({column.sql}), {column.text} FROM {self._source} ORDER BY 2"
        self._codes |= {key: truth.code(str(label)) for key, label in self._table.engine.all(query)}

    def _selected(self, names: list[str], read: Callable[[str], str]) -> dict[str, Array]:
        if not (names := [*dict.fromkeys(names)]):
            return {}
        columns = (f"{read(self._column(name).sql)} AS x{n}" for n, name in enumerate(names))
        arrays = self._table.engine.arrays(f"SELECT {', '.join(columns)} FROM {self._source}")
        return dict(zip(names, arrays, strict=True))

    def _column(self, name: str) -> Column:
        return self._table.parts[0].by_name[self._table.column(name, "a candidate")]


def _judged(table: Table) -> Candidate:
    """Read as the others are, so that equal predictions have equal figures."""
    names = [spelt for name, spelt in table.names.items() if name.startswith("score_")]
    scores = {name[len("score_") :]: name for name in (names[1:] if len(names) == 2 else names)}
    prediction = "prediction" if table.has("prediction") else None
    return Candidate(table.marks.get("judged"), prediction, scores)
