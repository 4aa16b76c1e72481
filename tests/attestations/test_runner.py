"""Every cell of the table of what an unavailable check means."""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import Repo, needs
from tests.team import EVIDENCE, INPUTS, SCORE, change_json, clone_for, give_data, outcome, pull


@pytest.fixture
def laptop(attesting):
    return clone_for(attesting, "reviewer")


def test_with_an_attestation_that_holds(laptop):
    laptop.cli("verify", "--attested").ok(
        "attested at M2", "check (020): attested by maker <maker@example.com>", "not against lies"
    )
    assert (outcome(laptop, "--attested"), laptop.runs()) == ("attested", ["010"] * 2)
    laptop.cli("verify").refused("M1 cannot be checked here", "phasegate verify --attested")
    laptop.gate().silent()
    laptop.hook("push").silent()
    laptop.cli("status", "--verbose").ok("[M2]✓", "(030), model: attested by maker", "0.9300")
    evaluation = laptop.cli("status", "--json").json
    assert [item["check"] for item in evaluation["attested"]] == ["020", "030", "model"]
    assert laptop.cli("explain", "--json").json["measurements"][0]["value"] == 0.93


def test_a_forward_move_counts_it_and_says_whose_it_is(laptop):
    laptop.cli("install").ok()
    laptop.cli("advance", "M1", "--reason", "again").ok()
    laptop.cli("advance").ok("attested by maker")
    (result,) = laptop.state["history"][-1]["evidenceSnapshot"]
    assert (result["status"], result["stdout"][:17]) == ("pass", "attested by maker")
    assert "attested by maker" in laptop.git("log", "-1")


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_without_one_that_holds(laptop, jobs):
    laptop.write("code", "ok, changed")
    laptop.gate("--jobs", jobs).ok(
        "passed over: check (030)", "code changed since", "phasegate attest M2"
    )
    laptop.commit()
    laptop.cli("verify", "--attested").refused("code changed since", "phasegate attest M2")
    shown = laptop.cli("status", "--jobs", jobs).ok("M2 cannot be checked here", "[M2]?").out
    assert not any(word in shown for word in ("✗", "fail", "FAIL"))
    assert "With the data fetched" in shown.splitlines()[-1]
    laptop.cli("advance", "M1", "--reason", "again").ok()
    answer = laptop.cli("advance", "--json").refused().json
    assert (answer["raw"][-1]["status"], answer["evaluation"]["unavailable"]) == ("skip", ["030"])
    afresh = laptop.cli("run", "030").refused("input data/test is git-ignored")
    assert "phasegate.mode" not in afresh.text


def test_in_a_hook_every_other_check_still_runs_and_can_block(laptop):
    laptop.git("rm", "--quiet", "-r", EVIDENCE)
    laptop.flow(["010"], ["020"], ["030", "040", "model"])
    laptop.gate().ok("passed over: check (020), check (030), model", "it has not been attested")
    laptop.write("CARD", "bad")
    laptop.gate().refused("E_CHECK_FAILED  040")


def test_a_check_that_can_run_does_and_no_attestation_overrides_its_failure(attesting):
    attesting.write("model", "worse")
    attesting.cli("verify", "--attested").refused("E_CHECK_FAILED  030")
    attesting.write("code", "ok, changed")
    attesting.gate().refused("E_CHECK_FAILED  030")


def test_data_that_is_here_must_be_the_attested(laptop):
    laptop.write("data/test", "ok, but other")
    laptop.cli("verify", "--attested").refused("data/test changed since")


def test_attestations_of_different_data_do_not_combine(attesting, laptop):
    old = attesting.read(SCORE)
    attesting.write("data/test", "ok, new")
    attesting.cli("attest").ok()
    pull(laptop, attesting)
    laptop.write(SCORE, old)
    laptop.commit()
    laptop.cli("verify", "--attested").refused("attested on another data/test than check (020)")


def test_nor_where_one_names_a_folder_and_the_other_a_file_in_it(attesting, laptop):
    attesting.configure(attestations=True, checks=INPUTS | {"020": {"inputs": ["data"]}})
    attesting.commit()
    attesting.cli("attest").ok()
    pull(laptop, attesting)
    assert outcome(laptop, "--attested") == "attested"
    old = attesting.read(SCORE)
    attesting.write("data/test", "ok, new")
    attesting.cli("attest").ok()
    pull(laptop, attesting)
    laptop.write(SCORE, old)
    laptop.commit()
    laptop.cli("verify", "--attested").refused("attested on another data/test")


class TestDataOnDiskThatACommitDoesNotTouch:
    @pytest.fixture
    def experimenting(self, attesting):
        attesting.write("model", "worse")
        attesting.write("data/shards/9", "bad")
        attesting.write("README")
        return attesting

    def push(self, repo, base):
        return repo.hook("push", stdin=f"a {repo.head} refs/heads/main {base}\n")

    def test_the_hooks_warn_once_and_the_commands_judge_it(self, experimenting):
        told = experimenting.gate().ok("data/shards, model on this disk", "`phasegate status`")
        assert told.text.count("warning") == 1
        base = experimenting.head
        experimenting.commit()
        self.push(experimenting, base).ok("on this disk")
        assert experimenting.evidenced() == "M0"
        for command in (["verify", "--attested"], ["attest"], ["advance"]):
            experimenting.cli(*command).refused("E_CHECK_FAILED  020")

    @pytest.mark.parametrize("change", ["code", "work/checks/030-check.sh", "pin", "inputs"])
    def test_it_is_judged_for_a_commit_that_changes_what_the_check_rests_on(
        self, attesting, change
    ):
        """Even where the attestation comes with the change, and holds."""
        base = attesting.head
        if change == "pin":
            digest = hashlib.sha256(b"ok\n").hexdigest()
            attesting.describe(sources=[{"path": "model", "sha256": digest}])
        elif change == "inputs":
            more = {"inputs": [*INPUTS["030"]["inputs"], "CARD"]}
            attesting.configure(attestations=True, checks=INPUTS | {"030": more})
        else:
            attesting.write(change, f"# ok\n{attesting.read(change)}")
        attesting.commit()
        attesting.cli("attest").ok()
        attesting.write("model", "worse")
        self.push(attesting, base).refused("E_CHECK_FAILED  030")
        attesting.git("reset", "--soft", base)
        attesting.gate().refused("E_CHECK_FAILED  030")

    def test_or_where_no_attestation_holds(self, attesting):
        attesting.write("code", "ok, and never attested")
        attesting.commit()
        attesting.write("model", "worse")
        attesting.write("README")
        attesting.gate().refused("E_CHECK_FAILED  030")

    def test_a_merge_changes_nothing_that_it_takes_whole_from_one_side(self, attesting, laptop):
        give_data(attesting, laptop)
        attesting.write("code", "ok, changed")
        attesting.commit()
        attesting.cli("attest").ok()
        laptop.write("model", "worse")
        pull(laptop, attesting, "--no-ff", "--no-commit")
        laptop.gate().ok("model on this disk")


class TestDataThatIsBehind:
    def test_fewer_shards_are_new_data_and_are_judged(self, attesting):
        for n in (0, 1):
            (attesting.path / f"data/shards/{n}").unlink()
        attesting.write("data/shards/2", "bad, with all of test in it")
        for answer in map(attesting.cli, ("attest", "verify")):
            answer.refused("E_CHECK_FAILED  020")
        attesting.cli("verify", "--attested").refused("E_CHECK_FAILED  020")
        attesting.write("data/shards/2")
        attesting.cli("attest").ok("020-check.json")

    def test_an_earlier_version_counts_as_absent_until_it_is_chosen(self, attesting, laptop):
        give_data(attesting, laptop)
        attesting.write("data/shards/9")
        attesting.cli("attest").ok()
        pull(laptop, attesting)
        laptop.gate().ok("data/shards here is older", "attest --replace")
        assert outcome(laptop, "--attested") == "attested"
        assert laptop.cli("attest", "--json").ok().json["commit"] is None
        laptop.cli("attest", "--replace").ok("020-check.json")
        assert outcome(laptop) == "verified"

    def test_a_teammate_who_pulled_code_but_not_data(self, attesting, laptop):
        give_data(attesting, laptop)
        attesting.check("030", "grep -q retrained model")
        attesting.write("model", "retrained")
        attesting.commit()
        attesting.cli("attest").ok()
        pull(laptop, attesting)
        laptop.cli("install").ok()
        laptop.try_commit().ok("model here is older")
        laptop.cli("status").ok("[M2]✓", "model here is older")

    def test_a_pin_that_has_moved_on(self, attesting, laptop):
        def pin(content):
            attesting.write("data/test", content)
            md5 = attesting.run("md5sum", "data/test").out[:32]
            out = {"md5": md5, "hash": "md5", "size": len(content), "path": "data/test"}
            attesting.write("test.dvc", json.dumps({"outs": [out]}))
            attesting.commit()

        pin("ok\n")
        attesting.cli("attest").ok()
        give_data(attesting, other := clone_for(attesting, "spare"))
        pin("ok, new")
        for clone in (laptop, other):
            pull(clone, attesting)
            clone.cli("verify", "--attested").refused("test.dvc pins data/test to other data")
            clone.gate().ok("passed over")
        attesting.cli("attest").ok()
        pull(laptop, attesting)
        assert outcome(laptop, "--attested") == "attested"
        attesting.write("data/test", "ok, and not added")
        attesting.cli("attest").ok("test.dvc pins other data")


def test_an_old_release_is_confirmed_after_a_retrain(attesting):
    attesting.git("tag", "v1")
    attesting.write("model", "worse")
    attesting.cli("verify", "v1", "--attested").refused("E_CHECK_FAILED")
    attesting.commit()
    attesting.cli("verify", "v1", "--attested").ok(
        "model on this disk is not what that commit attested", "attested at M2"
    )
    attesting.cli("verify", "v1").refused("E_CHECK_FAILED")


@pytest.mark.parametrize("rules", ["data/*\n!.gitkeep", "*.bin"])
def test_data_is_absent_also_where_its_folder_is_not_ignored(repo, rules):
    repo.write(".gitignore", rules)
    for path in ("data/.gitkeep", "data/a.bin"):
        repo.write(path)
    repo.single_check("ls data/*.bin", attestations=True, checks={"010": {"inputs": ["data"]}})
    repo.cli("attest").ok()
    assert outcome(repo.clone("laptop"), "--attested") == "attested"


class TestAFolderThatGitPartlyIgnores:
    @pytest.fixture
    def mixed(self, repo):
        repo.write(".gitignore", "/test/private\n")
        for path in ("test/public", "test/private", "train"):
            repo.write(path, f"{path}\n")
        inputs = {"010": {"inputs": ["test", "train"]}}
        repo.single_check("! cat test/* | grep -qxFf - train", attestations=True, checks=inputs)
        repo.cli("attest").ok()
        return repo

    def test_a_clone_goes_by_the_attestation_and_never_by_the_tracked_half(self, mixed):
        laptop = mixed.clone("laptop")
        assert outcome(laptop, "--attested") == "attested"
        laptop.write("train", "train\ntest/private\n")
        laptop.commit()
        laptop.cli("verify", "--attested").refused("train changed since")
        laptop.git("rm", "--quiet", "-r", EVIDENCE)
        laptop.commit()
        laptop.cli("verify", "--attested").refused("git-ignored files in test", "attest --replace")

    def test_the_ignored_half_can_be_given_up(self, mixed):
        (mixed.path / "test/private").unlink()
        mixed.cli("attest", "--replace").ok("010-check.json")
        assert outcome(mixed.clone("later")) == "verified"


def test_a_figure_that_was_edited_fails_where_it_can_be_computed(repo):
    rows = [(n, n % 2) for n in range(200)]
    repo.write("data/test.csv", "id,y\n" + "".join(f"{n},{y}\n" for n, y in rows))
    repo.write("data/p.csv", "id,prediction\n" + "".join(f"{n},{y * (n > 20)}\n" for n, y in rows))
    repo.write(".gitignore", "/data\n")
    repo.flow(["010"])
    repo.builtin("010", "metrics")
    repo.describe(task="classification", columns={"id": "id", "target": "y"})
    repo.describe(data={"test": "data/test.csv"}, predictions={"test": "data/p.csv"})
    repo.describe(accept={"accuracy": {"min": 0.8}})
    repo.configure(attestations=True)
    repo.commit()
    repo.cli("advance").ok()

    def claim(**figures):
        path = f"{EVIDENCE}/010-metrics.json"
        change_json(repo, path, lambda it: it["predicate"]["measurements"][0].update(figures))
        repo.commit()

    claim(value=0.95 + 1e-9, low=0.1)
    repo.cli("verify").ok()
    claim(value=0.99)
    repo.cli("verify").refused("as 0.9900", "it is 0.9500 here")
    assert "Blocked" in repo.cli("report").text
    repo.cli("attest").ok("010-metrics.json")
    repo.cli("verify").ok()


@needs("git-lfs")
def test_an_lfs_file_that_was_not_fetched(repo, monkeypatch):
    repo.git("lfs", "install", "--skip-repo")
    repo.git("lfs", "track", "*.bin")
    repo.write("model.bin", "real")
    repo.single_check("grep real *.bin", attestations=True, checks={"010": {"inputs": ["*.bin"]}})
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    repo.clone("before").cli("verify", "--attested").refused("not been fetched from Git LFS")
    repo.cli("attest").ok()
    assert outcome(repo.clone("after"), "--attested") == "attested"


steps = st.one_of(
    st.tuples(
        st.just("write"),
        st.sampled_from(["data/test", "data/shards/0", "data/shards/9", "model", "code"]),
        st.sampled_from(["ok, one", "ok, two", "bad"]),
    ),
    st.tuples(st.just("attest"), st.sampled_from(["M1", "M2", "M2"]), st.none()),
    st.tuples(st.just("mix"), st.sampled_from(["020-check", "030-check", "phase-M2"]), st.none()),
)


@settings(max_examples=8)
@given(st.lists(steps, min_size=3, max_size=7))
@pytest.mark.long
def test_whenever_a_clone_says_attested_that_data_gives_verified(attesting, story):
    with tempfile.TemporaryDirectory() as temporary:
        repo = Repo(shutil.copytree(attesting.path, Path(temporary) / "maker"))
        first, attested = repo.head, [Repo(shutil.copytree(repo.path, Path(temporary) / "0"))]
        for action, name, content in story:
            if action == "write":
                repo.write(name, content)
            elif action == "mix":
                repo.git("checkout", first, "--", f"{EVIDENCE}/{name}.json")
            repo.commit()
            if action == "attest":
                repo.cli("attest", name, "--replace")
                attested.append(Repo(shutil.copytree(repo.path, Path(temporary) / repo.head)))
        laptop = repo.clone("laptop")
        if outcome(laptop, "--attested") == "attested":
            put_back(attested, laptop)
            assert outcome(laptop) == "verified"


def put_back(moments, laptop):
    """For each attestation, its data, from the moment at which it was written."""
    for file in laptop.path.glob(f"{EVIDENCE}/*.json"):
        path = f"{EVIDENCE}/{file.name}"
        moment = next(it for it in moments if it.read(path) == laptop.read(path))
        for subject in json.loads(file.read_text())["subject"]:
            if "sha256" in subject["digest"]:
                laptop.run("rm", "-rf", subject["name"]).ok()
                moment.run("cp", "-r", "--parents", subject["name"], laptop.path).ok()
