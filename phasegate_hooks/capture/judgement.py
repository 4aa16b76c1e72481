"""What is judged of a run: one model, with its rows, its labels and its predictions."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NoReturn

from phasegate_hooks.capture import checkpoints, events
from phasegate_hooks.capture.candidates import Candidate, candidates
from phasegate_hooks.capture.choice import Chooser, Wanted
from phasegate_hooks.capture.notes import events_in
from phasegate_hooks.capture.places import Places
from phasegate_hooks.capture.survey import Survey
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.probe import log
from phasegate_hooks.watching.runs import Run


class Judgement:
    """Refuses where nothing can be judged."""

    def __init__(
        self,
        survey: Survey,
        wanted: Wanted,
        places: Places,
        written: Mapping[str, int] | None = None,
    ) -> None:
        self.survey, self.wanted, self.places = survey, wanted, places
        self._refuse_unsupported()
        if not survey.results:
            refuse(self._why_nothing())
        chooser = Chooser(survey, wanted, places, written or {})
        self.choice = chooser.choose()
        self.result = self.choice.result
        self.sets = {} if self.result.is_folded else chooser.sets(self.result)
        """By the name of their split. Empty with folds."""
        self.trials: list[Trial] = [self.sets["test"]] if self.sets else self.result.trials
        """The test split, or else the folds."""
        for trial in self.trials:
            if trial.prediction is None and trial.scores is None:
                facts = {"model": self.result.label, "place": places.text(trial.by)}
                refuse(CaptureWhy.OUTPUTS_UNKNOWN(**facts))
            if trial.is_of_checkpoint:
                checkpoints.check(survey, self.result, trial, places, bool(wanted.capturing.pick))

    @classmethod
    def of(cls, runs: Sequence[Run], wanted: Wanted, root: str) -> "Judgement":
        """`runs` ends with the one that scored."""
        survey = survey_of(runs, wanted.name)
        written = {str(runs[-1].top / path): own[0] for path, own in runs[-1].written.items()}
        return cls(survey, wanted, Places(runs, root), written)

    @cached_property
    def candidates(self) -> list[Candidate]:
        return candidates(self.survey, self.trials)

    def _refuse_unsupported(self) -> None:
        """A network may only make features for another model."""
        survey = self.survey
        seen = [result for result in survey.results if result.trials[0].predictor]
        for event in (e for e in survey.events if isinstance(e, events.Unsupported)):
            later = {result.trials[0].name for result in seen if result.scored_at > event.at}
            model = event.model
            is_judged = model and survey.fits.of(model, event.at) and later <= {model.name}
            if is_judged or event.hides_calls or not (model or survey.results):
                refuse(CaptureWhy.UNSUPPORTED(what=f"{event.what} ({self.places.text(event)})"))

    def _why_nothing(self) -> Reason:
        survey, place = self.survey, self.places.text
        asked = [event for event in survey.events if isinstance(event, events.Predicted)]
        if unfitted := [call for call in asked if not survey.fits.of(call.model, call.at)]:
            loaded = [event for event in survey.events if isinstance(event, events.Loaded)]
            if earlier := [event for event in loaded if event.at < unfitted[-1].at]:
                return CaptureWhy.FIT_NOT_SEEN(path=self.places.name(earlier[-1].file))
        fits = [fit for fit in survey.fits.all if fit.model and fit.model.predicts and fit.labels]
        if fits and fits[-1].labels and fits[-1].labels.width > 1:
            return CaptureWhy.SEVERAL_TARGETS(model=f"{fits[-1].name} ({place(fits[-1])})")
        if survey.unplaced:
            call = survey.unplaced[-1]
            return CaptureWhy.ROWS_NOT_TRACED(metric=call.name, place=place(call))
        if not fits:
            return CaptureWhy.NO_FIT_SEEN()
        model = f"{fits[-1].name} ({place(fits[-1])})"
        if not (training := survey.fits.training(fits[-1])):
            return CaptureWhy.TABLE_NOT_UNDERSTOOD(model=model)
        rows = asked[-1].rows if asked else None
        if rows and not survey.rows.share(survey.rows.ids[rows], training.ids):
            return CaptureWhy.NO_LABELS_SEEN(model=model, place=place(asked[-1]))
        return CaptureWhy.NO_SCORING_SEEN(model=model)


def survey_of(runs: Sequence[Run], name: str) -> Survey:
    for run in runs:
        if (run.folder / log.NO_ROOM).exists():
            refuse(CaptureWhy.NO_ROOM(megabytes=log.LEAST_FREE_BYTES // 10**6))
        for spoils, cause in run.notes["failure"]:
            if spoils == "calls":
                refuse(RunWhy.PROBE_FAILED(cause=cause, name=name))
    return Survey(events_in(runs))


def refuse(why: Reason) -> NoReturn:
    raise RefusalError(Code.CHECK_FAILED, why)
