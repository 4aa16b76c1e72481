"""`status` and its displays, and `phases`."""

import hashlib
import json

import pytest

from tests.support import ML, PHASES, STATE, entry, state


def test_status_shows_it_all_and_writes_nothing(at_m2):
    at_m2.cli("defer", "--reason", "relabelling").ok()
    at_m2.write("proof/1", "bad")
    before = at_m2.work(), at_m2.read(STATE)
    at_m2.cli("status").ok(
        "M0 ✓  M1 ✗  [M2]·  M3",
        "relabelling",
        "proof 1 is bad",
        "Pitfall: pitfall 1",
        "M3 Phase 3",
        "Next:  mend what is reported above for check (020)",
    )
    assert (at_m2.work(), at_m2.read(STATE)) == before


def test_it_names_the_one_command_to_run_next(ready):
    ready.write("proof/2", "bad")
    ready.commit()
    ready.cli("status").ok("Not started", "M0 ✓  M1 ✓  M2 →  M3", "phasegate advance M1 --through")
    ready.write("proof/2")
    ready.state = state("M2")
    ready.commit()
    ready.cli("status").ok("which reaches M3", "committed:  phasegate advance M3\n")
    ready.cli("advance").ok()
    assert "Next" not in ready.cli("status").ok().out
    ready.cli("defer", "--reason", "why").ok()
    ready.cli("status").ok("phasegate defer --clear")


def test_a_starting_point_is_not_drawn_as_a_gap(ready):
    ready.write("proof/0", "bad")
    ready.state = state("M0")
    ready.cli("status").ok("starting point", "[M0]→  M1")


def test_phases(at_m2):
    at_m2.write("proof/3", "bad")
    at_m2.cli("phases").ok("M2 Phase 2  (done, declared)", "Exit: work/checks/040-check.sh")
    answer = at_m2.cli("phases", "--json").json
    assert answer["phases"] == json.loads(at_m2.read(PHASES))["phases"]
    assert (answer["next"], answer["evaluation"]["next"]) == (answer["phases"][3], "M3")


def test_the_snapshot(ready):
    ready.cli("status", "--snapshot").refused("E_SNAPSHOT_INVALID")
    defer = {"reason": "why", "by": "me", "at": "t"}
    ready.state = state("M1", *[entry("M0", "M1", defer=defer)] * 60)
    ready.write("proof/1", "bad")
    snapshot = ready.cli("status", "--snapshot").ok().json
    assert snapshot | {"updatedAt": ""} == {
        "version": 4,
        "phaseId": "M1",
        "index": 1,
        "phases": [{"id": f"M{n}", "name": f"Phase {n}"} for n in range(4)],
        "evidenced": "M0",
        "gap": 1,
        "next": "M1",
        "deferred": False,
        "deferReason": None,
        "stale": False,
        "staleAt": None,
        "updatedAt": "",
        "history": [
            {
                "from": "M0",
                "to": "M1",
                "at": "2026-01-01T00:00:00.000Z",
                "reason": "forward",
                "deferReason": "why",
                "evidence": [],
            }
        ]
        * 50,
        "nextExit": {"checks": ["020"], "artifacts": [], "commonPitfalls": ["pitfall 1"]},
    }
    ready.configure(activationMode="off")
    assert ready.cli("status", "--snapshot").ok().json is None


class TestWithARunRecord:
    @pytest.fixture
    def recorded(self, repo):
        repo.flow(["010"], ["020"])
        repo.builtin("010", "provenance")
        repo.builtin("020", "fresh")
        repo.write(".gitignore", "/rows\n/model\n")
        repo.write("rows")
        repo.write("train.sh", "cp rows model")
        digest = hashlib.sha256(b"ok\n").hexdigest()
        source = {"path": "rows", "from": "us", "licence": "ours", "sha256": digest}
        repo.describe(model="model", data={"train": "rows"}, sources=[source])
        repo.configure(attestations=True)
        files = ("--in", "train.sh", "--in", "rows", "--out", "model")
        repo.cli("record", "train", *files, "--", "sh", "train.sh").ok()
        repo.commit()
        repo.cli("advance", "M1", "--through").ok()
        return repo

    def last_line(self, repo):
        return repo.cli("status").ok().out.splitlines()[-1]

    @pytest.mark.parametrize("path", ["train.sh", "rows", "model"])
    def test_record_is_next_once_one_of_its_files_has_changed(self, recorded, path):
        recorded.write(path, "cat rows > model")
        assert self.last_line(recorded).endswith("Next:  phasegate record train")

    def test_and_attest_after_that(self, recorded):
        recorded.write("train.sh", "cat rows > model")
        recorded.commit()
        laptop = recorded.clone("laptop")
        advice = "run `phasegate record train`, commit, and then run `phasegate attest M1`"
        laptop.cli("verify", "--attested").refused("fresh", advice)
        assert "With the data fetched" in self.last_line(laptop)
        recorded.cli("record", "train").ok()
        assert self.last_line(recorded).endswith("committed:  phasegate attest M1")

    def test_a_new_pin_is_not_called_a_bar(self, recorded):
        recorded.write("rows", "more")
        recorded.edit(ML, *(hashlib.sha256(rows).hexdigest() for rows in (b"ok\n", b"more")))
        assert "bars" not in recorded.cli("validate").ok("the data is pinned anew: rows").text
        recorded.commit()
        recorded.cli("verify", "--no-evidence", "HEAD~..").ok("(rows is pinned anew)")
