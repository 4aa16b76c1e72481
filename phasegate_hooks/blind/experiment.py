"""Hiding the test labels, running again, and saying what that shows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.basics.text import counted
from phasegate_hooks.blind import swaps
from phasegate_hooks.blind.comparison import Comparison, Difference, Side
from phasegate_hooks.blind.replaying import Replay, Replayer
from phasegate_hooks.blind.scratch import Contents
from phasegate_hooks.capture import events, likeness
from phasegate_hooks.capture.choice import Wanted
from phasegate_hooks.capture.events import Event, Site
from phasegate_hooks.capture.judgement import Judgement, survey_of
from phasegate_hooks.capture.places import Places
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.contract.blind import Verdict
from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.watching.runs import Run


class UndecidedError(Exception):
    """Its text says why."""


class _PlanFailedError(UndecidedError):
    """Swapping other rows might work."""


class _Outcome(NamedTuple):
    comparison: Comparison
    counterpart: Trial
    differences: list[Difference]
    swapped: int
    """How many of the compared rows got another label."""
    compared: int


class Experiment:
    def __init__(
        self,
        runs: Sequence[Run],
        wanted: Wanted,
        contents: Contents,
        replayer: Replayer,
        time_column: str | None,
    ) -> None:
        self._wanted, self._contents, self._replayer = wanted, contents, replayer
        self._time_column = time_column
        self._controlled: Comparison | None = None
        self._take(runs, Judgement.of(runs, wanted, runs[-1].root))

    def verdict(self) -> Verdict:
        try:
            return self._decided()
        except UndecidedError as why:
            return Verdict("undecided", (str(why),))

    def _take(self, runs: Sequence[Run], judged: Judgement) -> None:
        """As the first run, with which the others are compared."""
        self._runs, self._judged = runs, judged
        self._side, self._trial = Side(judged.survey, judged.places), judged.trials[-1]
        own = {str(run.top / path) for run in runs for path in run.paths("wrote")}
        made = self._contents.made | self._contents.caches | own
        made |= {*map(self._replayer.moved, made)}
        self._sources = swaps.sources(judged.survey, self._trial, made)

    def _decided(self) -> Verdict:
        if not self._sources and self._contents.caches:
            self._start_from_cold_caches()
        if not self._sources:
            raise UndecidedError(
                "the test labels could not be traced to a column of a table that was read with "
                "pandas, Polars, NumPy or datasets, nor to a data set of images, so they could not "
                "be hidden from all of the code. Write them to a CSV file beforehand, and have the "
                "script read them from there"
            )
        every = np.ones(len(self._trial.ids), bool)
        outcome, notes = self._blind(every, every), [*self._about_hiding()]
        times = swaps.times(self._judged.survey, self._trial, self._time_column)
        whole = outcome
        if outcome.differences and times:
            outcome = self._from_some_time_on(times.ranks)
            notes.append(
                f"The split follows {times.name}, so earlier test labels are fair inputs. Only "
                f"those from the middle on were swapped, and {counted(outcome.compared, 'row')} up "
                f"to then compared, {outcome.swapped:,} of them with another label"
            )
        differences = outcome.differences
        if differences and not self._is_repeatable():
            differences = [difference for difference in differences if difference.is_in_inputs]
            notes.append(
                "Training is not repeatable, so only the training rows, their labels and the "
                "test features were compared"
            )
        if not differences:
            same = {name: (first, first) for name, (first, _) in _figures(outcome).items()}
            return Verdict("same", tuple(notes), outcome.compared, 0, same)
        where = f"The first difference is {differences[0].where}"
        changed = whole.comparison.changed(whole.counterpart)
        return Verdict("differs", (where, *notes), whole.compared, changed, _figures(whole))

    def _about_hiding(self) -> Iterator[str]:
        if (count := len(self._judged.trials)) > 1:
            yield f"The labels of fold {count} of {count} were hidden"
        if all(source.read.is_data_set for source in self._sources):
            read = self._sources[0].read
            where = f"{read.source} ({self._side.places.text(read)})"
            yield f"The labels were hidden in {where}, so only from the code that ran after it"

    def _from_some_time_on(self, ranks: Array) -> _Outcome:
        """The rows of that time are compared too, since each could see its own label."""
        truth, start = self._trial.scored_truth, np.sort(ranks)[len(ranks) // 2]
        for time in np.unique(ranks[ranks >= start]):
            planned = swaps.swaps(self._trial, self._sources, ranks >= time, is_careful=False)
            if np.any((truth[planned.donors] != truth) & (ranks == time)):
                return self._blind(ranks >= time, ranks <= time)
        raise UndecidedError("the later test rows all have the same label, so none could be hidden")

    def _blind(self, among: Array, compared: Array) -> _Outcome:
        bold = swaps.swaps(self._trial, self._sources, among, is_careful=False)
        try:
            return self._attempt(bold, compared)
        except _PlanFailedError:
            careful = swaps.swaps(self._trial, self._sources, among, is_careful=True)
            moved = np.count_nonzero(careful.donors != np.arange(len(among)))
            # With few labels hidden, the lack of a difference would show little.
            if careful.tables == bold.tables or moved < among.sum() / 5:
                raise
            return self._attempt(careful, compared)

    def _attempt(self, planned: swaps.Swaps, compared: Array) -> _Outcome:
        truth = self._trial.scored_truth
        expected = truth[planned.donors]
        if not (swapped := int(np.count_nonzero((expected != truth) & compared))):
            raise UndecidedError("the test rows all have the same label, so none could be hidden")
        files = [source.read.source for source in self._sources]
        replay = self._replayer.replay(self._runs, planned.tables, files)
        side = self._side_of(replay)
        comparison = Comparison(self._side, side, self._trial, compared)
        if not (counterpart := comparison.counterpart):
            raise self._why_unlike(replay, side, comparison)
        if not likeness.are_equal(comparison.labels(counterpart), expected):
            raise _PlanFailedError(
                "the labels that reached the scoring were not the swapped ones, so they were not "
                "really hidden"
            )
        differences = [*comparison.differences()]
        if not differences:
            self._refuse_other_ways_in(replay, side)
        return _Outcome(comparison, counterpart, differences, swapped, int(compared.sum()))

    def _why_unlike(self, replay: Replay, side: Side, comparison: Comparison) -> UndecidedError:
        if comparison.theirs or not side.survey.results:
            cause = replay.failure or "it took another course"
            return UndecidedError(f"the command did not get as far as its predictions: {cause}")
        split, place = self._trial.held.split, self._side.places.text
        where = f"the split ({place(split)})" if split else f"scoring ({place(self._trial.by)})"
        if not self._control().theirs:
            return UndecidedError(
                f"other rows come to {where} on every run, as with a seed that is taken from the "
                "clock. Give the split a fixed seed"
            )
        return _PlanFailedError(
            "other rows reached the test split when its labels were hidden, so the labels chose "
            f"the rows. The first difference is in the rows that came to {where}"
        )

    def _refuse_other_ways_in(self, replay: Replay, side: Side) -> None:
        """The lack of a difference counts only if the code had no other way to the true labels."""
        for run in replay.runs:
            for file, *_ in run.notes["read"]:
                if file in self._contents.made or self._was_written_then(file):
                    raise UndecidedError("the command read a file that the first run had written")
        reads = [event for event in side.survey.events if isinstance(event, events.Read)]
        opened = [note for run in replay.runs for note in run.notes["opened-source"]]
        for file, site in opened:
            # `read_csv` may be given a file that the script has opened for it.
            through_a_reader = sum(read.source == file and read.is_opened for read in reads)
            if sum(other == file for other, _ in opened) > through_a_reader:
                place = side.places.text(Event(0, Site(*site)))
                raise UndecidedError(
                    f"{side.places.name(file)} is also read in a way that cannot hide its labels "
                    f"({place})"
                )

    def _was_written_then(self, file: str) -> bool:
        return any(file == str(run.top / path) for run in self._runs for path in run.written) and (
            not file.startswith(str(self._replayer.scratch))
        )

    def _control(self) -> Comparison:
        """With a run that has the true labels."""
        if self._controlled is None:
            side = self._side_of(self._replayer.replay(self._runs, {}, []))
            every = np.ones(len(self._trial.ids), bool)
            self._controlled = Comparison(self._side, side, self._trial, every)
        return self._controlled

    def _is_repeatable(self) -> bool:
        control = self._control()
        differences = [*control.differences()]
        if control.counterpart and not differences:
            return True
        is_own = self._trial.predictor and not any(own.is_changed for own in self._trial.scorings)
        if not control.counterpart or not is_own or any(own.is_in_inputs for own in differences):
            where = f", {differences[0].where}" if differences else ""
            raise UndecidedError(f"a run with the true labels differs from the first too{where}")
        return False

    def _start_from_cold_caches(self) -> None:
        """The first run never read its source, so a run that does has to stand in for it."""
        replay = self._replayer.replay(self._runs, {}, [])
        self._side_of(replay)
        try:
            cold = Judgement.of(replay.runs, self._wanted, replay.runs[-1].root)
        except RefusalError:
            return
        ours, theirs = self._trial, cold.trials[-1]
        for own, other in ((ours.truth, theirs.truth), (ours.prediction, theirs.prediction)):
            if own is not None and (other is None or not likeness.are_equal(own, other)):
                raise UndecidedError("without its caches, the command gives other predictions")
        self._take(replay.runs, cold)

    def _side_of(self, replay: Replay) -> Side:
        try:
            survey = survey_of(replay.runs, self._wanted.name)
        except RefusalError:
            raise UndecidedError("the second run could not be watched, as on a full disk") from None
        return Side(survey, Places(replay.runs, replay.runs[-1].root))


def _figures(outcome: _Outcome) -> dict[str, tuple[float, float]]:
    return dict(outcome.comparison.figures(outcome.counterpart))
