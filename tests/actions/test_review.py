import json
import os
import shutil

import pytest

from tests.support import CONFIG, PHASES, posix_only
from tests.team import (
    INPUTS,
    REVIEWS,
    SIGNERS,
    act_as,
    change_json,
    clone_for,
    give_data,
    listing,
    pull,
)


@pytest.fixture
def reviewer(attesting):
    attesting.cli("attest", "M3").ok()
    return clone_for(attesting, "reviewer")


def reviews(repo):
    return [f"{REVIEWS}/{file.name}" for file in repo.path.glob(f"{REVIEWS}/*.json")]


def test_a_second_person_approves_without_the_data_and_sees_what_is_judged(attesting, reviewer):
    attesting.cli("advance").refused("0 of the 1 approvals", "other than maker", "approve M3")
    attesting.cli("approve").refused("attested this evidence")
    reviewer.cli("approve", "--reason", "fine\nSigned-off-by: x").ok(
        "work/checks/030-check.sh  maker", "accuracy  0.9300", "data/shards", "approve M3"
    )
    assert reviewer.git("log", "-1", "--format=%(trailers)").splitlines() == [
        *("Evidence-Action: approve", "Signed-off-by: reviewer <reviewer@example.com>")
    ]
    reviewer.cli("approve").ok("already")
    reviewer.cli("advance").ok()
    assert "approved by reviewer" in reviewer.state["history"][-1]["evidenceSnapshot"][1]["stdout"]


def test_an_approver_sees_the_latest_reasons_on_record(reviewer):
    note = {"source": "check 030 best.accuracy: 0.99", "at": "2026-01-01T00:00:00Z"}
    note["replacedBy"] = "check 030 best.accuracy: 0.93"
    notes = [note | {"reason": f"smaller, try {n}."} for n in range(11)]
    change_json(reviewer, PHASES, lambda flow: flow.update(supersedes=notes))
    reviewer.commit()
    shown = reviewer.cli("approve").ok("0.99 -> check 030", "1 earlier", "try 1.", "try 10.")
    assert "try 0." not in shown.out


def test_both_refuse_until_all_is_attested(attesting):
    laptop = clone_for(attesting, "reviewer")
    for command in (["approve"], ["reject", "--problem", "x"]):
        laptop.cli(*command).refused("check (040) lacks an attestation", "phasegate attest M3")
    laptop.cli("reject", "--problem", " ").refused("must say what is wrong")
    laptop.cli("approve", "M1").refused("name one that has: M3")
    assert reviews(laptop) == []


@pytest.mark.parametrize(
    ("path", "stands"),
    [("README", True), ("model", False), ("work/checks/010-check.sh", False), ("CARD", False)],
)
def test_an_approval_stands_while_the_manifests_do(attesting, reviewer, path, stands):
    reviewer.cli("approve").ok()
    pull(attesting, reviewer)
    attesting.write(path, "true # ok, changed")
    attesting.commit()
    attesting.cli("attest", "M3").ok()
    assert attesting.evidenced() == ("M3" if stands else "M2")


def test_a_retrain_reaches_its_new_approval_through_the_hooks(attesting, reviewer):
    reviewer.cli("approve").ok()
    pull(attesting, reviewer)
    for clone in (attesting, reviewer):
        clone.cli("install").ok()
    attesting.cli("advance").ok()
    attesting.write("model", "ok, retrained")
    attesting.write("code", "ok, better")
    told = attesting.try_commit().ok("(030) is out of date", "phasegate attest M3")
    assert told.text.count("warning") == 1
    attesting.cli("attest").ok()
    attesting.hook("push", stdin=f"a {attesting.head} refs/heads/b {attesting.head}\n").ok("0 of")
    attesting.cli("verify").refused("0 of the 1 approvals")
    pull(reviewer, attesting)
    reviewer.cli("approve").ok()
    reviewer.cli("verify", "--attested").ok("attested at M3")


def test_approve_judges_the_commit_whatever_is_on_the_reviewers_disk(attesting, reviewer):
    give_data(attesting, reviewer)
    reviewer.write("model", "an experiment")
    reviewer.write("code", "an experiment")
    reviewer.cli("approve").ok("accuracy  0.9300")
    pull(attesting, reviewer)
    assert attesting.evidenced() == "M3"
    reviewer.commit()
    reviewer.cli("approve").refused("(code changed since it was attested)")


class TestWhenOnlyTheTrainingCodeChanges:
    @staticmethod
    def train(repo, code, role="maker"):
        repo.write("train.sh", code)
        files = ("--in", "train.sh", "--in", "data/test", "--out", "model")
        repo.cli("record", "train", *files, "--", "sh", "train.sh").ok()
        repo.commit()
        act_as(repo, role).cli("attest", "M1").ok()
        return act_as(repo, "reviewer")

    @pytest.fixture
    def trained(self, repo):
        repo.flow(["010"], ["020", "021"])
        repo.builtin("010", "acceptance")
        repo.builtin("020", "fresh")
        repo.builtin("021", "review")
        repo.describe(task="regression", accept={"r2": {"min": 0.5}})
        repo.describe(model="model", data={"train": "data/test"})
        repo.configure(attestations=True)
        repo.write(".gitignore", "/data\n/model\n")
        repo.write("data/test")
        repo.commit()
        repo.cli("advance").ok()
        return self.train(repo, "echo one > model")

    def test_an_approval_lasts_until_the_model_the_data_or_a_bar_changes(self, trained):
        trained.cli("approve").ok()
        self.train(trained, "echo 'one' > model").cli("approve").ok("already")
        trained.cli("run", "021").ok()
        assert "before a change" in trained.cli("run", "021", "--json").json["results"][0]["stdout"]
        assert self.train(trained, "echo two > model").evidenced() == "M0"
        assert self.train(trained, "echo one >model").evidenced() == "M1"
        trained.write("data/test", "more")
        assert self.train(trained, "echo one >model").evidenced() == "M0"
        trained.cli("approve").ok()
        trained.describe(accept={"r2": {"min": 0.6}})
        assert self.train(trained, "echo one >model").evidenced() == "M0"

    def test_training_the_same_bytes_again_does_not_make_the_model_ones_own(self, trained):
        trained.flow(["010"], ["020", "021", "model"])
        self.train(trained, "echo one > model").cli("approve").ok()
        assert self.train(trained, "echo 'one' > model", "reviewer").evidenced() == "M1"
        act_as(trained, "maker").cli("approve").refused("attested this evidence")
        trained.write("data/test", "more")
        self.train(trained, "echo one > model", "reviewer")
        trained.cli("approve").refused("attested this evidence")

    @pytest.mark.parametrize("version", [1, 2])
    def test_a_rejection_lasts_as_long(self, trained, version):
        trained.cli("reject", "--problem", "leaks").ok()
        if version == 1:
            (path,) = reviews(trained)
            change_json(trained, path, lambda it: it.update(version=1) or it.pop("substance"))
            trained.commit("Reject", "--amend")
        act_as(trained, "spare").cli("approve").ok()
        self.train(trained, "echo 'one' > model").cli("advance").refused("rejected this evidence")
        trained.cli("approve").ok()
        trained.cli("advance").ok()


def test_a_rejection_blocks_until_its_author_approves(reviewer):
    reviewer.cli("reject", "--problem", "leaks", "--problem", "too small").ok("reject M3")
    act_as(reviewer, "spare").cli("approve").ok("Open problems", "reviewer", "too small")
    reviewer.cli("advance").refused('rejected this evidence: "leaks", "too small"')
    problems = reviewer.cli("explain", "--json").json["openProblems"]
    assert [item["problem"] for item in problems] == ["leaks", "too small"]
    act_as(reviewer, "reviewer").cli("approve").ok()
    assert reviewer.evidenced() == "M3"
    reviewer.cli("reject", "--problem", "on second thought").ok()
    assert reviewer.evidenced() == "M2"


def test_after_a_change_a_new_approval_is_needed_and_answers_the_problems(attesting, reviewer):
    reviewer.cli("reject", "--problem", "leaks").ok()
    pull(attesting, reviewer)
    attesting.write("model", "ok, retrained")
    attesting.cli("attest", "M3").ok()
    attesting.cli("status").ok("0 of the 1 approvals", "open problem, from reviewer", "leaks")
    act_as(attesting, "spare").cli("approve").ok("Open problems", "leaks")
    assert "openProblems" not in attesting.cli("status", "--json").json
    assert attesting.evidenced() == "M3"


def test_approvals_counts_people(attesting, reviewer):
    reviewer.builtin("041", "review", approvals=2)
    reviewer.commit()
    reviewer.cli("approve").ok()
    reviewer.write(f"{REVIEWS}/copy.json", reviewer.read(*reviews(reviewer)))
    reviewer.commit()
    reviewer.cli("status").ok("1 of the 2 approvals")
    act_as(reviewer, "spare").cli("approve").ok()
    assert reviewer.evidenced() == "M3"


def test_without_a_check_that_reads_the_model_the_newest_attester_is_the_maker(reviewer):
    reviewer.describe(model=None)
    reviewer.write("CARD", "ok, reworded")
    reviewer.commit()
    reviewer.cli("attest", "M3").ok()
    reviewer.cli("approve").refused("attested this evidence")
    act_as(reviewer, "maker").cli("approve").ok()


@pytest.mark.parametrize("edit", [None, lambda it: it.update(verdict="approve", problems=[])])
def test_reviews_are_kept_though_a_formatter_may_touch_them(reviewer, edit):
    reviewer.cli("reject", "--problem", "leaks").ok()
    (path,) = reviews(reviewer)
    change_json(reviewer, path, lambda it: None)
    reviewer.gate().silent()
    change_json(reviewer, path, edit) if edit else (reviewer.path / path).unlink()
    hint = reviewer.gate().refused("E_INVALID_TRANSITION", "reviews are kept").err.split("`")[1]
    reviewer.commit()
    reviewer.commit("Bury it")
    reviewer.cli("verify", "--no-evidence", "origin/main..").refused("reviews are kept")
    (reviewer / "work").run("sh", "-c", hint).ok()
    reviewer.commit()
    reviewer.cli("verify", "--no-evidence", "origin/main..").ok("mended since")


def test_a_malformed_review_is_an_error_and_may_be_deleted(reviewer):
    file = reviewer.write(f"{REVIEWS}/x.json", '{"version": 2}')
    reviewer.gate().refused("x.json:1:", "E_EVIDENCE_INVALID")
    reviewer.commit()
    file.unlink()
    reviewer.gate().silent()


def test_one_that_a_crash_left_is_committed_first(reviewer):
    reviewer.cli("reject", "--problem", "leaks").ok()
    reviewer.git("reset", "--quiet", "HEAD~1")
    reviewer.cli("approve").refused("E_WRITE_CONFLICT", "phasegate commit")
    assert reviewer.cli("commit", "--json").ok().json["commit"] == reviewer.head
    assert reviewer.git("status", "--porcelain") == ""


@posix_only
def test_one_that_git_can_neither_commit_nor_unstage_stays_to_be_committed(reviewer, monkeypatch):
    disk_fills_up = 'case " $* " in *" commit --quiet "* | " reset "*) exit 1;; esac'
    git = reviewer.write(".git/bin/git", f'#!/bin/sh\n{disk_fills_up}\n{shutil.which("git")} "$@"')
    git.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(git.parent), prepend=os.pathsep)
        reviewer.cli("approve").refused("could not be put back", "phasegate commit")
    reviewer.cli("commit").ok()
    assert reviewer.git("status", "--porcelain") == ""
    assert len([*(reviewer.path / REVIEWS).glob("*-approve-*.json")]) == 1


def test_it_needs_attestations_and_another_check(attesting):
    attesting.flow(["010"], ["020"], ["030", "model"], ["041", "CARD"])
    attesting.configure(checks={prefix: INPUTS[prefix] for prefix in ("020", "030")})
    attesting.cli("validate").refused(f"{PHASES}:", "cannot be the only check", CONFIG)


class TestWithSigners:
    @pytest.mark.parametrize(("key", "name"), [("maker", "alias"), ("spare", "maker")])
    def test_the_attester_cannot_approve_under_another_name_or_key(self, signed, keys, key, name):
        signed.write(SIGNERS, listing(keys, key, name) + signed.read(SIGNERS))
        signed.cli("attest", "M3").ok()
        act_as(signed, "reviewer").git("config", "user.signingkey", keys / key)
        signed.cli("approve").refused("attested this evidence")
        # Past that refusal, by way of a rejection of one's own, it still does not count.
        signed.cli("reject", "--problem", "a pretext").ok()
        signed.cli("approve").ok()
        signed.clone("laptop").cli("advance").refused("0 of the 1 approvals")

    def test_an_unsigned_approval_or_a_dropped_signature(self, signed, keys):
        signed.cli("attest", "M3").ok()
        laptop = clone_for(signed, "reviewer", keys)
        laptop.cli("reject", "--problem", "leaks").ok()
        (path,) = reviews(laptop)
        rejection = json.loads(laptop.read(path))
        forged = rejection | {"verdict": "approve", "answers": [path[-17:-5]]}
        laptop.write(f"{REVIEWS}/forged.json", json.dumps(forged))
        laptop.write(f"{REVIEWS}/forged.json.sig", laptop.read(f"{path}.sig"))
        assert laptop.evidenced() == "M2"
        (laptop.path / f"{path}.sig").unlink()
        laptop.gate().refused("reviews are kept")


class TestWhenTheSignersChange:
    @pytest.fixture
    def reviewing(self, signed, keys):
        signed.cli("attest", "M3").ok()
        return clone_for(signed, "reviewer", keys)

    def test_a_rejection_outlasts_a_rotated_key_and_its_author_can_lift_it(self, reviewing, keys):
        reviewing.cli("reject", "--problem", "leaks").ok()
        maker = listing(keys, "maker") + listing(keys, "outsider")
        reviewing.write(SIGNERS, maker + listing(keys, "spare", "reviewer"))
        reviewing.cli("attest").ok()
        act_as(reviewing, "outsider", keys).cli("approve").ok()
        reviewing.cli("advance").refused("rejected this evidence")
        act_as(reviewing, "spare", keys).cli("approve").ok()
        reviewing.cli("advance").ok()

    def test_and_a_first_list_that_leaves_its_author_out(self, reviewer, attesting, keys):
        reviewer.cli("reject", "--problem", "leaks").ok()
        pull(act_as(attesting, "maker", keys), reviewer)
        attesting.write(SIGNERS, listing(keys, "maker") + listing(keys, "spare"))
        attesting.cli("attest", "M3").ok()
        act_as(attesting, "spare", keys).cli("approve").ok()
        attesting.cli("advance").refused("rejected this evidence")

    def test_removing_an_approver_blocks_its_own_pull_request(self, signed, reviewing, keys):
        reviewing.cli("approve").ok()
        reviewing.cli("advance").ok()
        pull(signed, reviewing)
        base = signed.head
        signed.write(SIGNERS, listing(keys, "maker"))
        signed.cli("attest")
        signed.cli("verify", "--attested", f"{base}..").refused("0 of the 1 approvals")

    def test_two_people_under_one_pattern_are_two(self, attesting, keys):
        act_as(attesting, "maker", keys)
        attesting.write(SIGNERS, listing(keys, "maker", "*") + listing(keys, "reviewer", "*"))
        attesting.cli("attest", "M3").ok()
        act_as(attesting, "alias").cli("approve").refused("attested this evidence")
        act_as(attesting, "reviewer", keys).cli("approve").ok()
        attesting.cli("advance").ok()


@pytest.fixture
def approved(attesting, reviewer):
    reviewer.cli("approve").ok()
    pull(attesting, reviewer)
    attesting.cli("advance").ok()
    return attesting


def test_a_defer_does_not_override_a_rejection(approved, reviewer):
    pull(reviewer, approved)
    reviewer.cli("reject", "--problem", "leaks").ok()
    pull(approved, reviewer)
    approved.cli("defer", "--reason", "ship it").ok()
    approved.cli("verify").refused("rejected this evidence", "only their approval")


def test_a_branch_that_advanced_and_then_retrained_can_be_pushed_to_its_reviewer(approved):
    push = f"a {approved.head} refs/heads/b {(base := approved.git('rev-parse', 'HEAD~'))}\n"
    approved.hook("push", stdin=push).silent()
    approved.write("model", "ok, retrained")
    approved.cli("attest").ok()
    approved.hook("push", stdin=f"a {approved.head} refs/heads/b {base}\n").ok("0 of the 1")
    approved.write("model", "worse")
    approved.hook("push", stdin=f"a {approved.head} refs/heads/b {base}\n").refused("030")


def test_an_approver_sees_each_waiver_under_the_name_of_its_check(reviewer):
    reviewer.builtin("090", "leakage", allow={"rows": 0.01})
    reviewer.commit()
    reviewer.cli("approve").ok("With these waivers", "leakage (090): allow.rows is 0.01")
