"""What must hold before one state of a long training is judged for the whole of it."""

from typing import NoReturn

from phasegate_hooks.capture.events import Predicted
from phasegate_hooks.capture.places import Places
from phasegate_hooks.capture.results import Result
from phasegate_hooks.capture.survey import Survey
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.reasons import Reason


def check(survey: Survey, result: Result, trial: Trial, places: Places, is_picked: bool) -> None:
    """Refuses where a validation set, some of the rows or some epoch would stand in unnoticed."""
    # An average of the weights may lie in a class of its own, but gives as many outputs.
    widths = {own.call.made.width for own in trial.answers if own.call.made}
    calls = [event for event in survey.events if isinstance(event, Predicted)]
    last = [call for call in calls if call.made and call.made.width in widths][-1]
    if not survey.fits.of(last.model, last.at) and not is_picked:
        facts = {"model": last.model.name, "place": places.text(last), "pick": result.label}
        _refuse(CaptureWhy.WEIGHTS_UNKNOWN(**facts))
    call = min((answers.call for answers in trial.answers), key=lambda call: call.out_of)
    if len(trial.every_id) < call.out_of and not trial.held.is_training:
        rows = {"rows": f"{len(trial.ids):,}", "count": f"{call.out_of:,}"}
        _refuse(CaptureWhy.ROWS_NOT_REACHED(place=places.text(call), **rows))
    # Each epoch of the folds is a result, and only the last epoch of all is surely the script's.
    alike = [other for other in survey.results if other.is_folded and other.sets & result.sets]
    if any(other.sets != result.sets or other.scored_at > result.scored_at for other in alike):
        what = f"a cross-validation whose folds stop at epochs of their own ({places.text(call)})"
        _refuse(CaptureWhy.UNSUPPORTED(what=what))


def _refuse(why: Reason) -> NoReturn:
    raise RefusalError(Code.CHECK_FAILED, why)
