import json

import pytest

from tests.support import STATE, Repo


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
