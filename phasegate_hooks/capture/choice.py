"""Which result of a run is judged, and on which of its held-out sets."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.capture import events
from phasegate_hooks.capture.events import Model, Saved
from phasegate_hooks.capture.places import Places
from phasegate_hooks.capture.results import Result
from phasegate_hooks.capture.steps import Steps
from phasegate_hooks.capture.survey import Survey
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.runs import Capturing
from phasegate_hooks.lineage.globs import for_any_run

_MODEL_FORMATS = re.compile(
    r"(?i)\.(pt|pth|ckpt|safetensors|keras|onnx|pb|tflite|cbm|ubj|skops|pmml|msgpack)$"
)
_NAMED_AS_MODEL = re.compile(
    r"(?i)(model|net|weights|params|clf|classifier|regressor|mlp|booster)[^/]*"
    r"\.(pkl|pickle|joblib|sav|h5|hdf5|np[yz]|bin)$"
    r"|(^|/)(model|net|network|weights|booster)\.(json|txt)$"
)
_NAMED_AS_BEST = re.compile(r"(?i)best[^/\\]*$")
# Quantisation and compression make a file smaller than the weights, but only so far.
_MOST_SHRUNK = 16


class Wanted(NamedTuple):
    """What the user has said."""

    name: str
    """Of the record."""
    capturing: Capturing = Capturing()
    model_files: Sequence[str] = ()
    """Those that ml.yml names."""


class Choice(NamedTuple):
    result: Result
    why: Reason
    files: Sequence[str] = ()
    """Those that hold the model and its steps."""


class Chooser:
    def __init__(
        self, survey: Survey, wanted: Wanted, places: Places, written: Mapping[str, int]
    ) -> None:
        """`written` has the size of each file that the run wrote."""
        self._survey, self._wanted, self._places, self._written = survey, wanted, places, written
        self._steps = Steps(survey)
        self._saves = [event for event in survey.events if isinstance(event, Saved)]

    def choose(self) -> Choice:
        saved = self._saved_models()
        if self._wanted.capturing.pick:
            return self._picked(self._wanted.capturing.pick, saved)
        if saved:
            return self._of_saved(saved)
        last, foreign = max(self._survey.results, key=self._recency), self._foreign_files()
        if not last.trials[0].predictor:
            return Choice(last, CaptureWhy.JUDGED_AS_LAST(), foreign[-1:])
        if foreign:
            self._refuse(CaptureWhy.SAVED_UNSEEN, path=self._places.name(foreign[-1]))
        return Choice(last, CaptureWhy.JUDGED_AS_LAST())

    def sets(self, result: Result) -> dict[str, Trial]:
        """Its held-out sets, by the name of their split."""
        trials, number = result.trials, self._wanted.capturing.test
        if number and number > len(trials):
            self._refuse(CaptureWhy.TEST_UNKNOWN, number=number, sets=trials, model=result.label)
        test = trials[number - 1] if number else self._likeliest_test(trials)
        apart = [own for own in trials if not self._survey.rows.share(own.ids, test.ids)]
        return {"test": test} | ({"validation": apart[-1]} if apart else {})

    def _likeliest_test(self, trials: Sequence[Trial]) -> Trial:
        """The last one, unless it was only predicted, and split off the training rows later."""
        scored, last = [trial for trial in trials if trial.is_scored], trials[-1]
        # A network's figures are commonly computed by hand, which is not seen.
        if scored and not last.is_scored and not last.is_of_checkpoint:
            ours, theirs = last.held.split, scored[-1].held.split
            if not (ours and theirs and ours.at <= theirs.at):
                return scored[-1]
        return last

    def _recency(self, result: Result) -> tuple[bool, bool, bool, int]:
        trial = result.trials[-1]
        # A model that was fitted on all rows and scored on some of them still makes that claim.
        is_claim = not trial.held.is_training or len(trial.ids) < 0.9 * len(trial.training.ids)
        return is_claim, not self._only_explores(result), self._counts(result), result.scored_at

    def _counts(self, result: Result) -> bool:
        """One that no metric scored does, unless another was scored on its rows."""
        others = (other for other in self._survey.results if other.is_scored)
        if result.is_scored or result.trials[-1].is_of_checkpoint:
            return True
        return not any(other.sets & result.sets for other in others)

    def _only_explores(self, result: Result) -> bool:
        """A held-out test set comes before folds of the training rows."""
        if not result.is_folded:
            return False
        folded = self._survey.rows.mask(np.concatenate([trial.ids for trial in result.trials]))
        own = {trial.predictor for trial in result.trials}
        return any(
            not folded[trial.ids].any() and folded[trial.training.ids].any()
            for other in self._survey.results
            for trial in other.trials[-1:]
            if not other.is_folded and (trial.is_scored or trial.predictor not in own)
        )

    def _saved_models(self) -> list[Saved]:
        """Those that `model` names, or else those that a file holds, or else any pickled."""
        models = [save for save in self._saves if save.model.predicts]
        named = [s for s in models if s.file and self._is_named(self._places.name(s.file))]
        saved = named or [save for save in models if save.file]
        saved = saved or [save for save in models if self._trials_of(save)]
        # Beside a fitted model, an unfitted one is only a template.
        return [save for save in saved if save.model.is_fitted] or saved

    def _is_named(self, path: str) -> bool:
        return any(
            Pattern("", for_any_run(name)).matches(path) for name in self._wanted.model_files
        )

    def _foreign_files(self) -> list[str]:
        """Those that look like a model, and that nothing was seen to save."""
        seen = {save.file for save in self._saves}
        predictors = filter(None, (trial.predictor for trial in self._survey.trials))
        least = min((own.model.size for own in predictors), default=0) // _MOST_SHRUNK
        others = (
            file for file, size in self._written.items() if file not in seen and size >= least
        )
        return [f for f in others if _MODEL_FORMATS.search(f) or _NAMED_AS_MODEL.search(f)]

    def _picked(self, pick: str, saved: Sequence[Saved]) -> Choice:
        results = self._survey.results
        named = [r for r in results if pick in (r.label, r.trials[0].name, f"{r.trials[0].name}#1")]
        exact = [result for result in named if result.label == pick] or named
        if len(exact) != 1:
            self._refuse(CaptureWhy.PICK_UNKNOWN, pick=pick)
        choices = (self._stands_for(save, exact) for save in reversed(saved))
        own = next(filter(None, choices), None)
        is_unsaved = not own and bool(saved or self._foreign_files())
        files = own.files if own else [save.file for save in saved[-1:] if save.file]
        return Choice(exact[0], CaptureWhy.JUDGED_AS_PICKED(is_unsaved=is_unsaved), files)

    def _of_saved(self, saved: Sequence[Saved]) -> Choice:
        results = self._survey.results
        choices = [(save, own) for save in saved if (own := self._stands_for(save, results))]
        choices = [(save, own) for save, own in choices if not self._is_passed_over(own.result)]
        if not choices:
            self._refuse_saved(saved[-1])
        # A stack is saved with its base models.
        bases = {fit for _, own in choices for fit in self._steps.bases(own.result.trials[-1])}
        tops = [pair for pair in choices if self._fit_of(pair[0]) not in bases] or choices
        if self._is_for_resuming(*tops[-1]):
            tops = [pair for pair in tops if _NAMED_AS_BEST.search(pair[0].file)] or tops
        in_last_file = [own for save, own in tops if save.file == tops[-1][0].file]
        return max(in_last_file, key=lambda choice: self._recency(choice.result))

    def _is_for_resuming(self, save: Saved, choice: Choice) -> bool:
        """Is it written after each epoch, whatever the epoch scored?"""
        epochs = {other.model for other in self._saves if other.site == save.site}
        return choice.result.trials[-1].is_of_checkpoint and len(epochs) > 2

    def _is_passed_over(self, result: Result) -> bool:
        """Was this checkpoint only validated, and another then scored on rows of their own?"""
        last = max(self._survey.results, key=self._recency)
        are_checkpoints = result.trials[-1].is_of_checkpoint and last.trials[-1].is_of_checkpoint
        own = np.concatenate([trial.ids for trial in result.trials])
        return are_checkpoints and not self._survey.rows.share(last.trials[-1].ids, own)

    def _stands_for(self, save: Saved, results: Sequence[Result]) -> Choice | None:
        trials = self._trials_of(save)
        own = [result for result in results if not trials.isdisjoint(result.every_trial)]
        if any(self._recency(result)[0] for result in own):
            # A call with options, such as a range of rounds, is not how the file will be used.
            best = max(own, key=lambda r: (r.is_scored, not _variant(r), *self._recency(r)))
            return Choice(best, CaptureWhy.JUDGED_AS_SAVED(), self._files(save, best))
        if same := [result for result in results if self._difference(save, result) is None]:
            best, fit = max(same, key=self._recency), self._fit_of(save)
            assert fit
            why = CaptureWhy.JUDGED_FOR_REFIT(place=self._places.text(fit))
            return Choice(best, why, self._files(save, best))
        return (
            Choice(own[-1], CaptureWhy.JUDGED_AS_SAVED(), self._files(save, own[-1]))
            if own
            else None
        )

    def _trials_of(self, save: Saved) -> set[Trial]:
        """Those of this very model, also if its steps were joined to a pipeline only later."""
        model, found = save.model, set()
        for trial in self._survey.trials:
            scored = trial.predictor and trial.predictor.model
            if scored and (scored is model or self._is_assembled(model, scored, trial)):
                found.add(trial)
        return found

    def _is_assembled(self, model: Model, scored: Model, trial: Trial) -> bool:
        return model.core == scored.core and self._steps.states(trial).issuperset(
            step.state for step in model.steps
        )

    def _difference(self, save: Saved, result: Result) -> str | None:
        """Why the saved model is no refit of this one. None if it is."""
        fit, trial = self._fit_of(save), result.trials[-1]
        if not fit or not fit.model or not trial.predictor or trial.held.is_training:
            return ""
        if fit.model is not save.model and fit.model.core != save.model.state:
            is_joined = fit.model.state == save.model.core
            if not is_joined or not self._steps.states_before(fit).issuperset(
                step.state for step in save.model.steps
            ):
                is_edited = self._survey.fits.is_edited(save.model, save.at)
                return "it was edited after its fit" if is_edited else _SHARED
        return self._survey.recipes.difference(fit, trial.predictor.fit)

    def _fit_of(self, save: Saved) -> events.Learned | None:
        return self._survey.fits.of(save.model, save.at)

    def _files(self, save: Saved, result: Result) -> list[str]:
        fit, trial = self._fit_of(save), result.trials[-1]
        states = self._steps.states(trial) | (self._steps.states_before(fit) if fit else set())
        states |= {base.model.state for base in self._steps.bases(trial) if base.model}
        steps = [other.file for other in self._saves if other.model.state in states]
        return [file for file in dict.fromkeys([save.file, *steps]) if file]

    def _refuse_saved(self, save: Saved) -> NoReturn:
        place = self._places.text(save)
        if not save.model.is_fitted:
            self._refuse(CaptureWhy.SAVED_UNFITTED, place=place)
        alike = [r for r in self._survey.results if r.trials[0].name == save.model.name]
        cause = self._difference(save, alike[-1]) if alike else ""
        if self._trials_of(save):
            cause = "it was scored only on other rows than the last one was"
        if cause == _SHARED:
            self._refuse(CaptureWhy.SAVED_SHARED, place=place)
        self._refuse(CaptureWhy.SAVED_NOT_SCORED, model=save.model.name, place=place, cause=cause)

    def _refuse(self, why: CaptureWhy, **facts: object) -> NoReturn:
        models = [self._places.of_result(result) for result in self._survey.results]
        raise RefusalError(Code.CHECK_FAILED, why(name=self._wanted.name, models=models, **facts))


_SHARED = "one of its steps was fitted again"


def _variant(result: Result) -> str:
    predictor = result.trials[-1].predictor
    return predictor.variant if predictor else ""
