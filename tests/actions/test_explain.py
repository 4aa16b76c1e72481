import shutil

import pytest

from phasegate_hooks.git.repository import Repository
from phasegate_hooks.running.ledger import Ledger
from tests.support import STATE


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

    def test_an_unreadable_ledger_is_said_to_be_so_and_changes_no_verdict(self, at_m2):
        (store,) = at_m2.path.glob(".git/phasegate/store-*")
        store.unlink()
        store.mkdir()
        at_m2.gate().silent()
        at_m2.write("proof/1", "bad")
        assert "No earlier failure" not in at_m2.cli("explain").ok("ledger could not be read").out
        assert history(at_m2)["ledger"] == "unreadable"

    def test_the_ledger_is_bounded_and_keeps_the_turning_points(self, repo, monkeypatch):
        monkeypatch.setattr("phasegate_hooks.running.ledger.KEPT_ATTEMPTS", 5)
        repo.single_check("test -f proof")
        repo.cli("run", "010").refused()
        proof = repo.write("proof")
        for _ in range(7):
            repo.cli("run", "010").ok()
        with Repository.discover(repo.path) as opened:
            assert len(Ledger(opened, "").read("010")) == 5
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
