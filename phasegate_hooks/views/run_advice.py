"""Advice about a run is worded for `record`. `adopt` and `audit` have the same ways on, and
their users may have no project in which `record` could work."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from phasegate_hooks.contract.errors import Location, RefusalError, WayOn
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.views.wording import say, ways_on

_FROM_LAST_RUN = r"phasegate record \S+ --last-run"
_ANEW = r"phasegate record [\w.@-]+((?: --project \S+?)?)(?: -- COMMAND)?(?=`|$)"


def said(reason: Reason | str, where: Location | None, command: str, *, has_record: bool) -> str:
    text = re.sub(_FROM_LAST_RUN, f"phasegate {command} --last-run", say(reason, where))
    return text if has_record else re.sub(_ANEW, rf"phasegate {command}\1 -- COMMAND", text)


@contextmanager
def refusals_of(command: str, where: Location | None, *, has_record: bool) -> Iterator[None]:
    try:
        yield
    except RefusalError as error:
        error.location = error.location or where
        error.steps = tuple(
            WayOn(label, said(words, None, command, has_record=has_record))
            for label, words in ways_on(error)
        )
        error.reason = said(error.reason, error.location, command, has_record=has_record)
        raise
