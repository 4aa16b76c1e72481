"""All that a run did with its rows and models, worked out from its events."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from phasegate_hooks.capture import likeness, pooling, results
from phasegate_hooks.capture.answers import Answers, Predictor, answers_in
from phasegate_hooks.capture.events import Event, Scored
from phasegate_hooks.capture.fits import Fits
from phasegate_hooks.capture.held_out import Parts
from phasegate_hooks.capture.labels import Labels
from phasegate_hooks.capture.recipes import Recipes
from phasegate_hooks.capture.results import Result
from phasegate_hooks.capture.rows import Rows
from phasegate_hooks.capture.scorings import Scoring, Scorings
from phasegate_hooks.capture.tracing import Tracer
from phasegate_hooks.capture.trials import Trial, Trials
from phasegate_hooks.capture.unseen import Unseen, is_constant

_LATEST_FOLDED = 10


class Survey:
    def __init__(self, happened: Sequence[Event]) -> None:
        self.events = happened
        self.rows = Rows()
        tracer = Tracer(happened, self.rows)
        self.fits = Fits(happened, self.rows)
        self.labels = Labels(happened, self.rows, self.fits)
        self.recipes = Recipes(self.rows, self.fits)
        self._answers = answers_in(happened, self.rows, self.fits)
        self.scorings = Scorings(happened, self._answers, self.rows, tracer)
        self._parts = Parts(self.rows, self.fits)
        self._trials = Trials(self.rows, self.fits, self.labels)

        seen = [*self._trials_of_models()]
        self.results = results.results_of(seen, self.rows, self.recipes)
        self._add_pooled(self._unexplained())
        unseen = Unseen(self.rows, self._parts, self.labels, self.scorings, seen)
        found = [*unseen.trials(self._unexplained())]
        self.baselines = [trial for trial in found if is_constant(trial)]
        """Scorings of a constant."""
        own = [trial for trial in found if trial not in self.baselines]
        self.results += results.results_of(own, self.rows, self.recipes)
        results.label(self.results)
        placed = {scoring.call for trial in found for scoring in trial.scorings}
        self.unplaced = [call for call in self._unexplained() if call not in placed]
        """The metrics that got no held-out labels, as far as is known."""

    @property
    def trials(self) -> Iterator[Trial]:
        return (trial for result in self.results for trial in result.every_trial)

    def _trials_of_models(self) -> Iterator[Trial]:
        answers: dict[Predictor, list[Answers]] = defaultdict(list)
        scorings: dict[Predictor, list[Scoring]] = defaultdict(list)
        for own in self._answers:
            answers[own.predictor].append(own)
        for scoring in self.scorings.all:
            scorings[scoring.answers[0].predictor].append(scoring)
        for predictor, given in answers.items():
            scored = scorings[predictor]
            for sets in self._parts.sets(predictor, given, scored):
                found = [trial for held in sets if (trial := self._trials.of(held, given, scored))]
                if found:
                    yield from found
                    break

    def _unexplained(self) -> list[Scored]:
        """The metrics that did not get a model's predictions with their labels."""
        explained = {one.call for trial in self.trials for one in (*trial.scorings, *trial.others)}
        # A perfect model's predictions are the labels, and the other side is then no model's.
        held_out = {
            one.call
            for trial in self.trials
            for one in trial.mislabelled
            if likeness.are_equal(one.values, trial.scored_truth)
        }
        explained |= {scoring.call for scoring in self.scorings.all} - held_out
        return [call for call in self.scorings.calls if call not in explained]

    def _add_pooled(self, calls: Sequence[Scored]) -> None:
        folded = [r for r in self.results if r.is_folded and r.is_partition]
        added: dict[Result, list[list[Scoring]]] = defaultdict(list)
        for call in calls:
            earlier = [result for result in folded if result.scored_at < call.at]
            for result in earlier[: -_LATEST_FOLDED - 1 : -1]:
                if found := pooling.pooled(call, result, self.rows, self.scorings):
                    added[result].append(found)
                    break
        for result, own in added.items():
            for number, trial in enumerate(result.trials):
                known = (*trial.scorings, *trial.others, *trial.mislabelled)
                scorings = sorted([*known, *(one[number] for one in own)], key=lambda s: s.call.at)
                result.trials[number] = (
                    self._trials.of(trial.held, trial.answers, scorings) or trial
                )
