"""A project's results, now and in its history, for the rule that they move in the open."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from phasegate_hooks.attestations.archive import stored
from phasegate_hooks.contract.attestation import Attestation
from phasegate_hooks.contract.errors import Code, Problem
from phasegate_hooks.contract.keys import Document
from phasegate_hooks.contract.layout import ATTESTATION, EVIDENCE_FOLDER, PHASES
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.contract.ml_keys import accepted, without_blanks
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import CheckRun
from phasegate_hooks.contract.state import now
from phasegate_hooks.git import walks
from phasegate_hooks.lineage.pins import pins
from phasegate_hooks.project.project import Project
from phasegate_hooks.rules import results
from phasegate_hooks.rules.attestations import is_contradicted
from phasegate_hooks.rules.results import Result, ResultMove


class Results:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._notes = project.flow.supersedes if project.flow else ()

    def of_attestations(self, renewed: Sequence[str] = ()) -> list[ResultMove]:
        """Needs no data. Those of the `renewed` checks are about to be replaced."""
        listed = {prefix for _, prefix in self._project.listed} - {*renewed}
        telling = {it.check for it in self._past}
        current = [it for it in self._in_force if it.check in listed and it.check in telling]
        # Of two checks that name different test sets, one is only waiting to be attested again.
        latest = max(current, key=lambda it: it.at, default=None)
        return self._moves(it for it in current if latest and it.test_set == latest.test_set)

    def of_runs(self, runs: Iterable[CheckRun]) -> list[ResultMove]:
        """The results of the checks that ran here."""
        seen = (run for run in runs if run.passed and run.sighting.test_set)
        return self._moves(
            Result(it.check.prefix, now(), it.sighting.test_set, it.measurements) for it in seen
        )

    def predecessor(self, test_set: str) -> Result | None:
        counted = (it for it in self._past if it.test_set == test_set and it.looks)
        return max(counted, key=lambda it: (it.looks, it.at), default=None)

    @property
    def latest_time(self) -> str:
        return max((it.at for it in self._past), default="")

    def problems(self, moves: Sequence[ResultMove], why: Why = Why.RESULTS_MOVED) -> list[Problem]:
        found = [Problem((), self.reason(moves, why), Code.PHASES_INVALID)] if moves else []
        return self._project.locate(PHASES, found)

    def reason(self, moves: Sequence[ResultMove], why: Why = Why.RESULTS_MOVED) -> Reason:
        flow, checks = self._project.flow, {move.check for move in moves}
        phases = [it.id for it in flow.phases if checks.intersection(it.checks)] if flow else []
        ids = (*phases, self._project.declared or "")
        phase = max(ids, key=flow.position) if flow else ""
        return why(
            moves=tuple(moves), phase=phase, has_other_set=any(not it.metric for it in moves)
        )

    def _moves(self, current: Iterable[Result]) -> list[ResultMove]:
        if not self._project.settings.attestations:
            return []
        found: dict[str | None, ResultMove] = {}
        for result in current:
            moves = (
                *results.other_test_sets(result, self._past, self._notes),
                *self._drops(result),
            )
            found |= {move.metric: move for move in moves if move.metric not in found}
        return [*found.values()]

    def _drops(self, result: Result) -> Iterator[ResultMove]:
        ml, files = self._project.builtins
        file = without_blanks(files.get(result.check, {}))
        if file.get("uses") != "metrics" or "maxDrop" not in file:
            return
        past = [it for it in self._past if it.looks]
        for metric in bar_metrics(ml):
            if move := results.drop(result, metric, file["maxDrop"], past, self._notes):
                yield move

    @cached_property
    def _stored(self) -> list[dict[str, Any]]:
        documents = stored(self._project.subject, self._project.root, ATTESTATION)
        return [document.value for _, document in documents if document.value]

    @cached_property
    def _in_force(self) -> list[Result]:
        """A merge may have kept an attestation of data that the pins have left behind."""
        project = self._project
        pinned = [pin.resource for pin in pins(project.subject, project.root, project.builtins.ml)]
        values = (v for v in self._stored if not is_contradicted(Attestation.from_json(v), pinned))
        return [*self._own(values)]

    @cached_property
    def _past(self) -> list[Result]:
        """With today's. Deleting an attestation takes nothing out of the history."""
        subject, repo = self._project.subject, self._project.subject.repo
        tips = (
            [subject.commit] if subject.commit else [it.oid for it in repo.parents_of_next_commit()]
        )
        values = []
        for blob in walks.versions(repo, tips, self._project.path(EVIDENCE_FOLDER), ".json"):
            with suppress(ValueError):
                data = repo.objects.read(blob)
                values += [json.loads(data)] if b'"testSet"' in data else []
        return [it for it in self._own((*values, *self._stored)) if it.test_set]

    def _own(self, values: Iterable[object]) -> Iterator[Result]:
        for value in values:
            # An old version was held to no schema.
            with suppress(KeyError, TypeError, ValueError, AttributeError):
                said = Attestation.from_json(value)  # type: ignore[arg-type]
                figures = tuple(it._replace(value=float(it.value)) for it in said.measurements)
                if said.project.is_of(self._project.id):
                    test_set = said.test_set and str(said.test_set)
                    yield Result(said.check, str(said.at), test_set, figures, int(said.looks or 0))


def bar_metrics(ml: Document) -> list[Metric]:
    return accepted(ml)
