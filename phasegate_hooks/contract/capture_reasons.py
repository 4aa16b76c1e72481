"""The reasons of capture. `views/capture_sentences.py` words them."""

from enum import auto

from phasegate_hooks.contract.reasons import Cause


class CaptureWhy(Cause):
    NO_FIT_SEEN = auto()
    NO_SCORING_SEEN = auto()
    FIT_NOT_SEEN = auto()
    PAIRING_UNCERTAIN = auto()
    LABELS_UNCERTAIN = auto()
    SAVED_NOT_SCORED = auto()
    SAVED_UNFITTED = auto()
    SAVED_SHARED = auto()
    PICK_UNKNOWN = auto()
    TEST_UNKNOWN = auto()
    CAPTURED_MODEL = auto()
    JUDGED_AS_SAVED = auto()
    JUDGED_AS_LAST = auto()
    JUDGED_AS_PICKED = auto()
    JUDGED_FOR_REFIT = auto()
    CAPTURED_SET = auto()
    CAPTURED_FOLDS = auto()
    OTHER_SETS = auto()
    OTHER_MODELS = auto()
    WEIGHTS_LEFT_OUT = auto()
    THRESHOLD_JUDGED = auto()
    POSITIVE_CLASS = auto()
    SEVERAL_TARGETS = auto()
