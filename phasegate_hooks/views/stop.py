"""What the Stop hook tells the agent, or else its user."""

from collections.abc import Iterator
from pathlib import Path

from phasegate_hooks.actions.stop import Stop
from phasegate_hooks.views import explain
from phasegate_hooks.views.commands import command
from phasegate_hooks.views.terminal import BLANK, Line, line
from phasegate_hooks.views.verdicts import verdicts
from phasegate_hooks.views.wording import say

_INSTRUCTION = (
    "The work is not done: mend the cause, and do not weaken a check or edit state.json. "
    "If it cannot be mended, say so. Leave a defer to the user, who is shown any that is committed."
)


def sent_back(result: Stop, elsewhere: Path | None) -> Iterator[Line]:
    yield from _place(elsewhere)
    yield from _notes(result)
    for explanation in result.explanations:
        yield from explain.text(explanation)
    yield from (BLANK, line(_INSTRUCTION))


def let_go(result: Stop, elsewhere: Path | None) -> list[Line]:
    """Empty if all is well. What matters most comes first, since a long message is cut."""
    said = []
    blocked = [verdict for verdict in result.verdicts if verdict.blocks]
    for verdict in blocked[:1]:
        why = f" Giving up, since {say(result.gave_up)}." if result.gave_up else ""
        explaining = command(verdict.project.location, "explain")
        said.append(line(f"phasegate: the gate is still blocked.{why} Run `{explaining}`."))
    said += [*_notes(result), *verdicts(blocked, "stop", offer_steps_back=False)]
    return [*_place(elsewhere), *said] if said else []


def _place(elsewhere: Path | None) -> Iterator[Line]:
    if elsewhere:
        yield line(f"phasegate: this is about {elsewhere}, and its commands are to be run there")


def _notes(result: Stop) -> Iterator[Line]:
    return verdicts((verdict for verdict in result.verdicts if not verdict.blocks), "stop")
