import pytest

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
    retrain(other, "ok, theirs")
    retrain(signed, "ok, ours")
    signed.write("model", "ok, a third")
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
