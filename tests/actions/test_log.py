from tests.support import AUTHOR, STATE


class TestLog:
    def test_its_json_is_newest_first(self, at_m2):
        newest, *_, oldest = at_m2.cli("log", "--json").ok().json
        assert newest == {
            "commit": at_m2.head,
            "author": AUTHOR,
            "signedOff": True,
            "action": "advance",
            "from": "M1",
            "to": "M2",
            "at": at_m2.state["history"][-1]["at"],
            "reason": "forward",
            "evidence": [{"stage": "M2", "check": "030", "status": "pass", "exitCode": 0}],
        }
        assert (oldest["from"], oldest["commit"]) == (None, at_m2.git("rev-parse", "HEAD~2"))
        assert [item["to"] for item in at_m2.cli("log", "HEAD~2..HEAD~1", "--json").json] == ["M1"]

    def test_a_squash_and_a_pending_entry_show(self, at_m2):
        at_m2.git("reset", "--quiet", "--soft", "HEAD~3")
        squash = at_m2.commit()
        at_m2.cli("defer", "--reason", "not yet", "--no-commit").ok()
        shown = at_m2.cli("log").ok(
            "(no commit) defer at M2", "Reason: not yet", "not signed off", "pass  010"
        )
        assert shown.out.count(squash[:7]) == 3

    def test_without_entries_or_with_a_corrupt_state(self, ready):
        ready.cli("log").ok("No transitions")
        ready.write(STATE, "{")
        ready.cli("log").refused("E_STATE_CORRUPT")
