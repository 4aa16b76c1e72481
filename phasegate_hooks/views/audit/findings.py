"""An audit in words that need no knowledge of the gate, for the screen, JSON and the page."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.actions.auditing.outcome import WAIVER, Audit, Checked, Figure
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.measurements import Measurement, figure
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.text import counted, one_line
from phasegate_hooks.views import run_advice

_PASSED = {
    "schema": "The training and test data have the same columns, and every row has its label.",
    "leakage": "No test row is a copy of a training row.",
    "target-leakage": "No single feature gives the answer away.",
    "fit-leakage": "No library step that reads labels was fitted on the test rows.",
    "beats-baseline": "The model beats a constant prediction by more than chance.",
    "contamination": "No test item lies inside a training document.",
    "blind": "With the test labels hidden, the script makes the same predictions.",
}
_SAID_ELSEWHERE = re.compile(r"^Not compared|; needs at (least|most)|^The scores were given")
_PLACE = re.compile("The first difference")
_PLAINER = {
    r"work/captured/[^/]+/train\.parquet": "the training data",
    r"work/captured/[^/]+/(test|validation)\.parquet": r"the \1 data",
    r"work/captured/[^/]+/[\w-]*predictions\.parquet": "the predictions",
    r"(name it under|that is) columns\.(group|time)( in \S+yml)?": r"name it with --\2",
    r"^the (test|training|validation) data rows": r"\1 rows",
    r"^The first difference is in ": "",
    r"split by columns\.group": "split by group",
    r",? and list (it|them) under columns\.ignore": "",
    r" Bars are held to phasegate's\.": "",
    r"\b(a|the) blind run": r"\1 run with the test labels hidden",
    r"run `phasegate blind \S+`": "audit it again",
    r"record the run again": "audit it again",
    r", fewer than minRows \((\d+)\)": r", and a figure needs at least \1",
    r",? so it fails only with strict: true": "",
    r"predicting the prior": "predicting the commonest class",
    rf"^in {re.escape(ML_FILE)}, ": "",
}
_OF_THE_GATE = re.compile(
    rf"{WAIVER}|ml\.yml|phasegate (amend|record|blind)"
    r"|\bcolumns\.(target|id|group|time|text|file|ignore)\b"
)
_CLAUSE_START = r"(?=; |, or |, and |\. [A-Z])"
_IF_IT_DIFFERS = "Report the figure above, or have the script score all test rows as they are."


class Problem(NamedTuple):
    check: str
    what: str
    where: str = ""
    fix: str = ""


class Row(NamedTuple):
    """One of the numbers that are given for a metric."""

    label: str
    value: float
    low: float | None = None
    high: float | None = None
    kind: str = ""


def plain(text: str) -> str:
    """A check's words, without the clauses that are about the gate's files and commands."""
    for pattern, replacement in _PLAINER.items():
        text = re.sub(pattern, replacement, text)
    clauses = re.split(_CLAUSE_START, one_line(text))
    kept = "".join(clause for clause in clauses if not _OF_THE_GATE.search(clause))
    return re.sub(r"^(; |, or |, and |\. )", "", kept)


def sentence(text: str) -> str:
    """Only a plain word gets a capital, and never a name such as roc_auc or train.py."""
    text = re.sub(
        r"^[a-z](?=[a-z]*[ ,:])(?!mse|ae |ape |cc )", lambda first: first[0].upper(), text
    )
    return text if not text or text.endswith((".", "?")) else f"{text}."


def said(reason: Reason, *, is_kept: bool) -> str:
    return plain(run_advice.for_audit(reason, is_kept=is_kept))


def headline(audit: Audit) -> str:
    if audit.verdict == "found":
        return f"Do not trust this number yet: {counted(len([*problems(audit)]), 'problem')} found"
    if audit.verdict == "unknown":
        return "Cannot tell whether this number can be trusted"
    return "Nothing was found against this number"


def account(audit: Audit) -> list[str]:
    lines = (said(reason, is_kept=audit.is_kept) for reason in audit.account)
    remarks = {plain(remark.text) for remark in audit.remarks}
    return [sentence(line) for line in lines if line and line not in remarks]


def problems(audit: Audit) -> Iterator[Problem]:
    """A table that cannot be read stops several checks in the same words."""
    seen = set()
    for check in (check for check in _by_weight(audit) if check.is_decided):
        for finding in check.findings:
            if finding.cause not in seen:
                seen.add(finding.cause)
                what, fix = sentence(plain(finding.cause)), sentence(plain(finding.fix))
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
    return [sentence(said(reason, is_kept=audit.is_kept)) for reason in audit.limits]


def passes(audit: Audit) -> Iterator[str]:
    passed = [check for check in audit.checks if not check.findings]
    yield from (_PASSED[check.uses] for check in passed if check.uses in _PASSED)
    if any(check.uses == "metrics" for check in passed) and any(one.bar for one in audit.figures):
        yield "Every bar that you set is met."


def notes(audit: Audit) -> Iterator[str]:
    yield from (sentence(plain(text)) for text in audit.remarks_that("nothing"))
    for check in (check for check in audit.checks if "baseline" not in check.uses):
        own = (note for note in check.notes if not _PLACE.match(note))
        worded = (plain(note) for note in own if not _SAID_ELSEWHERE.search(note))
        yield from map(sentence, filter(None, worded))


def rows(audit: Audit, found: Figure) -> Iterator[Row]:
    yield _row("as tested", found.measured, "value")
    if found.corrected and figure(found.corrected.value) != figure(found.measured.value):
        label = f"corrected for picking the best of {len(audit.candidates):,} on the test rows"
        yield _row(label, found.corrected, "corrected")
    if found.blind is not None and figure(found.blind) != figure(found.measured.value):
        yield Row("with the test labels hidden from the script", found.blind, kind="miss")
    if found.baseline is not None:
        yield Row("by always predicting the same", found.baseline, kind="stale")
    if found.bar:
        side = "at least" if found.metric.side == "min" else "at most"
        yield Row(f"is your bar ({side})", found.bar.limit, kind="limit")


def interval(row: Row) -> str:
    if row.low is None or row.high is None:
        return ""
    return f"95% interval {figure(row.low)} to {figure(row.high)}"


def _row(label: str, measured: Measurement, kind: str) -> Row:
    return Row(label, measured.value, measured.low, measured.high, kind)


def _by_weight(audit: Audit) -> list[Checked]:
    """What names a line of the script comes first, and what only follows from it comes last."""
    first = ("fit-leakage", "blind")
    return sorted(audit.checks, key=lambda check: check.uses not in first)
