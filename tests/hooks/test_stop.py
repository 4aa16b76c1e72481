import json

import pytest

from tests.support import STATE, Repo, entry


class TestStop:
    def stop(self, repo, session="one", *options, home=None, **event):
        env = {"CLAUDE_PROJECT_DIR": str(home.path)} if home else {}
        return repo.hook(
            "stop", *options, stdin=json.dumps({"session_id": session, **event}), env=env
        )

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
        assert "was deferred by Test Author" in self.stop(at_m2).ok().json["systemMessage"]
        at_m2.commit()
        self.stop(at_m2).silent()

    def test_a_committed_defer_is_not_stretched_by_what_is_not_committed(self, at_m2):
        at_m2.write("proof/1", "bad")
        at_m2.cli("defer", "--reason", "later").ok()
        at_m2.configure(maxDeferDays=0)
        at_m2.commit()
        at_m2.configure(maxDeferDays=99)
        self.stop(at_m2).expect(2)
        at_m2.commit()
        self.stop(at_m2).ok("was deferred")
        more = [entry("M2", "M3"), entry("M3", "M3", "defer set: later")]
        at_m2.state |= {"declared": "M3", "history": at_m2.state["history"] + more}
        self.stop(at_m2).expect(2)

    def test_each_turn_of_the_user_starts_the_count_anew(self, at_m2):
        at_m2.write("proof/1", "bad")
        for _ in range(2):
            self.stop(at_m2, stop_hook_active=False).expect(2)
            told = self.stop(at_m2, stop_hook_active=True).ok().json["systemMessage"]
            assert "proof 1 is bad" in told

    def test_the_sessions_project_is_judged_wherever_the_agent_stands(self, at_m2, tmp_path):
        at_m2.write("proof/1", "bad")
        places = (Repo.create(at_m2.path / "vendor/clone"), Repo(tmp_path / "home"))
        for n, place in enumerate(places):
            self.stop(place, f"s{n}", home=at_m2).expect(2, f"this is about {at_m2.path}")
        self.stop(at_m2 / ".git/refs", "git", home=at_m2).expect(2, "proof 1 is bad")
        self.stop(at_m2 / "work", "named", "--project", ".", home=at_m2).expect(2)
        self.stop(at_m2, "from above", home=Repo(tmp_path)).expect(2)

    def test_an_agent_in_a_worktree_answers_for_that_one(self, at_m2, tmp_path):
        at_m2.git("worktree", "add", "--quiet", (own := Repo(tmp_path / "own")).path)
        at_m2.write("proof/1", "bad")
        assert "still blocked" in self.stop(own, home=at_m2).ok().json["systemMessage"]
        own.write("proof/2", "bad")
        self.stop(own, home=at_m2).expect(2, "proof 2 is bad")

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
