"""An audit in words that need no knowledge of the gate, for the screen, JSON and the page."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.actions.auditing.outcome import Audit, Checked
from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.reasons import Cause
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.views.audit.words import plain, said, sentence

_PASSED = {
    "schema": "The training and test data have the same columns, and every row has its label.",
    "leakage": "No test row is a copy of a training row.",
    "target-leakage": "No single feature gives the answer away.",
    "fit-leakage": "No library step behind these predictions was fitted on the test labels.",
    "beats-baseline": "The model beats a constant prediction by more than chance.",
    "contamination": "No test item lies inside a training document.",
    "blind": "With the test labels hidden, the script makes the same predictions.",
}
_COPIES = ("leaked_ids", "leaked_rows", "leaked_near_copies", "leaked_near_duplicates")
_ROLES: dict[Cause, str] = {RunWhy.GROUPS_UNCHECKED: "group", RunWhy.TIME_UNCHECKED: "time"}
_LONE_GROUPS = re.compile("No value of .* repeats, so as a group")
_LOOKS_LIKE = re.compile(r"Looks like a (time|group), and was not compared as one: (.*)\. If it")
_SIGN_OF_COPIES = re.compile("Copies, and not equal by chance: (.*)")
_NO_NEAR_COPIES = re.compile("Not compared: .*near copies .*near-duplicates")
_PICKED = re.compile("The model was picked from")
_FOR_BLIND = re.compile(", which only `blind` can judge")
_SAID_ELSEWHERE = (
    re.compile(r"^Not compared|; needs at (least|most)|^The scores were given"),
    *(_LONE_GROUPS, _LOOKS_LIKE, _SIGN_OF_COPIES, _PICKED),
)
_PLACE = re.compile("The first difference")
_IF_IT_DIFFERS = "Report the figure above, or have the script score all test rows as they are."


class Problem(NamedTuple):
    check: str
    what: str
    where: str = ""
    fix: str = ""


def headline(audit: Audit) -> str:
    if audit.verdict == "found":
        return f"Do not trust this number yet: {counted(len([*problems(audit)]), 'problem')} found"
    if audit.verdict == "unknown":
        return "Cannot tell whether this number can be trusted"
    return "Nothing was found against this number"


def account(audit: Audit) -> list[str]:
    lines = (said(reason, is_kept=audit.is_kept) for reason in audit.account)
    remarks = {plain(remark.text) for remark in audit.remarks}
    has_sets = any(reason.kind is CaptureWhy.OTHER_SETS for reason in audit.account)
    sets = r"Held-out set \1, taken as \2 split: " if has_sets else r"The \2 set has "
    own = (line for line in lines if line and line not in remarks)
    return [sentence(re.sub(r"^Set (\d+), (\w+) split: ", sets, line)) for line in own]


def problems(audit: Audit) -> Iterator[Problem]:
    """A table that cannot be read stops several checks in the same words."""
    seen = set()
    for check in (check for check in _by_weight(audit) if check.is_decided):
        for finding in check.findings:
            if finding.cause not in seen:
                seen.add(finding.cause)
                what, fix = _what(audit, check, finding.cause), sentence(plain(finding.fix))
                where = finding.where or next(filter(_PLACE.match, check.notes), "")
                yield Problem(check.uses, what or finding.cause, plain(where), fix)
    for text in audit.remarks_that("against"):
        yield Problem("metrics", sentence(plain(text)), "", _IF_IT_DIFFERS)


def doubts(audit: Audit) -> Iterator[str]:
    """Why there is no answer."""
    yield from (sentence(said(reason, is_kept=audit.is_kept)) for reason in audit.doubts)
    for check in (check for check in audit.checks if not check.is_decided):
        for finding in check.findings:
            yield " ".join(sentence(plain(part)) for part in (finding.cause, finding.fix)).strip()
    yield from (sentence(plain(text)) for text in audit.remarks_that("unknown"))


def limits(audit: Audit) -> list[str]:
    found = [
        f"Whether related rows are in both train and test. {sentence(note)}"
        for note in _notes_of(audit, "leakage")
        if _LONE_GROUPS.match(note)
    ]
    if any(map(_NO_NEAR_COPIES.match, _notes_of(audit, "leakage"))):
        found.append(
            "Whether test rows are slightly changed copies of training rows; that takes a text, "
            "or three features with many different numbers."
        )
    lookalikes = filter(None, map(_LOOKS_LIKE.match, _notes_of(audit, "leakage")))
    columns = {match[1]: match[2] for match in lookalikes}
    for reason in audit.limits:
        text = said(reason, is_kept=audit.is_kept)
        if not (role := _ROLES.get(reason.kind)):
            found.append(sentence(text))
        elif not _was_looked_at(audit, role):
            found.append(sentence(f"{text}, such as {columns[role]}" if role in columns else text))
    return found


def passes(audit: Audit) -> Iterator[str]:
    passed = [check for check in audit.checks if not check.findings]
    for check in audit.checks:
        if check.uses == "leakage":
            yield from _leaks_ruled_out(check)
        elif check.uses == "fit-leakage" and _may_have_read_labels(audit):
            continue
        elif check.uses in _PASSED and not check.findings:
            yield _PASSED[check.uses]
    if any(check.uses == "metrics" for check in passed) and any(one.bar for one in audit.figures):
        yield "Every bar that you set is met."


def notes(audit: Audit) -> Iterator[str]:
    yield from (sentence(plain(text)) for text in audit.remarks_that("nothing"))
    for check in (check for check in audit.checks if "baseline" not in check.uses):
        own = (note for note in check.notes if not _PLACE.match(note))
        own = (note for note in own if not any(told.search(note) for told in _SAID_ELSEWHERE))
        # They are suspects once hiding the labels has changed something. Until it is tried, a
        # doubt names them.
        worded = (
            plain(note) for note in own if _blind_failed(audit) or not _FOR_BLIND.search(note)
        )
        yield from map(sentence, filter(None, worded))
    if any(map(_PICKED.match, _notes_of(audit, "metrics"))):
        yield (
            "The best of several candidates is partly the luckiest, and the corrected figure "
            "leaves that luck out. To need no correction, choose the model on a validation split."
        )


def _what(audit: Audit, check: Checked, cause: str) -> str:
    text = plain(cause)
    if check.uses == "beats-baseline":
        before, gain, after = text.partition("a gain of ")
        after = re.sub(r"\d\.\d+e-04", lambda small: f"{float(small[0]):.4f}", after)
        text = before + gain + after
        folded = (CaptureWhy.CAPTURED_FOLDS, CaptureWhy.CAPTURED_REPEATS)
        if any(reason.kind in folded for reason in audit.account):
            text = text.replace("on the validation rows", "on the held-out rows")
    signs = [match[1] for match in map(_SIGN_OF_COPIES.match, check.notes) if match]
    if signs and "the same features as" in cause:
        text += f". That is hardly chance: {plain('; '.join(signs))}"
    return sentence(text)


def _leaks_ruled_out(check: Checked) -> Iterator[str]:
    """One kind of leak says nothing of the others."""
    if not check.summary:  # It stopped before it had compared everything.
        return
    compared = {found.name for found in check.measurements}
    clean = compared - {found.name for found in check.measurements if found.value}
    if not check.findings or ("leaked_rows" in clean and compared & {*_COPIES} <= clean):
        yield _PASSED["leakage"]
    if "leaked_groups" in clean and not any(map(_LONE_GROUPS.match, check.notes)):
        yield "No group is in both the training and the test rows."
    if "leaked_time" in clean:
        yield "No test row is earlier in time than the rows that trained its model."


def _was_looked_at(audit: Audit, role: str) -> bool:
    """A time or a group can also be found where no flag names it."""
    causes = (finding.cause for check in audit.checks for finding in check.findings)
    measured = (found.name for check in audit.checks for found in check.measurements)
    is_mixed = any(cause.startswith(f"the split mixes the {role} ") for cause in causes)
    return is_mixed or (role == "time" and "leaked_time" in measured)


def _may_have_read_labels(audit: Audit) -> bool:
    """Is there a step that read test labels, and that hiding them has not cleared?"""
    is_cleared = any(check.uses == "blind" and not check.findings for check in audit.checks)
    return not is_cleared and any(map(_FOR_BLIND.search, _notes_of(audit, "fit-leakage")))


def _blind_failed(audit: Audit) -> bool:
    return any(
        check.uses == "blind" and check.is_decided and check.findings for check in audit.checks
    )


def _notes_of(audit: Audit, uses: str) -> list[str]:
    return [note for check in audit.checks if check.uses == uses for note in check.notes]


def _by_weight(audit: Audit) -> list[Checked]:
    """What names a line of the script comes first, and what only follows from it comes last."""
    first = ("fit-leakage", "blind")
    return sorted(audit.checks, key=lambda check: check.uses not in first)
