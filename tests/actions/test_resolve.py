import pytest

from tests.support import PHASES, STATE


class TestResolve:
    @pytest.fixture
    def diverged(self, hooked):
        """main went on to M3, and topic went back to M1."""
        hooked.git("switch", "--quiet", "-c", "topic")
        hooked.cli("advance", "M1", "--reason", "regressed").ok()
        hooked.git("switch", "--quiet", "main")
        hooked.cli("advance").ok()
        return hooked

    @pytest.mark.parametrize(
        ("start", "finish"),
        [
            ("merge topic", "commit --signoff"),
            ("rebase topic", "rebase --continue"),
            ("cherry-pick topic", "cherry-pick --continue"),
            ("merge --squash topic", "commit --signoff"),
        ],
    )
    def test_a_conflict_keeps_every_entry_and_the_rollback(self, diverged, start, finish):
        diverged.run("git", *start.split()).refused("CONFLICT")
        diverged.cli("status").refused("conflict markers", "phasegate resolve")
        diverged.cli("resolve").ok("M1 is declared", f"git {finish}")
        diverged.git(*finish.split())
        assert [e["to"] for e in diverged.state["history"]][:5] == ["M0", "M1", "M2", "M1", "M3"]
        diverged.cli("verify", "--require-signoff").ok("verified at M1")

    @pytest.mark.parametrize("start", ["merge", "cherry-pick"])
    def test_taking_one_side_by_hand_is_blocked_and_can_be_mended(self, diverged, start):
        diverged.run("git", start, "topic").refused()
        diverged.git("checkout", "--theirs", STATE)
        diverged.try_commit().refused("history is kept", "phasegate resolve")
        assert diverged.cli("resolve", "--json").json["state"]["declared"] == "M1"
        diverged.try_commit().ok()

    @pytest.mark.parametrize("option", ["--strategy-option=ours", "--strategy=ours", "--no-ff"])
    def test_a_bad_merge_that_was_committed_can_be_mended(self, diverged, option):
        diverged.run("git", "merge", "--no-verify", "--no-commit", option, "topic")
        diverged.commit()
        diverged.cli("verify").refused()
        diverged.cli("resolve").ok("M1 is declared")
        diverged.try_commit().ok()
        diverged.cli("verify").ok()

    def test_a_clean_revert_becomes_a_rollback(self, hooked):
        hooked.git("revert", "--no-edit", "HEAD")
        hooked.cli("verify").refused("history is kept")
        hooked.cli("resolve").ok()
        hooked.cli("commit").ok("rollback M2 -> M1")
        hooked.cli("verify", "--require-signoff").ok("mended since")
        assert [e["action"] for e in hooked.cli("log", "--json").json] == [
            "rollback",
            *["advance"] * 3,
        ]

    def test_a_revert_in_conflict_loses_nothing(self, hooked):
        before = hooked.state
        hooked.run("git", "revert", "--no-edit", "HEAD~1").refused()
        hooked.cli("resolve").ok("changes nothing in the state", "git revert --skip")
        hooked.git("revert", "--skip")
        assert hooked.state == before

    def test_a_replayed_commit_that_leaves_the_state_alone_is_no_side(self, diverged):
        diverged.write("notes", "main")
        diverged.commit()
        diverged.git("switch", "--quiet", "topic")
        diverged.write("notes", "topic")
        diverged.commit()
        diverged.run("git", "cherry-pick", "main").refused()
        assert "state" not in diverged.cli("resolve").ok("Still in conflict: notes").text

    def test_it_never_resets_a_corrupt_file(self, at_m2):
        at_m2.write(STATE, "{ my work")
        at_m2.cli("resolve").refused("E_STATE_CORRUPT", "git restore")
        assert at_m2.read(STATE) == "{ my work"

    def test_an_unreadable_side_or_flow_is_named(self, diverged):
        diverged.write(STATE, "{")
        diverged.commit()
        diverged.run("git", "merge", "topic").refused()
        diverged.cli("resolve").refused("one side's")
        diverged.write(PHASES, "<<<<<<< HEAD\n")
        diverged.cli("resolve").refused("finish the merge by hand")

    def test_a_retired_history_stays_retired(self, at_m2):
        at_m2.git("rm", "--quiet", "-r", ".dsh-ml-phase")
        at_m2.commit()
        at_m2.standard_project().commit()
        at_m2.cli("advance").ok()
        at_m2.cli("resolve").ok("Nothing to resolve")
        at_m2.cli("verify").refused("retired")
        at_m2.cli("verify", "--allow-retire").ok()
