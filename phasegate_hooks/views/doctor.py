"""What `doctor` has found, each with its fix."""

from collections.abc import Iterator, Sequence

from phasegate_hooks.actions.doctor import Diagnosis
from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.errors import Location
from phasegate_hooks.contract.reasons import Cause, Why
from phasegate_hooks.views.terminal import Line, Span, line
from phasegate_hooks.views.wording import fill

_OBSERVES = "mode is observe, so the hooks block nothing"
_ONLY = "make it run only the check that -Only names, and exit 3 if there is none"
FIXES: dict[Cause, tuple[str, str]] = {
    Why.HOOK_RUNS_TWICE: ("the {hook} hook runs phasegate twice", "phasegate uninstall"),
    Why.HOOK_NOT_CONFIGURED: (
        "the {hook} hook does not run phasegate: `id: {id}` is not configured",
        "add the lines that `phasegate install` prints",
    ),
    Why.HOOK_NOT_INSTALLED: ("the {hook} hook is not installed", "phasegate install"),
    Why.FRAMEWORK_HOOK_NOT_INSTALLED: (
        "the {hook} hook is not installed",
        "{framework} install --hook-type {hook}",
    ),
    Why.LFS_NOT_UPLOADED: (
        "Git LFS has no pre-push hook, so a push can leave its objects behind",
        'have {path} run `git lfs pre-push "$@"`, as an executable script',
    ),
    Why.LFS_REMOTE_UNKNOWN: (
        "Git LFS has no pre-push hook, and phasegate is not told the remote to upload to",
        'have the hook run `phasegate-hook push "$@"`',
    ),
    Why.LFS_LEFT_TO_OTHER_COPY: (
        "Git LFS has no pre-push hook, and ours runs another copy of phasegate, "
        "which may be too old to upload for it",
        "phasegate install",
    ),
    Why.ACTIVATION_OFF: (
        "activationMode is off, so the hooks do nothing",
        "remove activationMode from {file}",
    ),
    Why.PROJECT_OBSERVES: (_OBSERVES, "remove mode from {file}"),
    Why.CLONE_OBSERVES: (_OBSERVES, "git config --unset phasegate.mode"),
    Why.FILES_IGNORED: (
        "git ignores {paths:some}, so no commit will hold that",
        "remove the rule that `git check-ignore -v {first}` shows",
    ),
    Why.DEFER_LINGERS: (
        "the defer of {at} in {file}: {why}",
        'mend the evidence, then {phasegate:defer --clear --reason "..."}',
    ),
    Why.PLUGIN_LOCK_STUCK: (
        "{path} is a stuck lock: it is unreadable, or its holder is gone",
        "delete it",
    ),
    Why.INDEX_LOCKED: ("{path} blocks every commit", "if no git command is running, delete it"),
    Why.FILE_INVALID: ("{problem:located}", "{phasegate:validate}"),
    Why.CHECK_UNLISTED: (
        "{check.files[0]} is in no phase, so it never runs",
        'list "{check.prefix}" in {file}, or delete it',
    ),
    Why.BLIND_LACKING: (
        "the predictions are captured, and no check uses blind, so a leak in code that capture "
        "cannot follow would pass",
        "where the data is, run `{phasegate:adopt}`",
    ),
    Why.INPUT_NEVER_CACHED: (
        'the input "{input}" of {check.label} matches nothing, so it is never cached',
        "create it, or correct it in {file}",
    ),
    Why.INPUT_NOT_FETCHED: (
        'the input "{input}" of {check.label} is git-ignored, and matches nothing here',
        "fetch it, or correct it in {file}; in a clone that is not meant to have it, "
        "run `git config phasegate.mode validate`",
    ),
    Why.INPUTS_INCOMPLETE: (
        "{check.label} passes, but not on its declared inputs alone: {said}",
        "add what it reads to its inputs in {file}",
    ),
    Why.SIGNERS_IDLE: (
        "{file} lists signers, but attestations are off, so nothing is signed",
        "set `attestations: true` in {config}",
    ),
    Why.NO_SSH_KEYGEN: (
        "ssh-keygen is not on PATH, so no signature can be made or checked",
        "install OpenSSH 8.9 or newer",
    ),
    Why.NO_SIGNING_KEY: (
        "git has no SSH signing key, and {file} asks for one to attest, approve or reject",
        "with git 2.34 or newer, run `git config gpg.format ssh && "
        "git config user.signingkey ~/.ssh/id_ed25519.pub`",
    ),
    Why.SIGNING_KEY_ABSENT: (
        "git's signing key {path} does not exist",
        "name another with `git config user.signingkey PATH`",
    ),
    Why.KEY_NOT_LISTED: (
        "your signing key is not in {file}, so you cannot attest, approve or reject",
        "have a signer add it there, and run `{phasegate:attest}`",
    ),
    Why.KEY_FOR_GIT_ALONE: (
        "{file} lists your key, but its `namespaces` leave phasegate out",
        'make that namespaces="git,phasegate", and have a signer run `{phasegate:attest}`',
    ),
    Why.CLAIM_UNATTESTED: (
        "without the data, {names:some} cannot be confirmed: {why}",
        "where the data is, commit and run `{phasegate:attest}`",
    ),
    Why.CANNOT_START: ("{cause}", "{fix}"),
    Why.LAUNCHER_MISSING: (
        "the launcher {program} is not on PATH",
        "install it, or set `git config phasegate.launcher`",
    ),
    Why.ENTRY_IGNORES_PREFIX: (
        "the verify entry ignores -Only: {unbound}- and {bound}- do the same",
        _ONLY,
    ),
    Why.ENTRY_PASSES_UNBOUND: (
        "the verify entry passes -Only {unbound}-, which binds nothing",
        _ONLY,
    ),
}


def to_json(diagnosis: Diagnosis, where: Location) -> dict[str, str]:
    kind, reason = diagnosis
    message, fix = (fill(template, reason, where) for template in FIXES[reason.kind])
    return {"kind": kind, "message": message, "fix": fix}


def text(found: Sequence[dict[str, str]]) -> Iterator[Line]:
    for worded in found:
        yield line(Span("✗ ", "red"), worded["message"])
        yield line("Fix: ", Span(worded["fix"], "cyan"), indent=2)
    yield (
        line(f"{counted(len(found), 'thing')} to mend.")
        if found
        else line(Span("✓ ", "green"), "Nothing to mend.")
    )
