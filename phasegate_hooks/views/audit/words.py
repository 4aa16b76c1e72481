"""The sentences of the gate, for someone who does not know it."""

import re

from phasegate_hooks.actions.auditing.outcome import WAIVER
from phasegate_hooks.basics.text import one_line
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.views import run_advice

_PLAINER = {
    r"work/captured/[^/]+/train\.parquet": "the training data",
    r"work/captured/[^/]+/(test|validation)\.parquet": r"the \1 data",
    r"work/captured/[^/]+/[\w-]*predictions\.parquet": "the predictions",
    r"(name it under|that is) columns\.(group|time)( in \S+yml)?": r"name it with --\2",
    r"^the (test|training|validation) data (rows?)\b": r"\1 \2",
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
    r"a trivial model's error": "a constant prediction's error",
    r"\bearlier rows equal each other": "the training rows equal each other",
    r", as after oversampling": "",
    r"^(the model does not clearly beat .*) on (test|validation): (\S+) ": (
        r"by \3, \1 on the \2 rows: "
    ),
    r" \(95% interval (\S+) to \1\)": "",
    r", which only `blind` can judge": ", which may be how they reach the model",
    rf"^in {re.escape(ML_FILE)}, ": "",
}
_OF_THE_GATE = re.compile(
    rf"{WAIVER}|ml\.yml|phasegate (amend|record|blind)"
    r"|\bcolumns\.(target|id|group|time|text|file|ignore)\b"
)
_CLAUSE_START = r"(?=; |, or |, and |\. [A-Z])"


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
