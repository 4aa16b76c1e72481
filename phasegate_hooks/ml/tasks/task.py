"""What the checks ask of a task."""

from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple, Protocol

from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Report
from phasegate_hooks.ml.stats.metrics import Array, ModelOutcomes, Outcomes
from phasegate_hooks.ml.tables.table import Table


class TrivialModel(NamedTuple):
    name: str
    outcomes: Outcomes


class Truth(Protocol):
    """The targets of one split. Each task's module has a class of this name."""

    values: Array
    is_class: bool

    def __init__(self, job: Job, report: Report, table: Table, target: str) -> None: ...

    def outcomes(self, predictions: Table, order: Array, wanted: list[Metric]) -> Outcomes:
        """`order` has the index of each row's prediction."""

    def trivial_models(self, train: Table, wanted: list[Metric]) -> Iterator[TrivialModel]: ...

    def check_later(self, split: Table) -> None:
        """Report the targets of a later split that a model of this one could not predict."""


class PredictedTruth(Truth, Protocol):
    """Of a task that has a target."""

    def of_earlier(self, tables: list[Table], picks: Array, wanted: list[Metric]) -> Outcomes:
        """For a rival that predicts the targets of those rows of the tables, stacked."""

    def code(self, label: str) -> int:
        """The number of a class."""

    def of_candidate(
        self, metric: Metric, predicted: Array | None, scores: dict[str, Array]
    ) -> ModelOutcomes | None:
        """None if the metric cannot be computed from what the candidate has."""


def read_truth(task: str, job: Job, report: Report, table: Table, target: str) -> Truth:
    kind: type[Truth] = import_module(f"{__package__}.{task}").Truth
    return kind(job, report, table, target)
