"""Three clones with skewed clocks work at once: widely on the rules, briefly on real git."""

import os
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from phasegate_hooks.contract.state import Defer, Entry, State, format_time
from phasegate_hooks.rules.entries import Action, action_of, new_entries
from phasegate_hooks.rules.merging import merged
from tests.rules.support import FLOW, after, faults, with_entry
from tests.support import PHASES, STATE, Repo

SCALE = int(os.environ.get("TEAMWORK_SCALE", "1"))
clones = st.integers(0, 2)

TAMPERING = {
    "drop an entry": lambda s: s._replace(history=s.history[1:]),
    "reword an entry": lambda s: with_entry(s, 0, reason="reworded"),
    "forge output": lambda s: with_entry(
        s, 0, evidence=(s.history[0].evidence[0]._replace(stdout="!"),)
    ),
    "edit declared": lambda s: s._replace(declared="A" if s.declared == "D" else "D"),
    "slip in a defer": lambda s: s._replace(defer=Defer("x", "y", "z")),
    "start again": lambda s: State(s.declared),
    "move without a step": lambda s: State(
        to := "A" if s.declared == "D" else "D", (*s.history, Entry(to, to, "t"))
    ),
}


class Team(RuleBasedStateMachine):
    """What happens is the same for both kinds of clone. Subclasses say how."""

    @initialize(skews=st.tuples(*[st.integers(-120, 120)] * 3))
    def start(self, skews):
        self.skews, self.minutes = skews, count()
        self.begin()

    def now(self, clone):
        minutes = next(self.minutes) + self.skews[clone] + clone / 10
        return format_time(datetime(2027, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes))

    @rule(
        clone=clones, act=st.sampled_from(["next", "next", "back", "+", "-"]), far=st.integers(1, 3)
    )
    def work(self, clone, act, far):
        position = FLOW.position(self.state(clone).declared)
        to = {"next": min(position + 1, 3), "back": max(position - far, 0)}.get(act)
        if to != position:
            self.step(clone, act if to is None else FLOW.ids[to])

    @rule(
        clone=clones, offset=st.integers(1, 2), how=st.sampled_from(["merge", "rebase", "squash"])
    )
    def join(self, clone, offset, how):
        other = (clone + offset) % 3
        sides = self.state(clone), self.state(other)
        getattr(self, how)(clone, other)
        joined = self.state(clone)
        for side, opposite in (sides, sides[::-1]):
            assert not new_entries(side.history, joined.history), "an entry was lost"
            news = new_entries(side.history, opposite.history)
            # A rebase replays a side step by step, so its rollback is weighed where it was made.
            if how != "rebase" and Action.ROLLBACK in [action_of(e, FLOW) for e in news]:
                assert FLOW.position(joined.declared) <= FLOW.position(side.declared), (
                    "a rollback was lost"
                )
        assert max(Counter(joined.history).values()) == 1
        self.verify(clone)


class OnTheRules(Team):
    """A clone is a list of states, oldest first."""

    def begin(self):
        start = after(None, "A", "2026-01-01T00:00:00.000Z")
        self.lines = [[start], [start], [start]]

    def state(self, clone):
        return self.lines[clone][-1]

    def step(self, clone, step):
        self.lines[clone].append(after(self.state(clone), step, self.now(clone)))

    def squash(self, clone, other):
        self.lines[clone].append(
            merged(FLOW, self.state(clone), self.state(other), self.now(clone))
        )

    def merge(self, clone, other):
        self.squash(clone, other)
        assert faults(self.state(other), self.state(clone)) == []

    def rebase(self, clone, other):
        line = list(self.lines[other])
        for state in self.lines[clone]:
            if state not in self.lines[other]:
                line.append(merged(FLOW, line[-1], state, self.now(clone)))
        self.lines[clone] = line

    def verify(self, clone):
        line = self.lines[clone]
        assert not any(map(faults, line, line[1:]))

    @rule(clone=clones, kind=st.sampled_from(sorted(TAMPERING)))
    def tamper(self, clone, kind):
        assert faults(self.state(clone), TAMPERING[kind](self.state(clone)))


class OnRealGit(Team):
    def begin(self):
        self.folder = tempfile.TemporaryDirectory()
        first = Repo.create(Path(self.folder.name) / "0").standard_project()
        for n, id in enumerate(FLOW.ids):
            first.edit(PHASES, f'"M{n}"', f'"{id}"')
        first.commit()
        first.cli("advance").ok()
        self.repos = [first, first.clone("1"), first.clone("2")]

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()

    def cli(self, clone, *args):
        clocks = {name: lambda: self.now(clone) for name in ("advance", "defer", "resolve")}
        with mock.patch(f"phasegate_hooks.actions.{args[0]}.now", clocks[args[0]]):
            self.repos[clone].cli(*args).ok()

    def state(self, clone):
        return State.from_json(self.repos[clone].state)

    def step(self, clone, step):
        args = {"+": ["defer"], "-": ["defer", "--clear"]}.get(step, ["advance", step])
        self.cli(clone, *args, "--reason", "because")

    def integrate(self, clone, other, *command):
        repo = self.repos[clone]
        repo.git("fetch", "--quiet", self.repos[other].path, "main")
        return repo, repo.run("git", *command, "FETCH_HEAD").code

    def merge(self, clone, other, *options):
        repo, has_conflict = self.integrate(clone, other, "merge", "--no-commit", *options)
        if has_conflict or repo.hook("validate").code:
            self.cli(clone, "resolve")
        repo.hook("commit").ok()
        repo.commit("join")

    def squash(self, clone, other):
        self.merge(clone, other, "--squash")

    def rebase(self, clone, other):
        repo, has_conflict = self.integrate(clone, other, "rebase")
        while has_conflict:
            self.cli(clone, "resolve")
            has_conflict = repo.run("git", "rebase", "--continue").code

    def verify(self, clone):
        self.repos[clone].cli("verify", "--no-evidence").ok()


def test_on_the_rules():
    run_state_machine_as_test(
        OnTheRules, settings=settings(max_examples=200 * SCALE, stateful_step_count=30)
    )


@pytest.mark.long
def test_on_real_git():
    run_state_machine_as_test(
        OnRealGit, settings=settings(max_examples=3 * SCALE, stateful_step_count=16)
    )


@pytest.mark.parametrize("kind", TAMPERING)
def test_verify_refuses_each_kind_of_tampering_even_when_it_is_buried(at_m2, kind):
    for n, id in enumerate(FLOW.ids):
        at_m2.edit(PHASES, f'"M{n}"', f'"{id}"')
    at_m2.write(STATE, after(None, "ABC").to_bytes())
    base = at_m2.commit()
    at_m2.write(STATE, TAMPERING[kind](State.from_json(at_m2.state)).to_bytes())
    culprit = at_m2.commit()
    at_m2.write("later")
    at_m2.commit()
    at_m2.cli("verify", "--no-evidence", f"{base}..").refused("E_INVALID_TRANSITION", culprit[:7])
