import json
from contextlib import chdir

import jsonschema
import pytest

from phasegate_hooks.mcp.brevity import MOST_CHARACTERS, brief
from phasegate_hooks.mcp.cancellation import Cancellation
from phasegate_hooks.mcp.tools import TOOLS, perform
from tests.support import entry, state
from tests.team import act_as


def call(repo, name, **arguments):
    tool = TOOLS[f"ml_phase_{name}"]
    with chdir(repo.path):
        text = json.dumps(brief(perform(tool, arguments, "agent", Cancellation())))
    jsonschema.validate(answer := json.loads(text), tool.gives)
    assert len(text) <= MOST_CHARACTERS
    return answer


def test_a_nested_project_can_be_picked_within_the_servers_own(repo):
    def code(place, **arguments):
        return call(place, "status", **arguments).get("error", {}).get("code")

    a, _, inner = ((repo / name).standard_project(1) for name in ("a", "b", "a/inner"))
    assert call(repo, "advance", to="M0", project="b")["ok"]
    assert call(repo, "defer", reason="why", project="b")["ok"]
    assert repo.git("diff", "--cached", "--name-only") == "b/.dsh-ml-phase/state.json"
    assert code(repo) == code(repo, project="typo") == "E_NO_PROJECT_ROOT"
    assert code(a, project="a/inner", projectRoot=str(a.path)) is None
    for arguments in (
        {"project": "b"},
        {"project": "a/../.."},
        {"project": "a\0"},
        {"project": "a/inner", "projectRoot": str(inner.path)},
    ):
        assert code(a, **arguments) == "E_PROJECT_ROOT_FORBIDDEN"


@pytest.mark.parametrize("count", [1, 12])
def test_loud_failures_keep_their_last_words(repo, count):
    repo.flow(prefixes := [f"{n:03}" for n in range(count)])
    for prefix in prefixes:
        repo.check(prefix, "seq 30000; seq 30000 >&2; echo the cause >&2; exit 1")
    answer = call(repo, "advance", to="M0")
    assert [result["stderr"][-10:] for result in answer["raw"]] == ["the cause\n"] * count
    assert "cut to size" in answer["truncated"]


def test_a_long_history_is_cut_to_its_last_entries(ready):
    assert "truncated" not in call(ready, "advance", to="M0")
    ready.state = state("M0", *(entry("M0", "M0", f"defer clear: {n}") for n in range(300)))
    assert call(ready, "advance", to="M1")["state"]["history"][-1]["to"] == "M1"
    assert len(ready.state["history"]) == 301


def test_an_agent_sees_figures_and_open_problems_and_cannot_judge_them(attesting):
    attesting.cli("attest", "M3").ok()
    act_as(attesting, "reviewer").cli("reject", "--problem", "too slow").ok()
    problems = [{"by": "reviewer <reviewer@example.com>", "problem": "too slow"}]
    answer = call(attesting, "status")
    assert (answer["openProblems"], answer["measurements"][0]["value"]) == (problems, 0.93)
    attesting.cli("explain").ok("accuracy  0.9300", "open problem, from reviewer")

    head = attesting.head
    assert not call(attesting, "advance", to="M3")["ok"]
    assert (attesting.head, attesting.git("status", "--porcelain")) == (head, "")
    assert {*TOOLS} == {f"ml_phase_{it}" for it in ("status", "phases", "advance", "defer")}
    takes = {name for tool in TOOLS.values() for name in tool.takes["properties"]}
    assert takes == {"to", "reason", "scope", "clear", "project", "projectRoot"}

    # Work on the problem breaks a phase that comes before the review.
    attesting.write("code", "bad")
    assert call(attesting, "status")["openProblems"] == problems
    assert attesting.cli("explain", "--json").json["openProblems"] == problems
    for command in ("explain", "status"):
        attesting.cli(command).ok("no phase is evidenced", "too slow")


def test_many_slices_crowd_out_neither_a_metric_nor_a_cause(repo):
    slices = [{"name": "f1", "value": 0.5, "slice": f"site={n}"} for n in range(500)]
    repo.write("figures", json.dumps([*slices, whole := {"name": "f1", "value": 0.9}]))
    repo.flow(["010"])
    repo.check("010", 'cp figures "$PHASEGATE_MEASUREMENTS"; seq 500; exit 1')
    answer = call(repo, "advance", to="M0")
    assert answer["evaluation"]["measurements"][0] == whole | {"check": "010"}
    assert len(answer["raw"][0]["stdout"].split()) == 500
    assert call(repo, "status")["measurements"][0]["value"] == 0.9
