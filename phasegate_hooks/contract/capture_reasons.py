"""The reasons of capture. `views/capture_sentences.py` words them."""

from enum import auto

from phasegate_hooks.contract.reasons import Cause


class CaptureWhy(Cause):
    # Why nothing was captured
    NO_ROOM = auto()
    NO_FIT_SEEN = auto()
    NO_SCORING_SEEN = auto()
    NO_LABELS_SEEN = auto()
    FIT_NOT_SEEN = auto()
    ROWS_NOT_TRACED = auto()
    TABLE_NOT_UNDERSTOOD = auto()
    FEATURES_UNKNOWN = auto()
    OUTPUTS_UNKNOWN = auto()
    SEVERAL_TARGETS = auto()
    UNSUPPORTED = auto()
    UNSUPPORTED_SO_FAR = auto()
    ROWS_NOT_REACHED = auto()
    WEIGHTS_UNKNOWN = auto()
    FIGURE_UNEXPLAINED = auto()
    SAVED_NOT_SCORED = auto()
    SAVED_UNFITTED = auto()
    SAVED_SHARED = auto()
    SAVED_UNSEEN = auto()
    UNSEEN_NEEDS_BLIND = auto()
    PICK_UNKNOWN = auto()
    TEST_UNKNOWN = auto()
    # What was captured
    TRACING = auto()
    CAPTURED_MODEL = auto()
    JUDGED_AS_SAVED = auto()
    JUDGED_AS_LAST = auto()
    CAPTURED_PREDICTIONS = auto()
    JUDGED_AS_PICKED = auto()
    JUDGED_FOR_REFIT = auto()
    CAPTURED_SET = auto()
    CAPTURED_FOLDS = auto()
    CAPTURED_REPEATS = auto()
    OTHER_SETS = auto()
    OTHER_MODELS = auto()
    THRESHOLD_JUDGED = auto()
    POSITIVE_CLASS = auto()
    REMARK = auto()
    # The blind run
    BLIND_STARTS = auto()
    BLIND_LEFT = auto()
    BLIND_CANNOT_PREVENT = auto()
    BLIND_CHANGED = auto()
    BLIND_NEEDS_CAPTURE = auto()
    BLIND_NEEDS_NOTES = auto()
