"""No text of a user's can alter a trailer or steer a terminal."""

import os
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from phasegate_hooks.contract.flow import Flow, Phase
from phasegate_hooks.contract.state import Entry
from phasegate_hooks.project.messages import commit_message
from tests.support import AUTHOR

TRICKS = [
    *("\n", "\n\n", "\r", "\u2028", "\x85", "\x1b[2J", "\x1b]0;x\x07", "\x9b", "\u202e", "#", " "),
    *("--- ", "Signed-off-by: Other <other@example.com>", "Phase-To: M8", "[red]", "\udc80"),
    "# ------------------------ >8 ------------------------",
]
hostile = st.lists(st.sampled_from(TRICKS) | st.text(max_size=3), max_size=6).map("".join)
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u202e]")


@settings(max_examples=60)
@given(reason=hostile, name=hostile)
def test_git_reads_exactly_our_trailers(repo, reason, name):
    flow = Flow((Phase("M0", "first"), Phase("M1", name)))
    message = commit_message("chore", flow, [Entry("M0", "M1", "t", reason=reason)], None, "")
    parsed = repo.git("interpret-trailers", "--parse", stdin=message)
    assert parsed == "Phase-Action: advance\nPhase-From: M0\nPhase-To: M1"
    assert len(re.findall(r"(?m)^(Phase-|Signed-off-by|#|---)", message)) == 3
    assert not CONTROL.search(message)


@settings(max_examples=8)
@given(hostile.filter(lambda text: text.strip() and "\0" not in text))
@example("".join(TRICKS))
def test_a_reason_stays_text_from_the_command_line_to_every_view(at_m2, reason):
    shown = [at_m2.cli("defer", "--reason", reason).ok(), at_m2.hook("commit").ok()]
    shown += [
        at_m2.cli(*command).ok() for command in (["status"], ["log"], ["log", "--json"], ["report"])
    ]
    assert not any(CONTROL.search(result.text) for result in shown)
    assert at_m2.state["defer"]["reason"] == reason.strip()
    trailers = at_m2.git("log", "-1", "--format=%(trailers)").split(os.linesep)
    assert trailers == [
        "Phase-Action: defer",
        "Phase-From: M2",
        "Phase-To: M2",
        f"Signed-off-by: {AUTHOR}",
    ]
