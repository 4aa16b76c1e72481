"""Advice about a run is worded for `record`. `adopt` and `audit` have the same ways on, and
their users may have no project in which `record` could work."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from phasegate_hooks.contract.errors import Code, Location, RefusalError, WayOn
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.views.wording import say, ways_on

_FROM_LAST_RUN = r"phasegate record \S+ --last-run"
_ANEW = r"phasegate record [\w.@-]+((?: --project \S+?)?)(?: -- COMMAND)?(?=`|$)"
_BOTH = "as in `phasegate audit -- sh -c 'python train.py && python evaluate.py'`"
_FOR_AUDIT = {
    r"so nothing was recorded": "so there is no result",
    r"nothing was captured( yet)?": "there is no result to judge",
    r"run `phasegate adopt -- THAT-COMMAND`": f"audit both together, {_BOTH}",
    r" in this clone\. Run the command that trains it under .*": f". Audit both commands, {_BOTH}",
    r"name those in \.dsh-ml-phase/ml\.yml": "audit it again",
    r", unless `positive` in ml\.yml is another": "",
}


def said(reason: Reason | str, where: Location | None, command: str, *, has_record: bool) -> str:
    text = re.sub(_FROM_LAST_RUN, f"phasegate {command} --last-run", say(reason, where))
    return text if has_record else re.sub(_ANEW, rf"phasegate {command}\1 -- COMMAND", text)


def for_audit(reason: Reason | str, *, is_kept: bool) -> str:
    """Outside a repository no run is kept, so each way on takes the command again."""
    text = said(reason, None, "audit", has_record=False)
    for words, plainer in _FOR_AUDIT.items():
        text = re.sub(words, plainer, text)
    again = r"phasegate audit\1 -- COMMAND"
    return text if is_kept else re.sub(r"phasegate audit --last-run([^`]*)", again, text)


@contextmanager
def refusals_of_adopt(where: Location, *, has_record: bool) -> Iterator[None]:
    try:
        yield
    except RefusalError as error:
        error.location = place = error.location or where
        _reword(error, lambda words: said(words, place, "adopt", has_record=has_record))
        raise


@contextmanager
def refusals_of_audit() -> Iterator[None]:
    try:
        yield
    except RefusalError as error:
        if error.code is Code.CHECK_FAILED:  # No check has run.
            error.code = Code.RUN_FAILED
        _reword(error, partial(for_audit, is_kept=RunWhy.NOT_KEPT() not in error.steps))
        raise


def _reword(error: RefusalError, worded: Callable[[Reason | str], str]) -> None:
    error.steps = tuple(WayOn(label, worded(words)) for label, words in ways_on(error))
    error.reason = worded(error.reason)
