import pytest

from phasegate_hooks.contract.state import Entry
from phasegate_hooks.rules.entries import Action, action_of, stated_reason
from tests.rules.support import FLOW


@pytest.mark.parametrize(
    ("origin", "to", "reason", "action", "words"),
    [
        (None, "A", "forward", Action.ADVANCE, ""),
        ("A", "B", None, Action.ADVANCE, ""),
        ("A", "B", "rollback: not really", Action.ADVANCE, "rollback: not really"),
        ("B", "A", "merge: nor this", Action.ROLLBACK, "merge: nor this"),
        ("B", "A", "rollback: why", Action.ROLLBACK, "why"),
        ("B", "B", "defer set: why", Action.DEFER, "why"),
        ("B", "B", "anything", Action.DEFER, "anything"),
        ("B", "B", "defer clear: why", Action.DEFER_CLEAR, "why"),
        ("B", "B", "merge: why", Action.MERGE, "why"),
        ("old", "A", "renamed", Action.ADVANCE, "renamed"),
        ("old", "A", "rollback: why", Action.ROLLBACK, "why"),
        ("B", "old", "forward", Action.ADVANCE, ""),
    ],
)
def test_from_and_to_decide_the_kind_before_the_reason(origin, to, reason, action, words):
    entry = Entry(origin, to, "t", reason=reason)
    assert (action_of(entry, FLOW), stated_reason(entry, FLOW)) == (action, words)
