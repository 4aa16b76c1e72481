"""Attestations and reviews in clones that share a server, with every hook on."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.lineage.support import dvc
from tests.support import Repo, entry, posix_only
from tests.team import EVIDENCE, REVIEWS, change_json, clone_for, give_data, outcome, pull

SCALE = int(os.environ.get("TEAMWORK_SCALE", "1"))
FORMATTER = """
repos:
  - repo: local
    hooks:
      - {id: format, name: format, entry: python .git/format.py, language: system, types: [json]}
      - {id: gate, name: gate, entry: phasegate-hook commit, language: system, always_run: true,
         pass_filenames: false}
"""
FORMAT = """
import json, pathlib, sys
for file in map(pathlib.Path, sys.argv[1:]):
    if (text := json.dumps(json.loads(file.read_text()), indent=4)) != file.read_text():
        file.write_text(text)
"""


@posix_only
@pytest.mark.long
def test_from_a_pull_request_through_a_rejection_to_a_squash(signed, keys, tmp_path):
    signed.git("clone", "--quiet", "--bare", ".", tmp_path / "server/origin")
    server = Repo(tmp_path / "server/origin")
    server.write("hooks/pre-receive", "#!/bin/sh\nexec phasegate-hook receive\n").chmod(0o755)
    maker, reviewer = (clone_for(server, role, keys) for role in ("maker", "reviewer"))
    ci = clone_for(server, "outsider")
    give_data(signed, maker)
    for clone in (maker, reviewer):
        clone.cli("install").ok()

    def pull_request():
        ci.git("fetch", "--quiet")
        return ci.cli("verify", "--attested", "origin/main..origin/delivery")

    maker.git("switch", "--quiet", "-c", "delivery")
    maker.cli("attest", "M3").ok()
    maker.git("push", "--set-upstream", "origin", "delivery")
    pull_request().ok("attested at M2")

    reviewer.git("fetch", "--quiet")
    reviewer.git("switch", "--quiet", "delivery")
    reviewer.cli("reject", "--problem", "too weak on small shards").ok("0.9300")
    reviewer.git("push")
    maker.git("pull", "--quiet")
    maker.cli("advance").refused("too weak on small shards")

    maker.write("code", "ok, better")
    maker.write("model", "ok, 2nd")
    maker.try_commit().ok("phasegate attest")
    maker.git("push")
    pull_request().refused("code changed since", "phasegate attest")
    maker.cli("attest", "M3").ok()
    maker.git("push")

    reviewer.git("pull", "--quiet")
    reviewer.cli("approve").ok("Open problems", "too weak on small shards", "0.9700")
    reviewer.git("push")
    maker.git("pull", "--quiet")
    maker.cli("advance").ok("advance M2 -> M3")
    maker.git("push")
    pull_request().ok("attested at M3")

    ci.git("merge", "--quiet", "--squash", "origin/delivery")
    ci.git("commit", "--quiet", "--signoff", "-m", "Deliver the model")
    ci.git("push", "origin", "main", ":delivery")
    stranger = server.clone("stranger")
    stranger.cli("verify", "--attested", "--require-signoff").ok("attested at M3")
    stranger.cli("report", "HEAD~1..HEAD").ok("0.9300", "0.9700", "too weak on small shards")
    give_data(maker, stranger)
    assert outcome(stranger) == "verified"

    ci.git("rm", "--quiet", f"{REVIEWS}/*-reject-*")
    ci.commit()
    ci.run("git", "push").refused("reviews are kept")


@pytest.mark.parametrize(
    ("level", "option", "found"),
    [
        ("attesting", "--no-evidence", "not-run"),
        ("attesting", "--attested", "blocked"),
        ("signed", "--attested", "blocked"),
    ],
)
def test_a_forged_entry_passes_only_where_evidence_is_skipped(request, level, option, found):
    forger = clone_for(request.getfixturevalue(level), "outsider")
    history = forger.state["history"]
    results = [
        history[-1]["evidenceSnapshot"][0] | {"stage": "M3", "check": prefix}
        for prefix in ("040", "041")
    ]
    forged = entry("M2", "M3", at=history[-1]["at"], evidenceSnapshot=results)
    forger.state |= {"declared": "M3", "history": [*history, forged]}
    forger.commit()
    assert outcome(forger, option) == found


@pytest.mark.parametrize(("level", "found"), [("attesting", "attested"), ("signed", "blocked")])
def test_only_signers_guard_against_a_lie(request, level, found):
    liar = clone_for(request.getfixturevalue(level), "outsider")
    lie = {"value": 0.99}
    path = f"{EVIDENCE}/030-check.json"
    change_json(liar, path, lambda it: it["predicate"]["measurements"][0].update(lie))
    liar.commit()
    assert outcome(liar, "--attested") == found


@pytest.mark.long
def test_dvc_add_of_new_data_seen_from_ci(attesting):
    attesting.cli("install").ok()
    attesting.write(".gitignore", "/model\n/data/test\n")
    attesting.write("data/shards/4")
    dvc(attesting, "dvc('init', '--quiet'); dvc('add', 'data/shards')")
    attesting.try_commit().ok("phasegate attest")
    ci = clone_for(attesting, "outsider")
    ci.cli("verify", "--attested").refused("data/shards.dvc pins data/shards", "phasegate attest")
    attesting.cli("attest").ok("020-check.json")
    pull(ci, attesting)
    assert outcome(ci, "--attested") == "attested"


@pytest.mark.long
def test_a_formatter_under_pre_commit_traps_nobody(signed, keys):
    signed.write(".pre-commit-config.yaml", FORMATTER)
    signed.commit()
    reviewer = clone_for(signed, "reviewer", keys)
    for clone, command in ((signed, ["attest", "M3"]), (reviewer, ["approve"])):
        pull(clone, signed)
        clone.write(".git/format.py", FORMAT)
        clone.run("pre-commit", "install").ok()
        clone.cli(*command).refused("phasegate commit")
        clone.cli("commit").ok()
        assert clone.git("status", "--porcelain") == ""
    assert reviewer.read(f"{EVIDENCE}/040-check.json").startswith('{\n    "')
    assert reviewer.evidenced() == "M3"


clones = st.integers(0, 2)
moves = st.one_of(
    st.tuples(clones, st.sampled_from(["retrain", "approve", "reject"]), st.none()),
    st.tuples(clones, st.sampled_from(["merge", "rebase", "merge --squash"]), st.integers(1, 2)),
)


@settings(max_examples=2 * SCALE)
@given(st.lists(moves, min_size=8, max_size=12))
@pytest.mark.long
def test_three_clones_attest_and_review_at_once_and_lose_nothing(signed, keys, story):
    with tempfile.TemporaryDirectory() as temporary:
        first = Repo(shutil.copytree(signed.path, Path(temporary) / "maker"))
        first.cli("attest", "M3").ok()
        team = [first, clone_for(first, "reviewer", keys)]
        team.append(Repo(shutil.copytree(team[1].path, Path(temporary) / "desktop")))
        give_data(first, team[2])
        for step, (n, move, offset) in enumerate(story):
            repo = team[n]
            if offset:
                other = team[(n + offset) % 3]
                reviews = reviews_in(repo) | reviews_in(other)
                join(repo, other, move.split())
                assert reviews_in(repo) == reviews
            elif move == "retrain":
                repo.write("model", f"ok, {step}")
                repo.cli("attest", "M3")
            else:
                repo.cli(move, "M3", *["--problem", f"step {step}"] * (move == "reject"))
            assert repo.git("status", "--porcelain") == ""
            repo.cli("verify", "--no-evidence").ok()
        for repo in team:
            for file in repo.path.glob(f"{EVIDENCE}/*.json"):
                assert is_signed(repo, file)


def reviews_in(repo):
    return {file.name: file.read_bytes() for file in repo.path.glob(f"{REVIEWS}/*")}


def join(repo, other, command):
    repo.git("fetch", "--quiet", other.path, "main")
    is_rebase = command == ["rebase"]
    has_conflict = repo.run("git", *command, *["--no-commit"] * (not is_rebase), "FETCH_HEAD").code
    while has_conflict:
        assert REVIEWS not in repo.git("diff", "--name-only", "--diff-filter=U")
        repo.cli("resolve").ok()
        has_conflict = is_rebase and repo.run("git", "rebase", "--continue").code
    repo.commit("join")


def is_signed(repo, file):
    """By ssh-keygen alone, and by the person that the attestation names."""
    email = json.loads(file.read_text())["predicate"]["by"].partition("<")[2][:-1]
    command = ["ssh-keygen", "-Y", "verify", "-n", "phasegate", "-f", ".dsh-ml-phase/signers"]
    return not repo.run(*command, "-I", email, "-s", f"{file}.sig", stdin=file.read_text()).code
