"""What each reason says. `wording.py` explains the fields.

A sentence gives the cause, and after its first semicolon the way on.
"""

from phasegate_hooks.contract.reasons import Cause, Why
from phasegate_hooks.views import capture_sentences, run_sentences

_RECORDED = "every change is recorded:"
_REFUTED = (
    _RECORDED + " the entry {entries:entries} records that check {result.check} did not pass "
    "({result.status}, exit {result.exit_code}); undo it, or, if it is committed,"
)
_RETIRED = "the project was retired: its folder was deleted, and its history with it"
_NO_SIGN_OFF = "commit {commit:.7} adds to the history without a Signed-off-by trailer;"
_NO_PROJECT = "{label} has no project at {folder}: found no {markers:either}"
_ALONE = '{is_first:if:. If you work alone, take "{prefix}" out of phases.yml, and delete its file}'

SENTENCES: dict[Cause, str] = {
    **run_sentences.SENTENCES,
    **capture_sentences.SENTENCES,
    # The files
    Why.COMPUTED_KEY: '"{key}" is computed from the checks and never stored; delete it '
    "(`{phasegate:status}` shows it)",
    Why.STATE_IN_CONFLICT: "the file holds git conflict markers; run `{phasegate:resolve}`",
    Why.UNBOUND_CHECK: 'check "{prefix}" has no file work/checks/{prefix}-*; '
    "write it and `git add` it, or correct the prefix",
    Why.AMBIGUOUS_CHECK: 'check "{prefix}" has several files ({files:all}); '
    "give each a prefix of its own",
    Why.DECLARED_NOT_IN_FLOW: 'the declared phase "{declared}" is not among the phases '
    "({known:all}); "
    'if it was renamed, run `{phasegate:advance NEW_ID --no-commit --reason "..."}`',
    Why.INPUT_LEAVES_REPOSITORY: '"{input}" leaves the repository; name a link to it from inside',
    Why.SETTINGS_OF_UNLISTED_CHECK: 'no phase lists check "{prefix}", so this has no effect',
    # The history
    Why.STATE_DELETED: "history is kept: the state file was deleted; run `{phasegate:resolve}`",
    Why.ENTRIES_LOST: "history is kept: {entries:count:entry was/entries were} removed or altered "
    "({entries:entries}); run `{phasegate:resolve}` to restore what is missing",
    Why.DECLARED_BY_HAND: _RECORDED + ' "declared" is {declared}, but the last entry goes to '
    "{last}; run `{phasegate:resolve}`, then move with `{phasegate:advance}`",
    Why.DEFER_BY_HAND: _RECORDED + ' "defer" changed without a new entry; '
    "undo that, and use `{phasegate:defer}`",
    Why.MOVE_WITHOUT_ENTRY: _RECORDED + " {start} became {end} without an entry; "
    "put {start} back, and use `{phasegate:advance}`",
    Why.PHASES_WITHOUT_ENTRY: _RECORDED + " no new forward entry leads to {phases:some}; "
    "put {start} back, and use `{phasegate:advance}` for each phase",
    Why.ROLLBACK_WITHOUT_REASON: _RECORDED + " the step back from {start} to {end} has no reason; "
    'undo it, and use `{end:advance:--reason "..."}`',
    Why.ENTRY_REFUTED: _REFUTED
    + ' step back with `{back:advance:--reason "..."}`, and advance again',
    Why.FIRST_ENTRY_REFUTED: _REFUTED
    + ' put that on record with `{phasegate:defer --reason "..."}`',
    Why.CRITERIA_DROPPED: "fewer criteria need a reason: {criteria:criteria} left the phases that "
    "were reached, or moved to a later one; "
    "restore that, say why with `{phasegate:amend}`, "
    "or fill in the reason in these lines"
    "{has_list:if: under supersedes}:{has_list:unless:\nsupersedes:}\n"
    "  - source: {criteria:source}\n    replacedBy: {file:json}\n"
    '    reason: "..."\n    at: "{now}"',
    Why.NOTES_LOST: "reasons are kept: the supersedes entry of {times:some} was removed, or now"
    " names other values; restore it as commit {commit:.12} has it",
    Why.RESULTS_MOVED: "this result needs a reason: {moves:results}; restore that, or commit it "
    'and say why with `{phase:attest:--reason "..."}`{has_other_set:if:. If the split differs '
    "on every run, seed it}",
    Why.FLOW_UNCOMMITTED: "the reason goes into {path}, which has changes that are not "
    "committed; commit or stash those first",
    Why.REASON_NOT_NEEDED: "no result needs a reason, so none was put on record",
    Why.RETIRED: _RETIRED,
    Why.RETIRED_WITHOUT_LEAVE: _RETIRED + "; restore it, or let it through with --allow-retire "
    "on `verify` and `receive`",
    Why.NO_SIGN_OFF_AT_TIP: _NO_SIGN_OFF + " sign it off with "
    "`git commit --amend --no-edit --signoff`",
    Why.NO_SIGN_OFF: _NO_SIGN_OFF + " sign it off with `git rebase --signoff {commit:.7}^`",
    Why.NO_SIGN_OFF_BEHIND_MERGE: _NO_SIGN_OFF + " a rebase would drop what merges hold, "
    "so squash the branch into a signed-off commit",
    Why.CRITERIA_EDITED: "criteria: commit {edit.commit:.7} {edit.verb} {edit.role}",
    Why.EDIT_OF_EXIT: "the exit of {phases:all}",
    Why.EDIT_OF_SETTINGS: "the settings",
    Why.EDIT_OF_ENTRY: "the verify entry",
    Why.EDIT_OF_CHECK: "check {prefix} of {phase}",
    Why.EDIT_OF_HELPER: "a helper of the checks",
    # Bars
    Why.BARS_LOOSENED: "a looser bar needs a reason: {changes:moves}; restore that, or say why "
    'with `{phasegate:amend --reason "..."{since:if: --since }{since:.12}}`',
    Why.BARS_MOVED: "{changes:edits}",
    Why.EDIT_OF_BARS: "{role} ({changes:moves})",
    Why.AMEND_NEEDS_REASON: "loosening a bar needs a reason",
    Why.NOT_AMENDABLE: "phasegate cannot add to {path} without reformatting it; "
    "add this under supersedes by hand:\n{entry}",
    # Refusals
    Why.NO_PROJECT: _NO_PROJECT,
    Why.PROJECT_ELSEWHERE: _NO_PROJECT + "; pass --project with one of {others:all} "
    "(from the repository's top)",
    Why.NOTHING_TO_VERIFY: "{label} holds no project to verify",
    Why.NOT_AMONG_PROJECTS: "{label} holds no project at {root}; pass --project with one of "
    "{others:all} (from the repository's top), or leave it out",
    Why.RANGE_WITHOUT_BASE: 'the range "{range}" has no base, as when a variable is not set',
    Why.HAS_PROBLEMS: "{label} has {problems:count:problem}",
    Why.UNKNOWN_CHECK: '{label} has no check "{prefix}" (it has {known:all})',
    Why.UNKNOWN_PHASE: 'there is no phase "{to}"; the phases are {known:all}',
    Why.WOULD_SKIP: "going to {to} would skip {skipped:all}",
    Why.EARLIER_PHASE_FAILS: "{phase}, which comes before {to}, does not pass",
    Why.EARLIER_PHASE_BROKE: "{phase}, which comes before {to}, does not pass any more",
    Why.ROLLBACK_NEEDS_REASON: "going back from {start} to {to} needs a reason",
    Why.DEFER_NEEDS_REASON: "setting or clearing a defer needs a reason",
    Why.NOTHING_TO_DEFER: "no phase is declared yet, so there is nothing to defer",
    Why.NO_SNAPSHOT: "there is no snapshot before a phase is declared",
    Why.WRITE_CONFLICT: "{cause}",
    Why.TRANSITIONS_PENDING: "{path} holds transitions that are not committed",
    Why.NOT_COMMITTED: "git did not commit, and {paths:some} {paths:agree:is as it was/are as "
    "they were}:\n{complaint}",
    Why.NOT_PUT_BACK: "git did not commit, and {paths:some} could not be put back:\n{complaint}",
    Why.SIDE_UNREADABLE: "one side's {path} cannot be read",
    Why.HOOKS_NOT_OURS: "{obstacle}. Nothing was changed; add these lines to your hooks yourself",
    # The plan
    Why.VALIDATE_MODE: "mode is validate",
    Why.OUTSIDE_EVIDENCE_BRANCHES: "branch {branch} is outside evidenceBranches",
    Why.NO_INPUTS: "it declares no inputs",
    Why.READS_RECORDS: "it only compares records with remembered hashes",
    Why.CACHE_OFF: "the cache is not used here",
    Why.BEING_DECLARED: "the phase being declared always runs afresh",
    # The cache, and where a check runs
    Why.CACHED: "it passed on the same inputs at {at}",
    Why.NOT_CACHED: "no pass is cached for these inputs",
    Why.INPUTS_CHANGED: "{parts:some} changed",
    Why.INPUTS_DRIFTED: "an earlier check changed its inputs",
    Why.INPUT_IDLE: 'the input "{input}" matches nothing',
    Why.INPUT_UNSETTLED: "{path} changed in the last 2 s",
    Why.SUBMODULE_DIRTY: "the submodule {path} is dirty",
    Why.OUTPUTS_LOST: "what it wrote to {paths:some} is no longer there",
    Why.DISK_DIFFERS: "{paths:some} on disk {paths:agree:differs/differ} from {label}",
    Why.LOOK_AT_PAST: "{label} is not HEAD, so its code runs on copies of your files",
    Why.FOLLOWS_PRIVATE_CHECK: "it may read what an earlier check wrote in the private checkout",
    Why.ISOLATION_OFF: "isolation is off, and {why}",
    Why.CHECKOUT_BUSY: "waiting for another run to finish with the private checkout",
    # Attestations
    Why.ATTESTATIONS_OFF: "{label} has attestations off; "
    "set `attestations: true` in .dsh-ml-phase/config.yml, and commit that",
    Why.DATA_ABSENT: "{names:some} {names:agree:is/are} git-ignored and not on this machine",
    Why.DATA_PARTLY_ABSENT: "the git-ignored files in {names:some} are not on this machine (if "
    "they are gone for good, or now committed, run `{phasegate:attest --replace}`)",
    Why.DATA_BEHIND: "{names:some} here {names:agree:is/are} older than the project's, and so "
    "not used (fetch the newer data, or keep yours with `{phasegate:attest --replace}`)",
    Why.DATA_OF_ANOTHER_RUN: "{names:some} here {names:agree:is/are} from another run than the "
    "one on record, and so not used (commit the run record if it is new, or else make or fetch "
    "the recorded files)",
    Why.DATA_AND_OUTPUTS_BEHIND: "{behind}. The outputs of another run are not used either "
    "({outputs:some})",
    Why.DATA_NOT_ATTESTED: "{names:some} on this disk {names:agree:is/are} not what was attested, "
    "so the attestations stand in; `{phasegate:status}` judges your files",
    Why.DATA_IS_OTHER: "{names:some} on this disk {names:agree:is/are} not what that commit "
    "attested, and so not used",
    Why.LFS_UNFETCHED: "{names:some} {names:agree:has/have} not been fetched from Git LFS",
    Why.UNAVAILABLE: "{what} is unavailable here: {absence.why}, {absence.objection}",
    Why.PASSED_OVER: "unavailable here, and passed over: {names:all}. "
    "For the first: {absence.why}, {absence.objection}",
    Why.NOT_COVERED: "and {why}; make or fetch the data, or have someone who has it {way_on}",
    Why.NOTHING_STANDS_IN: "and attestations are off; fetch the data, or turn them on",
    Why.ATTESTED_BUT_NOT_ASKED: "but its attestation holds; to let that count, run "
    "`{phasegate:verify --attested}`",
    Why.NEVER_ATTESTED: "it has not been attested",
    Why.ATTESTATION_INVALID: "its attestation cannot be read ({problem:located})",
    Why.ATTESTATION_MISPLACED: "{path} was made for another check or project",
    Why.ATTESTATION_UNSIGNED: "{path} is not signed by a key among the signers, or was "
    "edited since",
    Why.CHANGED_SINCE_ATTESTED: "{names:some} changed since it was attested",
    Why.FIGURE_DIFFERS: "the attestation gives {name} as {attested}, but from the same inputs "
    "it is {computed} here; see who changed it with `git log`, then run `{phasegate:attest}`",
    Why.PIN_DISAGREES: "{file} pins {name} to other data than was attested",
    Why.ATTESTATIONS_DISAGREE: "it was attested on another {name} than {other} was",
    Why.ATTEST_IS_DUE: "what was attested of {names:some} is out of date; "
    "once this is committed, {way_on}",
    Why.ATTEST_NEXT: "run `{phase:attest}`",
    Why.RECORD_NEXT: "run `{command:again}`, commit, and then run `{phase:attest}`",
    Why.NOT_ATTESTABLE: "{name} passed, and is not attested: an input matches nothing, or changed "
    "while it ran; `{phasegate:status --verbose}` says which",
    Why.NOT_ATTESTED: "nothing was attested: {why}",
    Why.PINS_OUTDATED: "the attestation of {name} will not hold without the data, since "
    "{files:some} {files:agree:pins/pin} other data; bring that up to date, and attest again",
    Why.BAD_ATTESTATION: "{cause}. To make this attestation anew, run `{phasegate:attest}`; "
    "or delete it",
    Why.NO_SIGNERS: "there is no list of signers, so attestations guard against mistakes, and not "
    "against lies",
    # Signatures
    Why.NO_SSH_KEYGEN: "signatures need ssh-keygen, which is not on PATH; install OpenSSH 8.9 or "
    "newer",
    Why.CANNOT_SIGN: "your SSH key could not sign:\n{said}",
    Why.NO_SIGNING_KEY: "this project counts only what its signers sign, and git has no SSH "
    "signing key here",
    Why.KEY_NOT_LISTED: "your signing key is not in .dsh-ml-phase/signers, or is not valid now; "
    "have a signer add it there, and run `{phasegate:attest}`",
    Why.KEY_FOR_GIT_ALONE: ".dsh-ml-phase/signers lists your key, but its `namespaces` leave "
    'phasegate out; make that namespaces="git,phasegate", and have a signer run '
    "`{phasegate:attest}`",
    Why.BAD_SIGNER: "this is not a signer; write the e-mail address, and then the public key: "
    "me@example.com ssh-ed25519 AAAA...",
    Why.SIGNERS_DELETED: "the list of signers was deleted; restore it. To stop signing, "
    "empty it, and have a signer run `{phasegate:attest}`",
    Why.SIGNERS_UNSIGNED: "the list of signers changed without the signature of a key that it "
    "held before; have one of those signers run `{phasegate:attest}`, which signs and commits it. "
    "During a merge, `{phasegate:resolve}` does that",
    Why.SIGNERS_REPLAYED: "the list of signers is just as it once was, which an old signature "
    "would admit; add a comment line that says why, and run `{phasegate:attest}`",
    # Review
    Why.REVIEW_NEEDS_ATTESTATIONS: 'check "{prefix}" is a review, which rests on attestations; '
    "set `attestations: true` in .dsh-ml-phase/config.yml",
    Why.REVIEW_ALONE: 'check "{prefix}" is a review, which cannot be the only check of its phase; '
    "list another check beside it",
    Why.NO_REVIEW_CHECK: "no phase has a review check; write `uses: review` in "
    "work/checks/NNN-review.check.yml, and list NNN in phases.yml",
    Why.NO_REVIEW_IN_PHASE: '"{phase}" has no review check; name one that has: {known:all}',
    Why.NOT_READY_FOR_REVIEW: "{phase} cannot be reviewed while {names:some} "
    "{names:agree:lacks/lack} an attestation that holds ({why}); "
    "someone who has the data must {way_on}",
    Why.NEEDS_APPROVAL: "{phase} has {count} of the {wanted} approvals that it needs for this "
    "evidence; someone{people:if: other than }{people:either} must run `{phase:approve}`" + _ALONE,
    Why.REJECTED: "{people:all} rejected this evidence: {problems:quoted}; change it and attest "
    "again, or have them run `{phase:approve}`",
    Why.OWN_EVIDENCE: "{name} attested this evidence, so that approval would not count; "
    "ask a second person" + _ALONE,
    Why.REJECTION_NEEDS_PROBLEM: "a rejection must say what is wrong",
    Why.REVIEW_PENDING: "the review {path} is not committed",
    Why.REVIEW_ALTERED: "reviews are kept: this one was removed or altered; restore it with "
    "`git checkout {commit:.12} -- :/{folder:quote}`, and answer it with a new review",
    Why.BAD_REVIEW: "{cause}. Restore this review from git, or delete it",
    # Long work
    Why.RUNNING: "running {prefix}  {script}",
    Why.HASHING: "hashing {paths:some}",
    Why.FILE_IN_FLUX: "{path} changed while it was being read; try again once it is written",
    Why.DATA_NOT_LINKABLE: "{path} cannot be hard-linked into the private checkout, and there "
    "is too much to copy (over {size} or {files:,} files); stage or stash what differs "
    "on disk, so that the check runs in place, or narrow its inputs, or set isolation: off",
    Why.FILES_NOT_FETCHED: "this partial clone lacks {paths:some}, which a check may read; "
    "try again when the remote can be reached, or give each check inputs ({cause})",
    # Blockers
    Why.EMPTY_EXIT: "{phase} has no check and no artifact, so nothing can prove it; give it one",
    Why.CHECK_FAILED: "{script} did not pass ({result:exit})"
    "{result.last_line:if:: }{result.last_line}",
    Why.ARTIFACT_ABSENT: "{path} does not exist; create it",
    Why.ARTIFACT_LIKE_GLOB: "{path} does not exist (artifacts are literal paths, not globs); "
    "create it",
    Why.ARTIFACT_EMPTY: "{path} is empty; make it again",
    Why.ARTIFACT_UNTRACKED: "{path} is on disk, but neither in {label} nor git-ignored; "
    "run `git add -- {typed}` and commit",
    Why.ARTIFACT_BEHIND_LINK: "{path} is behind a committed link that leaves the repository or "
    "loops, which proves nothing; commit the file itself, or git-ignore the link",
    Why.ARTIFACT_IN_SUBMODULE: "{path} is not in its submodule here; "
    "try `git submodule update --init`",
    Why.NOT_ON_THIS_MACHINE: "{path} is git-ignored and not on this machine; make or fetch it, or, "
    "in a clone that is not meant to have it, run `git config phasegate.mode validate`",
    # The verdict
    Why.NOT_STARTED: "not started: no phase is declared yet",
    Why.STARTING_POINT: "{phase} is the starting point, and its exit does not pass yet",
    Why.EVIDENCE_NOT_RUN: "evidence not run here: {why}",
    Why.CHECKS_SKIPPED: "not run here, because of skipIn: {names:all}",
    Why.GAP_DEFERRED: "{evaluation:shortfall} (unproven: {phases:all})",
    Why.DEFERRED_BY: "{scope} was deferred by {defer.by} at {defer.at}: {defer.reason}",
    Why.DEFER_NOT_NEEDED: "the evidence holds again; end the defer: "
    '{phasegate:defer --clear --reason "..."}',
    Why.DEFER_VOID: "that defer does not count: {why}",
    Why.DEFER_OUTDATED: "it was set before the phase last changed",
    Why.DEFER_UNDATED: "its date, {at}, cannot be read or lies in the future",
    Why.DEFER_EXPIRED: "it is past maxDeferDays ({days})",
    Why.DEFER_OLD: "it is over {days} days old",
    Why.DEFER_UNCOMMITTED: "it is not committed",
    Why.DEFER_FORBIDDEN: "--no-defer was given",
    Why.DEFER_OVER_REJECTION: "{people:all} rejected this evidence, and only their approval or "
    "new evidence lifts that",
    # The push hook
    Why.LFS_FIRST_REF_ONLY: "Git LFS has no pre-push hook, so phasegate uploaded for it, but only "
    "for {ref}, the one ref that it is told of; see `{phasegate:doctor}`",
    Why.LFS_REMOTE_UNKNOWN: "Git LFS has no pre-push hook, and phasegate cannot upload for it "
    'without the name of the remote; have the hook run `phasegate-hook push "$@"`',
    Why.PUSH_TOOK_LONG: "the gate passed, but took {seconds:.0f} s, and the server may have hung "
    "up meanwhile; if git now fails or ends without a word (exit 141), nothing was pushed. "
    "Push again, which reuses cached passes, and set `ServerAliveInterval 30` in ~/.ssh/config, "
    "or give slow checks `skipIn: [push]`",
    # explain, and the Stop hook
    Why.PAST_TOO_LARGE: "old code runs only on a copy of your ignored data, and with {path} "
    "that is over {size} or {files:,} files; "
    "check that commit out to judge it in place, or give its checks narrower inputs",
    Why.HEAD_PASSES: "HEAD passes, so the cause is in what is not committed yet",
    Why.NEVER_PASSED: "no commit is known on which it passed",
    Why.CAUSE_OUTSIDE_GIT: "it last passed on {commit:.7}, which now fails too, "
    "so the cause lies outside git, in ignored data or the environment",
    Why.FIRST_FAILS: "it first fails on {commit:.7} {title}",
    Why.FIRST_FAILS_OR_EARLIER: "it first fails on {commit:.7} {title} "
    "(or one of {others} before it, which cannot run it)",
    Why.SENT_BACK_OFTEN: "the agent was sent back {times} times",
    Why.NOTHING_CHANGED: "it failed twice in the same way, with nothing changed",
    Why.CANNOT_COUNT_RETURNS: "the git directory is not writable, so phasegate cannot count how "
    "often it has sent the agent back",
}

_START_ONE = {
    "Start one, with the built-in checks": "{phasegate:adopt}",
    "Or with scripts of your own": "{phasegate:init --template minimal}",
}
_DECLARE = {"Declare the first": "{phasegate:advance}"}
_STAGE = "Or judge the working tree, and only stage it"

STEPS: dict[Cause, dict[str, str]] = {
    **run_sentences.STEPS,
    Why.NO_PROJECT: _START_ONE,
    Why.PROJECT_ELSEWHERE: _START_ONE,
    Why.NOTHING_TO_VERIFY: _START_ONE,
    Why.RANGE_WITHOUT_BASE: {"Give one, or take the whole history": "{phasegate:verify}"},
    Why.HAS_PROBLEMS: {"Mend that, and look again": "{phasegate:validate {subject}}"},
    Why.UNKNOWN_CHECK: {"See them": "{phasegate:phases}"},
    Why.UNKNOWN_PHASE: {"See them": "{phasegate:phases}"},
    Why.WOULD_SKIP: {
        "Take the next step": "{first:advance}",
        "Or take them all": "{to:advance:--through}",
    },
    Why.ROLLBACK_NEEDS_REASON: {"Say why": '{to:advance:--reason "..."}'},
    Why.AMEND_NEEDS_REASON: {"Say why": '{phasegate:amend --reason "..."}'},
    Why.DEFER_NEEDS_REASON: {"Say why": '{phasegate:defer --reason "..."}'},
    Why.NOTHING_TO_DEFER: _DECLARE,
    Why.NO_SNAPSHOT: _DECLARE,
    Why.WRITE_CONFLICT: {
        "Nothing was written. See where things stand, then try again": "{phasegate:log}"
    },
    Why.TRANSITIONS_PENDING: {"Commit them first": "{phasegate:commit}"},
    Why.NOT_PUT_BACK: {"Mend that, then commit what it holds": "{phasegate:commit}"},
    Why.REVIEW_PENDING: {"Commit it first": "{phasegate:commit}"},
    Why.REJECTION_NEEDS_PROBLEM: {"Say what is wrong": '{phasegate:reject --problem "..."}'},
    Why.CANNOT_SIGN: {"See which key that is": "git config --get-regexp signingkey"},
    Why.NO_SIGNING_KEY: {
        "With git 2.34 or newer, sign with SSH": "git config gpg.format ssh",
        "And name your key": "git config user.signingkey ~/.ssh/id_ed25519.pub",
        "Or name one for phasegate alone": "git config phasegate.signingKey ~/.ssh/id_ed25519.pub",
    },
    Why.SIDE_UNREADABLE: {"Abort, and on that side's branch run": "{phasegate:resolve}"},
    Why.HOOKS_NOT_OURS: {
        "To pre-commit and pre-merge-commit": "phasegate-hook commit || exit",
        "To pre-push": 'phasegate-hook push "$@" || exit',
    },
    Why.COULD_STAGE_ADVANCE: {_STAGE: '{to:advance:{has_reason:if:--reason "..." }--no-commit}'},
    Why.COULD_STAGE_DEFER: {
        _STAGE: '{phasegate:defer {clear:if:--clear }--reason "..." --no-commit}'
    },
}
"""The ways on from a refusal: what each achieves, and its command."""
