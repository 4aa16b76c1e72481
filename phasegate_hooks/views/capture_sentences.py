"""What each reason of capture says. `wording.py` explains the fields."""

from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.reasons import Cause

_NOTHING = "nothing was captured: "
_AS_FILES = (
    "Have your code write the splits and the predictions as files, and name those in "
    ".dsh-ml-phase/ml.yml"
)
_PICK = "`{phasegate:record {name} --last-run --pick CLASS}`"

SENTENCES: dict[Cause, str] = {
    # Why nothing was captured
    CaptureWhy.NO_ROOM: _NOTHING + "the disk is nearly full, so phasegate kept no copy of the rows "
    "and left the room to your command. Free some space, at least {megabytes} MB and four times "
    "the size of the data, and run it again",
    CaptureWhy.NO_FIT_SEEN: _NOTHING + "no model was fitted by a library that phasegate knows, "
    "and no metric was seen to score one. Score the predictions with a metric of scikit-learn. Or: "
    + _AS_FILES,
    CaptureWhy.NO_SCORING_SEEN: "nothing was captured yet: {model} was fitted, but not scored on "
    "rows with labels. If another command scores it, run `{phasegate:adopt} -- THAT-COMMAND`. "
    "Otherwise hold out some rows, and score it on those",
    CaptureWhy.NO_LABELS_SEEN: "nothing was captured yet: {model} predicted rows ({place}), but "
    "their labels were not seen. If they have any, score the predictions with a metric of "
    "scikit-learn. Otherwise hold out some rows that do, and score those. Or: " + _AS_FILES,
    CaptureWhy.FIT_NOT_SEEN: _NOTHING + "the model came from {path}, and its fitting was not seen "
    "in this clone. Run the command that trains it under `{phasegate:record NAME}` or "
    "`{phasegate:adopt}`, and then this one again",
    CaptureWhy.ROWS_NOT_TRACED: _NOTHING + "the labels that {metric} got ({place}) could not be "
    "traced to held-out rows of a table that was read or split. Hold the rows out with "
    "train_test_split. Or: " + _AS_FILES,
    CaptureWhy.TABLE_NOT_UNDERSTOOD: _NOTHING + "{model} was fitted on something that is no "
    "array, list or data frame. " + _AS_FILES,
    CaptureWhy.FEATURES_UNKNOWN: _NOTHING + "the training and the test rows of {model} are in no "
    "tables with the same columns that phasegate has kept. " + _AS_FILES,
    CaptureWhy.OUTPUTS_UNKNOWN: _NOTHING + "the outputs of {model} ({place}) are neither classes "
    "nor a score for each class. " + _AS_FILES,
    CaptureWhy.SEVERAL_TARGETS: _NOTHING + "{model} was fitted on several targets. " + _AS_FILES,
    CaptureWhy.UNSUPPORTED: _NOTHING + "{what} is not supported. " + _AS_FILES,
    CaptureWhy.UNSUPPORTED_SO_FAR: "{what} is not supported, so this model cannot be captured. "
    "The command goes on. Unless it scores another model later, you may stop it now with Ctrl-C. "
    + _AS_FILES,
    CaptureWhy.ROWS_NOT_REACHED: _NOTHING + "the loop at {place} predicts only {rows} of its "
    "{count} held-out rows. Take drop_last off that loader, and let the loop run to its end",
    CaptureWhy.WEIGHTS_UNKNOWN: _NOTHING + "the weights that {model} was last scored with "
    "({place}) are none that its training was seen to give. If they come from a file of an earlier "
    "run, train again so that this run writes it. If they are an average, copy it "
    "into the parameters of the network that was trained. If that is not your model, add "
    "`--pick {pick}`",
    CaptureWhy.FIGURE_UNEXPLAINED: _NOTHING + "the script gives {metric} {theirs} ({place}), "
    "phasegate gets {ours} for the same predictions, and the cause is not known. To be judged by "
    "phasegate's: `{phasegate:record {name} --last-run --pick {model}}`",
    CaptureWhy.SAVED_NOT_SCORED: _NOTHING + "{model} was saved ({place}), but only other models "
    "were scored: {models:many}.{cause:if: It is no refit of one, since }{cause}{cause:if:.} "
    "Score the saved one, or name the one that stands for it: " + _PICK,
    CaptureWhy.SAVED_UNFITTED: _NOTHING + "the model that {place} saves was never fitted. A search "
    "and a cross-validation fit copies. Fit it before you save it, or save the search's "
    "best_estimator_. If that file is not your model, pick one of {models:many}: " + _PICK,
    CaptureWhy.SAVED_SHARED: _NOTHING + "the pipeline that {place} saves is not as it was scored: "
    "one of its steps has since been fitted again, alone or in another pipeline. Give each use of "
    "a step its own copy, with sklearn.base.clone. If that was meant, pick one of {models:many}: "
    + _PICK,
    CaptureWhy.SAVED_UNSEEN: _NOTHING + "{path} looks like a model, but no model that was scored "
    "was seen to be saved there. Score its predictions last, with a metric of scikit-learn. If it "
    "is not your model, pick one of {models:many}: " + _PICK,
    CaptureWhy.UNSEEN_NEEDS_BLIND: _NOTHING + "the predictions that were scored last come from no "
    "model that was seen, and this project lacks the check that could vouch for them. To add it, "
    "run `{phasegate:adopt --last-run}`. Or judge a model: " + _PICK,
    CaptureWhy.PICK_UNKNOWN: "--pick {pick:quote} names none of the models that were scored, or "
    "several: {models:many}; choose with " + _PICK,
    CaptureWhy.TEST_UNKNOWN: "--test {number} names no held-out set of {model}, which has "
    "{sets:count:set/sets}; choose with `{phasegate:record {name} --last-run --test 1}`",
    # What was captured
    CaptureWhy.TRACING: "working out which rows and which model were scored",
    CaptureWhy.CAPTURED_MODEL: "The model is {model}: {why}.",
    CaptureWhy.JUDGED_AS_SAVED: "the one that was saved",
    CaptureWhy.JUDGED_AS_LAST: "the last one that was scored, since none was seen to be saved",
    CaptureWhy.CAPTURED_PREDICTIONS: "The predictions that were scored at {place} are judged.",
    CaptureWhy.JUDGED_AS_PICKED: "the one that you picked{is_unsaved:if:, which is not the one "
    "that was saved}",
    CaptureWhy.JUDGED_FOR_REFIT: "the saved model is this one, fitted again ({place})",
    CaptureWhy.CAPTURED_SET: "Set {number}, {split} split: {rows:,} rows, "
    "{is_scored:if:scored}{is_scored:unless:labelled from the split, and predicted} at {place}.",
    CaptureWhy.CAPTURED_FOLDS: "It was cross-validated in {folds:count:fold/folds}.",
    CaptureWhy.CAPTURED_REPEATS: "It was tried on {folds:count:split/splits} of the same rows, and "
    "the figure is their mean.",
    CaptureWhy.OTHER_SETS: "To test on another set: `{phasegate:record {name} --last-run --test "
    "N}`.",
    CaptureWhy.OTHER_MODELS: "Also scored: {models:some}. To judge one of those: " + _PICK + ".",
    CaptureWhy.THRESHOLD_JUDGED: "Its classes come from a threshold of your own. If you score "
    "several, the last one is judged.",
    CaptureWhy.POSITIVE_CLASS: "The positive class is {label}, unless `positive` in ml.yml is "
    "another.",
    CaptureWhy.REMARK: "{text}",
    # The blind run
    CaptureWhy.BLIND_STARTS: "running the command again in a scratch folder, with the test labels "
    "hidden. That should take about {seconds} s, and longer if something changes",
    CaptureWhy.BLIND_LEFT: "no blind run was made, since {cause}. To see whether the code used the "
    "test labels, run `{phasegate:blind {name}}`",
    CaptureWhy.BLIND_CANNOT_PREVENT: "{causes:all}. A blind run refuses connections and keeps its "
    "writes in a scratch folder, but only where Python makes them: it cannot hold back native code "
    "or another program",
    CaptureWhy.BLIND_CHANGED: "{path} changed during a blind run. What the first run left there is "
    "kept as {copy}",
    CaptureWhy.BLIND_NEEDS_CAPTURE: "a blind run needs a captured record (known: {known:all}); "
    "name one, or make one with `{phasegate:adopt} -- COMMAND`",
    CaptureWhy.BLIND_NEEDS_NOTES: "this clone has no notes of the last run of {name}; run it "
    "again with `{phasegate:record {name}}`",
}
