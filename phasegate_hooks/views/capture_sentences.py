"""What each reason of capture says. `wording.py` explains the fields."""

from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.reasons import Cause

SENTENCES: dict[Cause, str] = {
    CaptureWhy.NO_FIT_SEEN: "nothing was captured: no model was fitted by scikit-learn's "
    "conventions. Have your code write the splits and the predictions as files, and name those in"
    " .dsh-ml-phase/ml.yml",
    CaptureWhy.NO_SCORING_SEEN: "nothing was captured yet: {model} was fitted, but not scored on "
    "rows with labels. If another command scores it, run `{phasegate:adopt} -- THAT-COMMAND`. "
    "Otherwise hold out some rows, and score it on those",
    CaptureWhy.FIT_NOT_SEEN: "nothing was captured: the model came from {path}, and its fitting "
    "was not seen in this clone. Run the command that trains it under `{phasegate:record NAME}` "
    "or `{phasegate:adopt}`, and then this one again",
    CaptureWhy.PAIRING_UNCERTAIN: "nothing was captured: {model} was fitted, but what {metric} "
    "scored ({place}) is not clearly one model's predictions, as after averaging several. Score "
    "one model's predictions. Or have your code write the splits and the predictions as files, "
    "and name those in .dsh-ml-phase/ml.yml",
    CaptureWhy.LABELS_UNCERTAIN: "nothing was captured: the labels that {model} was fitted on "
    "cannot be matched with what was scored ({place}), as after fitting in batches. Have your "
    "code write the splits and the predictions as files, and name those in .dsh-ml-phase/ml.yml",
    CaptureWhy.SAVED_NOT_SCORED: "nothing was captured: {model} was saved, but only other models "
    "were scored, or the same on other data: {models:all}. Score the saved one, or name the one "
    "that stands for it: `{phasegate:record {name} --last-run --pick CLASS}`",
    CaptureWhy.SAVED_UNFITTED: "nothing was captured: the model that {place} saves was never "
    "fitted. A search and a cross-validation fit copies. Fit it before you save it, or save the "
    "search's best_estimator_. If that file is not your model, pick one of {models:all}: "
    "`{phasegate:record {name} --last-run --pick CLASS}`",
    CaptureWhy.SAVED_SHARED: "nothing was captured: the pipeline that {place} saves is not as it "
    "was scored: one of its steps has since been fitted again, alone or in another pipeline. Give"
    " each use of a step its own copy, with sklearn.base.clone. If that was meant, pick one of "
    "{models:all}: `{phasegate:record {name} --last-run --pick CLASS}`",
    CaptureWhy.PICK_UNKNOWN: "--pick {pick:quote} does not name just one of the models that were "
    "scored: {models:all}; choose with `{phasegate:record {name} --last-run --pick CLASS}`",
    CaptureWhy.TEST_UNKNOWN: "--test {number} names no held-out set of {model}, which has "
    "{sets:count:set/sets}; choose with `{phasegate:record {name} --last-run --test 1}`",
    CaptureWhy.CAPTURED_MODEL: "The model is {model} ({place}): {why}.",
    CaptureWhy.JUDGED_AS_SAVED: "the one that was saved",
    CaptureWhy.JUDGED_AS_LAST: "the last one that was scored, since none was seen to be saved",
    CaptureWhy.JUDGED_AS_PICKED: "the one that you picked{is_unsaved:if:, which is not the one "
    "that was saved}",
    CaptureWhy.JUDGED_FOR_REFIT: "the saved model is this one, fitted again ({place})"
    "{changed:if:, but with another }{changed}",
    CaptureWhy.CAPTURED_SET: "Set {number}, {split} split: {rows:,} rows, "
    "{is_scored:if:scored}{is_scored:unless:labelled from the split, and predicted} at {place}.",
    CaptureWhy.CAPTURED_FOLDS: "It was cross-validated in "
    "{folds:count:fold/folds}{is_repeated:if:, of which this is one repeat}.",
    CaptureWhy.OTHER_SETS: "To test on another set: `{phasegate:record {name} --last-run --test "
    "N}`.",
    CaptureWhy.OTHER_MODELS: "Also scored: {models:many}. To judge one of those: "
    "`{phasegate:record {name} --last-run --pick CLASS}`.",
    CaptureWhy.WEIGHTS_LEFT_OUT: "The metric at {place} has sample weights. phasegate weighs all "
    "rows alike.",
    CaptureWhy.THRESHOLD_JUDGED: "Its classes come from a threshold of your own. If you score "
    "several, the last one is judged.",
    CaptureWhy.POSITIVE_CLASS: "The positive class is {label}, unless `positive` in ml.yml is "
    "another.",
    CaptureWhy.SEVERAL_TARGETS: "nothing was captured: {model} was fitted on several targets. "
    "Have your code write the splits and the predictions of one as files, and name those in "
    ".dsh-ml-phase/ml.yml",
}
