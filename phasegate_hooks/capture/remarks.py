"""What a reviewer should know of a capture. It gets committed, so it holds no cell values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from phasegate_hooks.basics.text import counted, some_of
from phasegate_hooks.capture import events, figures, likeness
from phasegate_hooks.capture.judgement import Judgement, refuse
from phasegate_hooks.capture.rows import is_first
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.capture.windows import are_windows
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.captures import CapturedStep, Remark
from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.probe.cells import Array

_MOST_LISTED = 8
# Before the training, validation and test rows, and after the last.
_MOST_GAPS = 4


def remarks(judged: Judgement, steps: Sequence[CapturedStep]) -> tuple[Remark, ...]:
    """Refuses where the script's figure is not ours, and no cause is known."""
    found = [
        *(Remark("differs", text) for text in _differences(judged)),
        *(Remark("batches", text) for text in _means_of_batches(judged)),
        *(Remark("unscored", text) for text in _unscored(judged)),
        *(Remark("unseen-model", text) for text in _unseen_model(judged)),
        *(Remark("unexplained", text) for text in _unexplained(judged)),
        *(Remark("read-labels", text) for text in _label_readers(steps)),
        *(Remark("other", text) for text in _other_scorings(judged)),
    ]
    return tuple(dict.fromkeys(found))


def _differences(judged: Judgement) -> Iterator[str]:
    """Of folds, the last to differ on each line."""
    found = {d.call.site: d for trial in judged.trials for d in figures.differences(trial)}
    for call, ours, cause in [*found.values()][:_MOST_LISTED]:
        assert call.value is not None
        facts = {"metric": call.metric, "theirs": figure(call.value), "ours": figure(ours)}
        place = judged.places.text(call)
        if cause is None and not judged.wanted.capturing.pick:
            named = {"name": judged.wanted.name, "model": judged.result.label}
            refuse(CaptureWhy.FIGURE_UNEXPLAINED(place=place, **named, **facts))
        yield (
            f"{call.name} ({place}) gives {call.metric} {facts['theirs']}, and phasegate "
            f"{facts['ours']}: {cause or 'the cause is not known'}. Bars are held to phasegate's."
        )
    pooled = [one.call for one in judged.trials[0].scorings if one.is_pooled and one.call.metric]
    for call in pooled[-1:]:
        assert call.metric
        own = fmean(figures.figure(t, call.metric, call.positive) for t in judged.trials)
        if call.value is not None and figure(call.value) != figure(own):
            yield (
                f"{call.name} ({judged.places.text(call)}) gives {call.metric} "
                f"{figure(call.value)} for all folds together. Their mean is {figure(own)}."
            )


def _means_of_batches(judged: Judgement) -> Iterator[str]:
    """Unless the script also has the figure of all rows."""
    trial = judged.trials[0]
    calls = [scoring.call for scoring in trial.scorings]
    whole = {call.metric for call in calls if call.value is not None}
    for call in {call.metric: call for call in calls if call.of_batches}.values():
        if call.metric and call.metric not in whole:
            theirs = figure(fmean(call.of_batches))
            if theirs != (ours := figure(figures.figure(trial, call.metric, call.positive))):
                yield (
                    f"{call.name} ({judged.places.text(call)}) gets one batch at a time. A plain "
                    f"mean of those figures is {call.metric} {theirs}. All rows together give "
                    f"{ours}, and that is the figure that counts."
                )


def _unscored(judged: Judgement) -> Iterator[str]:
    trial = judged.trials[0]
    if trial.scorings or any(figures.differences(trial)):
        return
    place = judged.places.text(trial.answers[0].call)
    text = f"No metric was seen to score these predictions ({place}) against their labels, so the "
    text += "model's own outputs are judged, and the script's figure may be another."
    if len(trial.classes) == 2 and trial.scores is not None:
        text += " Its classes are taken at the usual threshold"
        text += " of 0.5." if trial.scores.min() >= 0 else " of 0."
    yield text


def _unseen_model(judged: Judgement) -> Iterator[str]:
    trial = judged.trials[0]
    if not trial.predictor:
        place = judged.places.text(trial.by)
        yield (
            f"The predictions that were scored ({place}) come from no model that was seen, "
            "so only a blind run can show that they were made without the test labels."
        )


def _unexplained(judged: Judgement) -> Iterator[str]:
    trial, survey, place = judged.trials[0], judged.survey, judged.places.text
    if not trial.has_traced_labels:
        yield (
            f"The test labels could not be traced to a split or a source, so they are those "
            f"that the metric got ({place(trial.by)})."
        )
    if trial.predictor and (guess := survey.labels.guessed(trial.predictor.fit, trial.ids)):
        yield (
            f"No source, loader or metric gave the test labels, so they are taken from the "
            f"script's variable {guess.variable} ({place(guess)})."
        )
    if trial.predictor and survey.fits.is_edited(trial.predictor.model, trial.made_at):
        yield f"{trial.name} was changed between its fit and its predictions ({place(trial.by)})."
    if not trial.scorings and (other := _of_another_network(judged, trial)):
        yield (
            f"Several networks predicted the test rows together ({place(other)}), and no metric "
            "was seen. If the script blends them, its figure is not this one. Score the blend with "
            "a metric of scikit-learn."
        )
    for fit in (fit for fit in survey.fits.all if fit.is_unused and fit.name == trial.name):
        yield (
            f"{fit.name} ({place(fit)}) was trained on a further data set after its last "
            "predictions. If that is the test set, the script's figure is not this one: take no "
            "optimizer step while testing."
        )
    if trial.held.leading:
        rows = counted(trial.held.leading, "held-out row")
        yield f"The first {rows} got no prediction, as in a window, and do not count."
    if lost := _unaccounted(judged, trial):
        yield (
            f"{counted(lost, 'row')} of the source went to neither training nor scoring, "
            "in a split made by hand. If they were meant for the test, the figure leaves them out."
        )
    later = [call for call in survey.unplaced if call.at > trial.made_at]
    if later and (not trial.scorings or later[-1].at > trial.by.at) and _is_lone(later):
        call, rows = later[-1], counted(max(map(len, filter(None, later[-1].sides))), "row")
        value = f", with {call.metric} {figure(call.value)}," if call.metric and call.value else ""
        yield f"The {rows} that {call.name} ({place(call)}) scored{value} could not be traced."


def _of_another_network(judged: Judgement, trial: Trial) -> events.Predicted | None:
    tables = {answers.table for answers in trial.answers}
    calls = (event for event in judged.survey.events if isinstance(event, events.Predicted))
    return next((call for call in calls if call.is_one_of_several and call.rows in tables), None)


def _is_lone(calls: Sequence[events.Scored]) -> bool:
    """Many calls on one line are resamples or slices."""
    return Counter(call.site for call in calls)[calls[-1].site] == 1


def _unaccounted(judged: Judgement, trial: Trial) -> int:
    """Rows with a gap, and copies, are commonly dropped before a split."""
    rows = judged.survey.rows
    if trial.held.split or trial.held.is_training or judged.result.is_folded or not trial.answers:
        return 0
    own = np.concatenate([trial.every_id, trial.training.ids])
    wholes = (link.table for link in rows.way_to(trial.answers[0].table))
    whole = next((table for table in wholes if rows.share(own, rows.ids[table]) == 1), None)
    if whole is None or not whole.has_values or (hashes := whole.hashes) is None:
        return 0
    used = [table for fit in judged.survey.fits.all for table in (fit.rows, *fit.stops_on) if table]
    parts = [rows.ids[table] for table in used if len(table) < len(whole)]
    parts += [other.every_id for other in judged.survey.trials]
    is_lost = ~rows.mask(np.concatenate([own, *parts]))[rows.ids[whole]]
    if not is_lost.any():
        return 0
    # A scaler may have been fitted on the rows before the first window.
    has_windows = is_lost[0] or are_windows(trial.answers[0].table)
    if has_windows and _are_inputs_of_windows(is_lost, len(trial.ids)):
        return 0
    is_lost &= is_first(likeness.ranks(hashes))
    for number in range(whole.width):
        is_lost &= ~likeness.is_missing(whole.column(number))
    return int(is_lost.sum())


def _are_inputs_of_windows(is_lost: Array, held_out: int) -> bool:
    """Then as many lie before each set as before the first. Loops often end a row early, too."""
    starts, ends = np.flatnonzero(np.diff(is_lost, prepend=False, append=False)).reshape(-1, 2).T
    lengths = ends - starts
    is_alike = np.isin(lengths, (1, lengths[0], lengths[0] + 1)).all()
    return bool(lengths[0] < held_out and len(starts) <= _MOST_GAPS and is_alike)


def _label_readers(steps: Sequence[CapturedStep]) -> Iterator[str]:
    readers = [f"{s.name} ({s.place})" for s in steps if s.role in ("other", "cross-validation")]
    if readers:
        yield (
            f"{some_of(readers, _MOST_LISTED)} may have learnt from the labels of test rows. "
            "Only a blind run can show that this did not reach the model."
        )


def _other_scorings(judged: Judgement) -> Iterator[str]:
    trial, survey = judged.trials[0], judged.survey
    test = survey.rows.mask(trial.ids)
    rivals = [one for one in (*survey.trials, *survey.baselines) if one not in judged.trials]
    own = (*trial.others, *trial.mislabelled)
    calls: dict[events.Event, str] = {scoring.call: scoring.call.name for scoring in own}
    for rival in (rival for rival in rivals if test[rival.ids].mean() > 0.5 and rival.is_scored):
        # One line may score every model, so another model goes by its own name.
        calls[rival.by] = rival.name if rival.predictor else rival.scorings[0].call.name
    counts = Counter(f"{name} ({judged.places.text(call)})" for call, name in calls.items())
    named = [name if count == 1 else f"{name} {count:,} times" for name, count in counts.items()]
    if named:
        yield f"Also scored on the test rows, and not judged: {some_of(named, _MOST_LISTED)}."
