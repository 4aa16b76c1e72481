"""Typed reasons. A decision names its cause and the facts, and `views/sentences.py` words them."""

from enum import Enum, auto
from typing import Any, NamedTuple


class Reason(NamedTuple):
    kind: "Cause"
    facts: tuple[tuple[str, Any], ...]


class Cause(Enum):
    """Each area lists its own causes in a subclass."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return count  # Enum's own sorts all earlier values for each member.

    def __call__(self, **facts: object) -> Reason:
        return Reason(self, tuple(facts.items()))


class Why(Cause):
    # The files
    COMPUTED_KEY = auto()
    STATE_IN_CONFLICT = auto()
    UNBOUND_CHECK = auto()
    AMBIGUOUS_CHECK = auto()
    DECLARED_NOT_IN_FLOW = auto()
    INPUT_LEAVES_REPOSITORY = auto()
    SETTINGS_OF_UNLISTED_CHECK = auto()

    # The history
    STATE_DELETED = auto()
    ENTRIES_LOST = auto()
    DECLARED_BY_HAND = auto()
    DEFER_BY_HAND = auto()
    MOVE_WITHOUT_ENTRY = auto()
    PHASES_WITHOUT_ENTRY = auto()
    ROLLBACK_WITHOUT_REASON = auto()
    ENTRY_REFUTED = auto()
    FIRST_ENTRY_REFUTED = auto()
    CRITERIA_DROPPED = auto()
    NOTES_LOST = auto()
    RESULTS_MOVED = auto()
    FLOW_UNCOMMITTED = auto()
    REASON_NOT_NEEDED = auto()
    RETIRED = auto()
    RETIRED_WITHOUT_LEAVE = auto()
    NO_SIGN_OFF_AT_TIP = auto()
    NO_SIGN_OFF = auto()
    NO_SIGN_OFF_BEHIND_MERGE = auto()
    CRITERIA_EDITED = auto()
    EDIT_OF_EXIT = auto()
    EDIT_OF_SETTINGS = auto()
    EDIT_OF_ENTRY = auto()
    EDIT_OF_CHECK = auto()
    EDIT_OF_HELPER = auto()

    # Bars
    BARS_LOOSENED = auto()
    BARS_MOVED = auto()
    EDIT_OF_BARS = auto()
    AMEND_NEEDS_REASON = auto()
    NOT_AMENDABLE = auto()

    # Refusals
    NO_PROJECT = auto()
    PROJECT_ELSEWHERE = auto()
    NOTHING_TO_VERIFY = auto()
    NOT_AMONG_PROJECTS = auto()
    RANGE_WITHOUT_BASE = auto()
    HAS_PROBLEMS = auto()
    UNKNOWN_CHECK = auto()
    UNKNOWN_PHASE = auto()
    WOULD_SKIP = auto()
    EARLIER_PHASE_FAILS = auto()
    EARLIER_PHASE_BROKE = auto()
    ROLLBACK_NEEDS_REASON = auto()
    DEFER_NEEDS_REASON = auto()
    NOTHING_TO_DEFER = auto()
    NO_SNAPSHOT = auto()
    WRITE_CONFLICT = auto()
    TRANSITIONS_PENDING = auto()
    NOT_COMMITTED = auto()
    NOT_PUT_BACK = auto()
    SIDE_UNREADABLE = auto()
    HOOKS_NOT_OURS = auto()
    COULD_STAGE_ADVANCE = auto()
    COULD_STAGE_DEFER = auto()

    # The plan
    NOT_AFFECTED = auto()
    VALIDATE_MODE = auto()
    OUTSIDE_EVIDENCE_BRANCHES = auto()
    SKIP_IN = auto()
    BEYOND_CLAIM = auto()
    NO_INPUTS = auto()
    READS_RECORDS = auto()
    CACHE_OFF = auto()
    BEING_DECLARED = auto()

    # The cache, and where a check runs
    CACHED = auto()
    NOT_CACHED = auto()
    INPUTS_CHANGED = auto()
    INPUTS_DRIFTED = auto()
    INPUT_IDLE = auto()
    INPUT_UNSETTLED = auto()
    SUBMODULE_DIRTY = auto()
    OUTPUTS_LOST = auto()
    DISK_DIFFERS = auto()
    LOOK_AT_PAST = auto()
    FOLLOWS_PRIVATE_CHECK = auto()
    ISOLATION_OFF = auto()
    CHECKOUT_BUSY = auto()
    DATA_NOT_LINKABLE = auto()
    FILES_NOT_FETCHED = auto()

    # Attestations
    ATTESTATIONS_OFF = auto()
    DATA_ABSENT = auto()
    DATA_PARTLY_ABSENT = auto()
    DATA_BEHIND = auto()
    DATA_OF_ANOTHER_RUN = auto()
    DATA_AND_OUTPUTS_BEHIND = auto()
    DATA_IS_OTHER = auto()
    DATA_NOT_ATTESTED = auto()
    LFS_UNFETCHED = auto()
    UNAVAILABLE = auto()
    PASSED_OVER = auto()
    NOT_COVERED = auto()
    NOTHING_STANDS_IN = auto()
    ATTESTED_BUT_NOT_ASKED = auto()
    NEVER_ATTESTED = auto()
    ATTESTATION_INVALID = auto()
    ATTESTATION_MISPLACED = auto()
    ATTESTATION_UNSIGNED = auto()
    CHANGED_SINCE_ATTESTED = auto()
    FIGURE_DIFFERS = auto()
    PIN_DISAGREES = auto()
    ATTESTATIONS_DISAGREE = auto()
    ATTEST_IS_DUE = auto()
    ATTEST_NEXT = auto()
    RECORD_NEXT = auto()
    NOT_ATTESTABLE = auto()
    NOT_ATTESTED = auto()
    PINS_OUTDATED = auto()
    BAD_ATTESTATION = auto()
    NO_SIGNERS = auto()

    # Signatures
    NO_SSH_KEYGEN = auto()
    CANNOT_SIGN = auto()
    NO_SIGNING_KEY = auto()
    KEY_NOT_LISTED = auto()
    KEY_FOR_GIT_ALONE = auto()
    BAD_SIGNER = auto()
    SIGNERS_DELETED = auto()
    SIGNERS_UNSIGNED = auto()
    SIGNERS_REPLAYED = auto()

    # Review
    REVIEW_NEEDS_ATTESTATIONS = auto()
    REVIEW_ALONE = auto()
    NO_REVIEW_CHECK = auto()
    NO_REVIEW_IN_PHASE = auto()
    NOT_READY_FOR_REVIEW = auto()
    NEEDS_APPROVAL = auto()
    REJECTED = auto()
    OWN_EVIDENCE = auto()
    REJECTION_NEEDS_PROBLEM = auto()
    REVIEW_PENDING = auto()
    REVIEW_ALTERED = auto()
    BAD_REVIEW = auto()

    # Long work
    RUNNING = auto()
    HASHING = auto()
    FILE_IN_FLUX = auto()

    # Blockers
    EMPTY_EXIT = auto()
    CHECK_FAILED = auto()
    ARTIFACT_ABSENT = auto()
    ARTIFACT_LIKE_GLOB = auto()
    ARTIFACT_EMPTY = auto()
    ARTIFACT_UNTRACKED = auto()
    ARTIFACT_BEHIND_LINK = auto()
    ARTIFACT_IN_SUBMODULE = auto()
    NOT_ON_THIS_MACHINE = auto()

    # The verdict
    NOT_STARTED = auto()
    STARTING_POINT = auto()
    EVIDENCE_NOT_RUN = auto()
    CHECKS_SKIPPED = auto()
    GAP_DEFERRED = auto()
    DEFERRED_BY = auto()
    DEFER_NOT_NEEDED = auto()
    DEFER_VOID = auto()
    NO_DEFER = auto()
    DEFER_OUTDATED = auto()
    DEFER_UNDATED = auto()
    DEFER_EXPIRED = auto()
    DEFER_OLD = auto()
    DEFER_UNCOMMITTED = auto()
    DEFER_FORBIDDEN = auto()
    DEFER_OVER_REJECTION = auto()

    # The push hook
    LFS_FIRST_REF_ONLY = auto()
    LFS_REMOTE_UNKNOWN = auto()
    PUSH_TOOK_LONG = auto()

    # explain, and the Stop hook
    PAST_TOO_LARGE = auto()
    HEAD_PASSES = auto()
    NEVER_PASSED = auto()
    CAUSE_OUTSIDE_GIT = auto()
    FIRST_FAILS = auto()
    FIRST_FAILS_OR_EARLIER = auto()
    SENT_BACK_OFTEN = auto()
    NOTHING_CHANGED = auto()
    CANNOT_COUNT_RETURNS = auto()

    # doctor
    HOOK_RUNS_TWICE = auto()
    HOOK_NOT_CONFIGURED = auto()
    HOOK_NOT_INSTALLED = auto()
    FRAMEWORK_HOOK_NOT_INSTALLED = auto()
    LFS_NOT_UPLOADED = auto()
    LFS_LEFT_TO_OTHER_COPY = auto()
    ACTIVATION_OFF = auto()
    PROJECT_OBSERVES = auto()
    CLONE_OBSERVES = auto()
    FILES_IGNORED = auto()
    DEFER_LINGERS = auto()
    PLUGIN_LOCK_STUCK = auto()
    INDEX_LOCKED = auto()
    FILE_INVALID = auto()
    CHECK_UNLISTED = auto()
    BLIND_LACKING = auto()
    INPUT_NEVER_CACHED = auto()
    INPUT_NOT_FETCHED = auto()
    INPUTS_INCOMPLETE = auto()
    SIGNERS_IDLE = auto()
    SIGNING_KEY_ABSENT = auto()
    CLAIM_UNATTESTED = auto()
    CANNOT_START = auto()
    LAUNCHER_MISSING = auto()
    ENTRY_IGNORES_PREFIX = auto()
    ENTRY_PASSES_UNBOUND = auto()
