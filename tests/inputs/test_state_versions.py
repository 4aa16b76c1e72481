"""Whichever version of state.json was read before, the next gives what it gives by itself."""

import json
import random
import shutil

import pytest

from phasegate_hooks.contract.layout import STATE
from phasegate_hooks.contract.state import State
from phasegate_hooks.inputs import documents
from phasegate_hooks.inputs.state_versions import Abridged, StateVersion
from phasegate_hooks.parsing.reading import Reader
from phasegate_hooks.store import Store
from tests.support import STATE as STATE_FILE
from tests.support import entry, started

AWKWARD = ("forward", 'é \\"history": [{', "}, {", '"history": [', "日本語")
LAYOUTS = {
    "ours": lambda value: json.dumps(value, indent=2, ensure_ascii=False).encode(),
    "compact": lambda value: json.dumps(value, separators=(",", ":")).encode(),
    "sorted": lambda value: json.dumps(value, indent=4, sort_keys=True).encode(),
    "windows": lambda value: json.dumps(value, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
    "wide": lambda value: json.dumps(value, ensure_ascii=False).encode("utf-16"),
}
DAMAGE = (
    b"",
    b",",
    b"]",
    b"}",
    b"{",
    b'"',
    b"\xff",
    b"x",
    b" ",
    b'],"history":[',
    b"\n<<<<<<< a\n",
)


def numbered(n):
    return {"to": f"M{n}", "at": str(n), "evidenceSnapshot": [], "reason": AWKWARD[n % 5]}


def state(numbers):
    defer = {"reason": AWKWARD[3], "by": "me", "at": "now"} if len(numbers) % 2 else None
    history = [numbered(n) for n in numbers]
    return {"version": 1, "declared": f"M{sum(numbers)}", "history": history, "defer": defer}


def by_itself(data):
    value, problems = Reader(STATE, "state.json", data).read()
    return (None, tuple(problems)) if problems else (State.from_json(value), ())


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_last_state", None)
    started.callback((store := Store(tmp_path)).close)
    return lambda data: documents.parse_document(store, documents.STATE, "state.json", data)[:2]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_histories_that_grow_part_merge_and_lose_entries(read, layout):
    draw, seen = random.Random(0), [[]]
    for n in range(120):
        one, other = draw.choice(seen[-5:]), draw.choice(seen)
        cut = draw.randint(0, len(one))
        grown, merged, edited = [*one, n], sorted({*one, *other}), [*one[:cut], n, *one[cut + 1 :]]
        seen.append(draw.choice([grown, grown, merged, edited, one[:cut], one[1:], other]))
        data = layout(state(seen[-1]))
        assert read(data) == by_itself(data)


@pytest.mark.parametrize("layout", ["compact", "sorted"])
def test_damage_at_any_byte_gives_the_same_value_or_problems(read, layout):
    draw, whole = random.Random(0), LAYOUTS[layout](state([0, 1, 2]))
    for at in range(len(whole)):
        for rest in (whole[at + 1 :], whole[at:]):
            read(whole)
            data = whole[:at] + draw.choice(DAMAGE) + rest
            assert read(data) == by_itself(data)


def test_a_comma_after_the_shared_entries_is_refused(read):
    whole = LAYOUTS["compact"](state([0, 1, 2]))
    read(whole)
    _, (problem,) = read(whole[: whole.index(b'{"to":"M2"')] + b"]}")
    assert "no comma after the last item" in problem.reason


def test_the_size_limit_is_on_the_whole_file(read, monkeypatch):
    short, long = (LAYOUTS["ours"](state(range(length))) for length in (20, 21))
    monkeypatch.setattr(documents, "STATE", STATE._replace(max_bytes=len(long) - 1))
    assert read(short) == by_itself(short)
    _, (problem,) = read(long)
    assert "larger than the limit" in problem.reason


def test_shared_entries_are_parsed_once(read):
    first, _ = read(LAYOUTS["ours"](state(range(10))))
    for length in (11, 12, 9):
        later, _ = read(LAYOUTS["ours"](state(range(length))))
        assert all(later.history[n] is first.history[n] for n in range(8))


TAMPERING = {
    "nothing": lambda history: history,
    "an edited entry": lambda history: [history[0], history[1] | {"at": "then"}, *history[2:]],
    "a lost entry": lambda history: [*history[:2], *history[3:]],
    "an invalid entry": lambda history: [*history[:2], history[2] | {"to": 1}, *history[3:]],
}


@pytest.mark.parametrize("name", TAMPERING)
def test_log_and_verify_say_what_they_do_without_reuse(repo, monkeypatch, name):
    def step(history, label, *parents):
        history = [*history, entry("M0", "M0", "merge: x", at=label)]
        repo.state = {"version": 1, "declared": "M0", "history": history}
        repo.git("add", "--all")
        links = (f"-p{parent}" for parent in parents)
        return history, repo.git("commit-tree", "-m", label, *links, repo.git("write-tree"))

    def answers():
        shutil.rmtree(repo.path / ".git/phasegate", ignore_errors=True)
        return repo.cli("verify", "--no-evidence"), repo.cli("log", "--json")

    repo.standard_project()
    history, fork = step([], "first")
    for n in range(3):
        history, fork = step(history, f"shared {n}", fork)
    ours, left = step(history, "ours", fork)
    theirs, right = step(TAMPERING[name](history), "theirs", fork)
    merged, merge = step([*theirs, ours[-1]], "merge", left, right)
    repo.git("reset", "--hard", step(merged, "last", merge)[1])
    verified, logged = answers()
    verified.ok() if name == "nothing" else verified.refused(STATE_FILE)
    monkeypatch.setattr(StateVersion, "abridge", lambda _, other: Abridged(other))
    assert answers() == (verified, logged)
