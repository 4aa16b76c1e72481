import json

import pytest
import yaml

from phasegate_hooks.parsing.supersedes import with_entry
from tests.support import PHASES
from tests.team import SCORE, act_as, clone_for, give_data, outcome, pull


def retrain(repo, model, code=None):
    repo.write("model", model)
    if code:
        repo.write("code", code)
        repo.commit()
    repo.cli("attest", "M3").ok()


@pytest.fixture
def other(signed, keys):
    give_data(signed, clone := clone_for(signed, "reviewer", keys))
    return clone


@pytest.mark.parametrize(
    ("start", "finish"),
    [
        ("merge", "commit --signoff"),
        ("merge --squash", "commit --signoff"),
        ("rebase", "rebase --continue"),
    ],
)
def test_it_keeps_the_whole_attestation_that_holds(signed, other, start, finish):
    retrain(other, "ok, theirs", "ok, their code")
    retrain(signed, "ok, ours")
    signed.run("rm", "-r", "model", "data").ok()
    signed.git("fetch", "--quiet", other.path, "main")
    signed.run("git", *start.split(), "FETCH_HEAD").refused("CONFLICT")
    signed.cli("resolve").ok(f"one side of {SCORE}; it holds", f"git {finish}")
    signed.git(*finish.split())
    for path in (SCORE, f"{SCORE}.sig"):
        assert signed.read(path) == other.read(path)
    assert outcome(signed, "--attested") == "attested"


def test_where_neither_holds_it_asks_for_attest(signed, other):
    retrain(other, "ok, theirs", "ok, their code")
    signed.check("030", "grep -q ours model")
    signed.commit()
    retrain(signed, "ok, ours")
    signed.run("git", "pull", "--no-rebase", other.path, "main").refused()
    assert {"file": SCORE, "holds": False} in signed.cli("resolve", "--json").json["attestations"]
    signed.git("commit", "--signoff")
    signed.cli("attest").ok(SCORE)


def test_a_signature_stays_with_the_side_that_made_it(attesting, keys):
    give_data(attesting, unsigned := clone_for(attesting, "reviewer"))
    retrain(unsigned, "ok, theirs", "ok, their code")
    retrain(act_as(attesting, "maker", keys), "ok, ours")
    attesting.write("model", "ok, theirs")
    attesting.run("git", "pull", "--no-rebase", unsigned.path, "main").refused()
    attesting.cli("resolve").ok()
    assert attesting.git("ls-files", f"{SCORE}*") == SCORE


def test_reviews_never_conflict(signed, keys):
    signed.cli("attest", "M3").ok()
    reviewer = clone_for(signed, "reviewer", keys)
    reviewer.cli("approve").ok()
    signed.cli("reject", "--problem", "I have doubts myself").ok()
    pull(reviewer, signed, "--rebase")
    reviewer.cli("advance").refused("I have doubts myself")
    reviewer.cli("verify", "--attested").ok()


def test_it_keeps_the_newer_data_though_the_other_side_attested_later(signed, other):
    other.write("data/test", "ok, a month later")
    retrain(other, "ok, on the new data")
    retrain(signed, "ok, on the old data", "ok, our code")
    signed.run("git", "pull", "--no-rebase", other.path, "main").refused()
    signed.cli("resolve").ok("attested again", "Then:", "phasegate attest")
    signed.git("commit", "--signoff")
    give_data(other, signed)
    assert "older" not in signed.cli("attest").ok(SCORE).text
    assert outcome(signed) == "verified"


class TestRunRecords:
    RECORD = ".dsh-ml-phase/runs/train.json"

    def train(self, repo, data, *arguments):
        repo.write("rows", data)
        files = ("--in", "train.sh", "--in", "rows", "--out", "model")
        repo.cli("record", "train", *files, "--", "sh", "train.sh", *arguments).ok()
        repo.commit()
        return repo.read(self.RECORD)

    @pytest.fixture
    def forked(self, ready):
        ready.write(".gitignore", "/rows\n/model\n")
        ready.write("train.sh", 'echo "$@" | cat - rows > model')
        ready.describe(model="model")
        self.train(ready, "old")
        ready.git("branch", "topic")
        return ready

    def merge(self, repo):
        repo.run("git", "merge", "main").refused("CONFLICT")
        return repo.cli("resolve").ok()

    def test_the_side_with_the_newer_data_is_kept_whole(self, forked):
        mains = self.train(forked, "new")
        forked.git("switch", "--quiet", "topic")
        forked.write("train.sh", "cat rows rows > model")
        self.train(forked, "old")
        self.merge(forked).ok("phasegate record train")
        assert forked.read(self.RECORD) == mains

    def test_git_never_blends_two_whose_changes_lie_far_apart(self, forked):
        others = [f"settings-{number}" for number in range(4)]
        for path in others:
            forked.write(path)
        options = [word for path in ("rows", *others, "train.sh") for word in ("--in", path)]
        forked.cli("record", "train", *options, "--out", "model", "--", "sh", "train.sh").ok()
        forked.commit()
        forked.git("switch", "--quiet", "-C", "topic")
        forked.edit("train.sh", "rows >", "rows | head -2 >")
        forked.cli("record", "train").ok()
        forked.commit()
        forked.git("switch", "--quiet", "main")
        forked.write("rows", "old\nand new")
        forked.cli("record", "train").ok()
        forked.commit()
        forked.git("switch", "--quiet", "topic")
        self.merge(forked).ok("phasegate record train")

    def test_but_a_changed_command_is_never_lost(self, forked):
        self.train(forked, "new")
        forked.git("switch", "--quiet", "topic")
        ours = self.train(forked, "old", "--deep")
        self.merge(forked)
        assert forked.read(self.RECORD) == ours

    def test_and_two_changed_commands_are_left_to_a_person(self, forked):
        self.train(forked, "old", "--wide")
        forked.git("switch", "--quiet", "topic")
        self.train(forked, "old", "--deep")
        self.merge(forked).ok(f"Still in conflict: {self.RECORD}")


@pytest.mark.parametrize("edits", [(), ("main",), ("topic",), ("main", "topic")])
def test_both_sides_reasons_are_joined_unless_an_edit_could_be_lost(ready, edits):
    ready.write(PHASES, yaml.safe_dump(json.loads(ready.read(PHASES)), sort_keys=False))
    ready.commit()
    ready.git("branch", "topic")
    for branch in ("topic", "main"):
        ready.git("switch", "--quiet", branch)
        entry = {"source": "a", "replacedBy": "b", "reason": f"from {branch}", "at": branch}
        comment = f"# edited on {branch}\n".encode() if branch in edits else b""
        ready.write(PHASES, with_entry(ready.read(PHASES).encode(), entry) + comment)
        ready.commit()
    ready.run("git", "merge", "topic").refused("CONFLICT")
    if edits[1:]:
        ready.cli("resolve").refused("finish the merge by hand")
        return
    ready.cli("resolve").ok("Joined both sides' reasons")
    staged = ready.git("show", f":{PHASES}")
    assert all(text in staged for text in ("from main", "from topic", *(f"on {b}" for b in edits)))
