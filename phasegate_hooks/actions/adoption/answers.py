"""What a person says about the project, in a flag or at a prompt, checked."""

import difflib
import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from phasegate_hooks.basics.paths import is_within
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.metrics import METRICS, SCORES, TASKS, given_score, metric_called
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy

Accept = dict[str, dict[str, float]]


def path(text: str, start: Path, folder: Path) -> str:
    """From the project's root. Links stay as they are, since data often lies behind one."""
    inside = Path(os.path.relpath(start / text, folder)).as_posix()
    if is_within(inside, "..") or inside == "." or inside[0] in "~:!":
        raise refusal(RunWhy.PATH_OUTSIDE_PROJECT(path=text))
    return inside


def column(name: str, columns: Sequence[str], table: str) -> str:
    """As the table spells it. Where that could not be read, any name is taken."""
    spelt = {name.casefold(): name for name in columns}
    if columns and name.casefold() not in spelt:
        close = difflib.get_close_matches(name, columns, n=len(columns), cutoff=0)
        raise refusal(RunWhy.NO_SUCH_COLUMN(table=table, name=name, known=close))
    return spelt.get(name.casefold(), name)


def task(text: str) -> str:
    if text not in TASKS:
        raise refusal(RunWhy.NO_SUCH_TASK(name=text, known=[*TASKS]))
    return text


def accept(texts: Iterable[str], task: str | None) -> Accept:
    bars: Accept = {}
    for text in texts:
        match = re.fullmatch(r"(.+?)([<>]=)(.+)", text)
        if not match or not math.isfinite(limit := _number(match[3])):
            raise refusal(RunWhy.BAR_MISSPELT(text=text))
        metric = metric_called(match[1])
        if task == SCORES:
            metric = given_score(match[1].strip(), "min" if match[2] == ">=" else "max")
        if not metric or task not in (None, metric.task):
            known = [name for name, metric in METRICS.items() if task in (None, metric.task)]
            raise refusal(
                RunWhy.NO_SUCH_METRIC(name=match[1].strip(), task=task or "", known=known)
            )
        sign, task = ">=" if metric.side == "min" else "<=", metric.task
        if match[2] != sign:
            raise refusal(RunWhy.BAR_ON_WRONG_SIDE(name=metric.name, sign=sign, limit=limit))
        if metric.name in bars:
            raise refusal(RunWhy.BAR_GIVEN_TWICE(name=metric.name))
        bars[metric.name] = {metric.side: limit}
    return bars


def accept_before_run(texts: Sequence[str], task: str | None) -> None:
    """Only if no bar names a metric of ours may they all be an evaluation's scores."""
    if not task and all(may_name_scores([text]) for text in texts):
        task = SCORES
    try:
        accept(texts, task)
    except RefusalError as error:
        if not task and may_name_scores(texts):
            error.steps += (RunWhy.MAYBE_SCORES(),)
        raise


def may_name_scores(texts: Iterable[str]) -> bool:
    """Before a run, a name that is like no metric's may be a scorer's."""
    names = (re.split("[<>]", text)[0].strip() for text in texts)
    return any(
        not metric_called(name) and not difflib.get_close_matches(name, METRICS, cutoff=0.8)
        for name in names
    )


def refusal(reason: Reason) -> RefusalError:
    return RefusalError(Code.CONFIG_INVALID, reason)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
