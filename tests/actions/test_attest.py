import hashlib
import json

import pytest
from google.protobuf import json_format
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.statement import Statement

from tests.support import CONFIG, STATE
from tests.team import DATA, EVIDENCE, INPUTS, SCORE, clone_for, outcome


def test_an_advance_commits_in_toto_statements_that_hold_no_data_or_local_path(attesting):
    assert attesting.git("show", "--name-only", "--format=").split() == [
        *(SCORE, f"{EVIDENCE}/phase-M2.json", STATE)
    ]
    for file in attesting.path.glob(f"{EVIDENCE}/*.json"):
        Statement.copy_from_pb(
            json_format.Parse(file.read_text(), statement_pb2.Statement())
        ).validate()
        assert "/tmp" not in file.read_text()
    statement = json.loads(attesting.read(SCORE))
    digests = {item["name"]: item["digest"] for item in statement["subject"]}
    assert digests.pop("its settings")
    assert digests == {
        "code": {"gitBlob": attesting.git("rev-parse", "HEAD:code")},
        "data/test": {"sha256": hashlib.sha256(b"ok\n").hexdigest()},
        "model": {"sha256": hashlib.sha256(b"ok\n").hexdigest()},
        "work/checks/030-check.sh": {
            "gitBlob": attesting.git("rev-parse", "HEAD:work/checks/030-check.sh")
        },
    }
    said = statement["predicate"]
    assert (said["by"], said["check"]) == ("maker <maker@example.com>", "030")
    assert said["measurements"] == [{"check": "030", "name": "accuracy", "value": 0.93}]
    assert attesting.git("check-attr", "text", "merge", "--", SCORE).count("unset") == 2


def test_it_renews_only_what_is_due_in_one_commit_and_leaves_other_work_alone(attesting):
    attesting.cli("install").ok()
    head = attesting.head
    attesting.cli("attest").ok("Nothing new to attest through M2")
    attesting.write("model", "ok, retrained")
    attesting.write("notes", "staged")
    attesting.git("add", "notes")
    attesting.write("notes", "unstaged")
    attesting.cli("status").ok("(030), the artifacts of M2 is out of date", "attest M3")
    work = attesting.work()
    answer = attesting.cli("attest", "M3", "--json").ok().json
    assert answer["written"] == [SCORE, f"{EVIDENCE}/phase-M2.json", f"{EVIDENCE}/040-check.json"]
    assert (attesting.git("rev-parse", "HEAD~1"), attesting.work()) == (head, work)
    assert "Signed-off-by: maker" in attesting.git("log", "-1")
    assert attesting.cli("attest", "M3", "--json").json["commit"] is None
    attesting.hook("commit").silent()


def test_it_goes_past_what_is_unavailable_and_exits_1_on_a_failure(attesting):
    laptop = clone_for(attesting, "reviewer")
    laptop.write("code", "ok, changed")
    laptop.commit()
    answer = laptop.cli("attest", "M3", "--json").ok().json
    assert (answer["unavailable"], answer["written"]) == (["030"], [f"{EVIDENCE}/040-check.json"])
    before = attesting.read(SCORE)
    attesting.write("model", "worse")
    attesting.write("data/shards/4")
    attesting.cli("attest").refused("M2 does not pass", "phasegate run --rev HEAD 030", DATA)
    assert attesting.read(SCORE) == before


@pytest.mark.parametrize("isolation", ["auto", "off"])
def test_it_judges_head(attesting, isolation):
    attesting.configure(attestations=True, checks=INPUTS, isolation=isolation)
    attesting.write("CARD", "bad")
    attesting.commit()
    attesting.write("CARD", "ok, but not committed")
    attesting.cli("attest", "M3").refused("M3 does not pass")


def test_a_pass_whose_inputs_moved_is_not_attested(attesting):
    attesting.check("020", "echo ok >> data/test")
    attesting.commit()
    before = attesting.read(DATA)
    attesting.cli("attest", "M1").ok("(020) passed, and is not attested")
    assert attesting.read(DATA) == before


def test_a_failed_commit_puts_every_file_back(attesting):
    attesting.write("model", "ok, retrained")
    attesting.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    attesting.cli("attest", "M3").refused("E_GIT", "are as they were")
    assert attesting.git("status", "--porcelain") == ""


def test_it_needs_the_setting_and_a_phase(attesting):
    attesting.cli("attest", "M9").refused("no phase")
    attesting.configure(checks=INPUTS)
    attesting.commit()
    attesting.cli("attest").refused("E_CONFIG_INVALID", "attestations: true")


def test_without_the_setting_an_absent_input_fails_as_it_always_did(attesting):
    attesting.git("rm", "--quiet", "work/checks/041-review.check.yml")
    attesting.flow(["010"], ["020"], ["030", "model"], ["040"])
    attesting.edit(CONFIG, "true", "false")
    attesting.commit()
    laptop = clone_for(attesting, "reviewer")
    assert (outcome(laptop, "--attested"), laptop.runs()) == ("blocked", ["010", "020"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [("{", "ends before"), ("[]", "in-toto Statement"), (" " * (2**22 + 1), "limit of 4 MiB")],
    ids=["cut", "other", "large"],
)
def test_a_malformed_one_is_a_clear_error_and_is_made_anew(attesting, content, cause):
    attesting.cli("install").ok()
    attesting.write(SCORE, content)
    attesting.try_commit().refused(f"{SCORE}:1:", "E_EVIDENCE_INVALID", cause, "phasegate attest")
    attesting.commit()
    clone_for(attesting, "reviewer").cli("verify", "--attested").refused(cause)
    attesting.cli("attest").ok(SCORE)
    attesting.cli("verify").ok("verified")
