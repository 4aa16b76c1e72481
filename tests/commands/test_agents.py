"""`explain`, the Stop hook and the MCP server."""

import asyncio
import json
import os
import shutil

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from phasegate_hooks.evidence.ledger import Ledger
from phasegate_hooks.git.repository import Repository
from tests.support import AUTHOR, STATE, Repo


def history(repo, *options):
    (blocker,) = repo.cli("explain", "--json", *options).ok().json["blockers"]
    return blocker["history"]


class TestExplain:
    def test_the_packet(self, at_m2):
        assert at_m2.cli("explain", "--json").ok().json["ok"]
        at_m2.cli("explain").ok("No check or artifact is blocking")
        at_m2.write("proof/1", "bad")
        at_m2.cli("explain").ok(
            "proof 1 is bad",
            "Pitfall: pitfall 1",
            "phasegate run 020",
            "It passed before this change",
            "Changed since it passed: proof/1",
            "No earlier failure",
        )
        at_m2.commit()
        assert history(at_m2)["alreadyFailing"] is True
        assert history(at_m2, "--rev", "HEAD")["alreadyFailing"] is False

    def test_it_tells_what_ended_an_earlier_failure_even_through_the_cache(self, repo):
        repo.write(".gitignore", "data")
        repo.write("data", settled=True)
        repo.write("code")
        repo.single_check(
            "grep ok code && grep ok data || { echo wrong; exit 1; }",
            checks={"010": {"inputs": ["code", "data"]}},
        )
        for content in ("ok\n", "bad", "ok\n"):
            repo.write("code", content)
            repo.gate()
        assert repo.runs() == ["010", "010"]
        repo.write("data", "bad")
        past = history(repo)
        assert [(f["message"], f["endedBy"]) for f in past["earlierFailures"]] == [
            ("wrong", ["code"])
        ]
        assert (past["changedSinceLastPass"], past["flaky"]) == (["data"], False)
        repo.cli("explain").ok("ended by a change to: code")

    def test_a_file_that_was_committed_since_is_no_change(self, at_m2):
        at_m2.write("notes")
        at_m2.cli("status").ok()
        at_m2.commit()
        at_m2.write("proof/1", "bad")
        assert history(at_m2)["changedSinceLastPass"] == ["proof/1"]

    def test_a_flaky_check_is_flagged(self, repo):
        repo.single_check('test -z "$LUCK"', checks={"010": {"inputs": ["work"]}}).gate().silent()
        repo.cli("explain", "--no-cache", env={"LUCK": "bad"}).ok("Flaky")

    @pytest.mark.parametrize("damage", ["{", "0123 []"])
    def test_an_unreadable_ledger_is_said_to_be_so_and_changes_no_verdict(self, at_m2, damage):
        for page in at_m2.path.glob(".git/phasegate/ledger/*/0?0"):
            page.write_text(damage)
        at_m2.gate().silent()
        at_m2.write("proof/1", "bad")
        assert "No earlier failure" not in at_m2.cli("explain").ok("ledger could not be read").out
        assert history(at_m2)["ledger"] == "unreadable"

    def test_the_ledger_is_bounded_and_keeps_the_turning_points(self, repo, monkeypatch):
        monkeypatch.setattr("phasegate_hooks.evidence.ledger.PAGE_BYTES", 100)
        monkeypatch.setattr("phasegate_hooks.evidence.ledger.KEPT_RECORDS", 5)
        repo.single_check("test -f proof")
        repo.cli("run", "010").refused()
        proof = repo.write("proof")
        for _ in range(7):
            repo.cli("run", "010").ok()
        with Repository.discover(repo.path) as opened:
            assert len(Ledger(opened, "").read("010").records) == 5
        proof.unlink()
        assert [failure["endedBy"] for failure in history(repo)["earlierFailures"]] == [["proof"]]

    def test_problems_and_artifacts_are_in_the_packet(self, repo):
        repo.single_check("true", "model").cli("explain").ok(
            "model does not exist", "phasegate status"
        )
        repo.write(STATE, "{")
        repo.cli("explain").ok("E_STATE_CORRUPT")

    @pytest.mark.parametrize("has_ledger", [True, False])
    def test_bisect_finds_the_commit_and_leaves_head_alone(self, at_m2, has_ledger):
        at_m2.cli("status").ok()
        commits = []
        for n in range(7):
            at_m2.write("proof/1", f"ok {n}" if n < 4 else f"bad {n}")
            commits.append(at_m2.commit(f"step {n}"))
        if not has_ledger:
            shutil.rmtree(at_m2.path / ".git/phasegate")
        reflog = at_m2.git("reflog")
        at_m2.cli("explain", "--bisect").ok(
            f"first fails on {commits[4][:7]} step 4", "ignored data is today's"
        )
        assert (at_m2.git("reflog"), at_m2.git("status", "--porcelain")) == (reflog, "")

    def test_bisect_names_no_commit_where_none_is_to_blame(self, repo):
        repo.write(".gitignore", "data")
        repo.write("data")
        repo.single_check("grep -q ok data && test ! -f mistake").write("mistake")
        repo.cli("explain", "--bisect").ok("not committed yet")
        repo.commit()
        repo.write("data", "bad")
        found = history(repo, "--bisect")["bisect"]
        assert (found["commit"], "now fails too" in found["message"]) == (None, True)

    def test_bisect_of_a_check_that_never_passed(self, at_m2):
        at_m2.write("proof/3", "bad")
        at_m2.commit()
        at_m2.cli("explain", "--bisect").ok("the claim holds", "no commit is known")


class TestStop:
    def stop(self, repo, session="one", **event):
        return repo.hook("stop", stdin=json.dumps({"session_id": session, **event}))

    def test_it_lets_finished_work_go_and_is_silent_elsewhere(self, at_m2, tmp_path):
        for place in (at_m2, Repo(tmp_path / "home"), Repo.create(tmp_path / "plain")):
            self.stop(place).silent()

    def test_it_sends_back_with_the_packet_three_times_a_session(self, at_m2, tmp_path):
        for n in range(3):
            at_m2.write("proof/1", f"bad {n}")
            assert "phasegate run 020" in self.stop(at_m2).expect(2, "proof 1 is bad").err
        at_m2.write("proof/1", "bad again")
        assert "still blocked" in self.stop(at_m2).ok("sent back 3 times").json["systemMessage"]
        self.stop(Repo(tmp_path), "../two", cwd=str(at_m2.path)).expect(2)

    def test_it_gives_up_when_nothing_changes(self, at_m2):
        at_m2.check("020", "date +%N; exit 1")
        self.stop(at_m2).expect(2)
        self.stop(at_m2).ok("still blocked", "nothing changed")

    def test_only_what_is_committed_excuses(self, at_m2):
        at_m2.write("proof/1", "bad")
        at_m2.configure(mode="observe", activationMode="off")
        at_m2.cli("defer", "--reason", "by an agent", "--no-commit").ok()
        self.stop(at_m2).expect(2)
        at_m2.cli("commit").ok()
        self.stop(at_m2).ok("was deferred")
        at_m2.commit()
        self.stop(at_m2).silent()

    @pytest.mark.parametrize("target", [STATE, ".dsh-ml-phase"])
    def test_deleting_the_claim_is_no_way_out(self, at_m2, target):
        at_m2.git("rm", "--quiet", "-r", target)
        self.stop(at_m2).expect(2, "E_INVALID_TRANSITION")

    @pytest.mark.parametrize(
        ("arguments", "stdin"),
        [
            (["stop"], ""),
            (["stop"], "[]"),
            (["stop"], '{"session_id": 1}'),
            (["stop", "--typo"], ""),
            (["sotp"], ""),
        ],
    )
    def test_a_usage_error_does_not_look_like_a_block(self, at_m2, arguments, stdin):
        at_m2.hook(*arguments, stdin=stdin).expect(1)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_mcp_server_with_the_sdks_client(at_m2, mode):
    async def converse(client):
        async def call(name, **arguments):
            result = await client.call_tool(f"ml_phase_{name}", arguments)
            return result.structured_content or result.content[0].text

        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == [
            f"ml_phase_{n}" for n in ("status", "phases", "advance", "defer")
        ]
        assert all(
            tool.output_schema and not tool.input_schema["additionalProperties"] for tool in tools
        )
        assert (await call("status", projectRoot=str(at_m2.path)))["evidenced"] == "M3"
        assert (await call("phases"))["next"] is None
        assert (await call("status", projectRoot="../.."))["error"][
            "code"
        ] == "E_PROJECT_ROOT_FORBIDDEN"
        assert "'passed' was unexpected" in await call("advance", to="M3", passed=True)
        assert "'by' was unexpected" in await call("defer", reason="why", by="a person")
        assert "there is no tool" in await call("other")
        assert (await call("defer", reason=" "))["error"]["code"] == "E_DEFERRED"
        at_m2.write("proof/3", "bad")
        assert (await call("advance", to="M3"))["blockers"][0]["check"] == "040"
        at_m2.write("proof/3")
        assert (await call("advance", to="M3"))["state"]["declared"] == "M3"
        assert (await call("defer", reason="why", scope="M4"))["state"]["defer"][
            "by"
        ] == "test-agent"
        at_m2.configure(activationMode="off")
        assert "activationMode is off" in (await call("status"))["error"]["message"]

    async def connect():
        server = StdioServerParameters(
            command="phasegate", args=["mcp"], cwd=at_m2.path / "work", env=dict(os.environ)
        )
        async with Client(
            server, client_info=Implementation(name="test-agent", version="1"), mode=mode
        ) as client:
            await converse(client)

    head = at_m2.head
    asyncio.run(connect())
    assert (at_m2.head, at_m2.git("diff", "--cached", "--name-only")) == (head, STATE)
    at_m2.cli("commit").ok()
    assert f"Signed-off-by: {AUTHOR}" in at_m2.git("log", "-1")
