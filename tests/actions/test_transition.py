"""`advance`, `defer` and `commit`."""

import json
import os
import re

import pytest
from filelock import FileLock

from phasegate_hooks.contract.state import now
from tests.support import AUTHOR, PHASES, STATE, entry, posix_only, skip_without_ssh_signing, state

PLUGIN_LOCK = ".dsh-ml-phase/state.lock"


def untouched(repo):
    """A function that asserts that nothing has changed since this call."""

    def look():
        file = repo.path / STATE
        views = (["rev-parse", "HEAD"], ["ls-files", "--stage"], ["status", "--porcelain"])
        return [file.exists() and file.read_bytes(), *(repo.git(*view) for view in views)]

    before = look()

    def check():
        assert look() == before

    return check


def hook(repo, body):
    repo.write(".git/hooks/pre-commit", f"#!/bin/sh\n{body}\n").chmod(0o755)


def test_the_commit_message(repo):
    repo.standard_project().flow(["010"], ["020", "proof/1", "model"])
    repo.write(".gitignore", "model")
    repo.write("model", "x" * 4100)
    repo.commit()
    repo.cli("advance").ok("advance to M0")
    assert "Phase-From" not in repo.git("log", "-1")
    repo.cli("advance", "--reason", "forest beats\nthe baseline").ok()
    assert re.sub(r"\d\.\d s", "T", repo.git("log", "-1", "--format=%B")).splitlines() == [
        "chore(phase): advance M0 -> M1",
        "",
        "Phase 1.",
        "Reason: forest beats the baseline",
        "",
        "  pass  020  work/checks/020-check.sh  T",
        "  ok    proof/1",
        "  ok    model (git-ignored, 4.1 kB)",
        "",
        "Phase-Action: advance",
        "Phase-From: M0",
        "Phase-To: M1",
        f"Signed-off-by: {AUTHOR}",
    ]


def test_the_json_of_a_success(at_m2):
    at_m2.cli("defer", "--reason", "why").ok()
    answer = at_m2.cli("advance", "--json").ok().json
    assert list(answer) == ["ok", "to", "from", "state", "evaluation"]
    assert (answer["to"], answer["from"], answer["state"]) == ("M3", "M2", at_m2.state)
    assert answer["evaluation"] | {"checkedAt": ""} == {
        "version": 1,
        "declared": "M3",
        "evidenced": "M3",
        "gap": 0,
        "next": None,
        "blockers": [],
        "deferred": False,
        "deferReason": None,
        "checkedAt": "",
    }
    last = at_m2.state["history"][-1]
    assert (at_m2.state["defer"], last["defer"]["by"]) == (None, AUTHOR)
    assert [result["check"] for result in last["evidenceSnapshot"]] == ["040"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", last["at"])


@pytest.mark.parametrize(
    ("bad", "arguments", "blocked", "error"),
    [
        ("proof/3", [], "040", None),
        ("proof/1", [], "020", "does not pass any more"),
        ("other", ["M9"], None, "no phase"),
        ("other", ["M0"], None, "needs a reason"),
    ],
)
def test_a_refusal_changes_nothing(at_m2, bad, arguments, blocked, error):
    at_m2.write(bad, "bad")
    at_m2.commit()
    check = untouched(at_m2)
    at_m2.cli("advance", *arguments).refused(error or "its exit does not pass", "phasegate ")
    answer = at_m2.cli("advance", *arguments, "--json").refused().json
    assert list(answer) == [
        "ok",
        "to",
        "from",
        "blockers",
        "raw",
        "evaluation",
        *["error"] * bool(error),
    ]
    assert (
        [b["check"] for b in answer["blockers"]]
        == [r["check"] for r in answer["raw"][-1:]]
        == [blocked] * bool(blocked)
    )
    assert not error or answer["error"]["code"] == "E_INVALID_TRANSITION"
    assert answer["evaluation"]["declared"] == "M2"
    check()


def test_advance_judges_head_and_no_commit_the_working_tree(at_m2):
    at_m2.write("proof/3", "bad")
    at_m2.commit()
    at_m2.write("proof/3")
    at_m2.cli("advance").refused("work that is not committed does not count")
    at_m2.cli("advance", "--no-commit").ok("staged advance M2 -> M3")
    at_m2.cli("commit").refused("proof 3 is bad", "git commit --signoff")
    assert at_m2.cli("commit", "--json").refused().json["blockers"][0]["check"] == "040"
    at_m2.gate().silent()


def test_through_makes_a_commit_each_and_runs_each_check_once(ready):
    ready.cli("install").ok()
    check = untouched(ready)
    ready.cli("advance", "M3").refused("would skip M0, M1, M2", "--through")
    ready.cli("advance", "M3", "--through", "--dry-run").ok("would advance M2 -> M3")
    check()
    ready.runs()
    ready.cli("advance", "M3", "--through").ok()
    assert (ready.runs(), ready.git("rev-list", "--count", "HEAD")) == (
        ["010", "020", "030", "040"],
        "5",
    )
    check = untouched(ready)
    ready.cli("advance").ok("M3 is already declared")
    ready.cli("advance", "M0", "--reason", "why", "--dry-run").ok("would rollback")
    ready.cli("defer", "--clear", "--reason", "why").ok("No defer is set")
    ready.cli("commit").ok("No transition is waiting")
    check()


def test_through_is_all_or_nothing(ready):
    ready.write("proof/2", "bad")
    ready.commit()
    ready.cli("advance", "M3", "--through").refused("phasegate advance M1 --through")
    assert not (ready.path / STATE).exists()


def test_a_rollback_and_a_defer_run_checks_only_afterwards_for_json(hooked):
    hooked.cli("defer", "--reason", "why").ok()
    hooked.cli("advance", "M1", "--reason", "why").ok("rollback M2 -> M1")
    assert hooked.runs() == []
    answer = hooked.cli("defer", "--reason", "why", "--json").ok().json
    assert (list(answer), answer["evaluation"]["deferReason"]) == (
        ["ok", "state", "evaluation"],
        "why",
    )
    assert hooked.runs() == ["010", "020"]
    hooked.cli("defer", "--clear", "--reason", "done").ok("clear defer at M1")
    assert "Phase-Action: defer-clear" in hooked.git("log", "-1")


def test_a_defer_needs_a_reason_and_a_state(ready):
    assert (
        ready.cli("defer", "--reason", "why", "--json").refused().json["error"]["code"]
        == "E_DEFERRED"
    )
    ready.cli("advance").ok()
    ready.cli("defer").refused("E_DEFERRED", "needs a reason")


@pytest.mark.parametrize("is_first", [True, False])
def test_other_work_survives_a_commit_and_a_failed_one(ready, is_first):
    ready.cli("advance", *["--dry-run"] * is_first).ok()
    ready.write("proof/3", "staged")
    ready.write("new", "staged")
    ready.git("add", ".")
    ready.write("proof/3", "unstaged")
    ready.write("untracked")
    work, check = ready.work(), untouched(ready)
    hook(ready, "echo the linter says no; exit 1")
    ready.cli("advance").refused("E_GIT", "is as it was", "the linter says no")
    check()
    hook(ready, "true")
    ready.cli("advance").ok()
    assert (ready.work(), ready.git("show", "--name-only", "--format=")) == (work, STATE)


def test_a_file_that_another_hook_rewrote_is_left_for_commit(at_m2):
    hook(at_m2, f"test -f .git/done && exit; touch .git/done; echo >> {STATE}; exit 1")
    at_m2.cli("advance").refused("could not be put back", "phasegate commit")
    at_m2.cli("advance").refused("E_WRITE_CONFLICT", "phasegate commit")
    assert at_m2.cli("commit", "--json").ok().json["commit"] == at_m2.head


def test_the_users_signing_applies(at_m2, tmp_path):
    skip_without_ssh_signing()
    for key, value in {
        "commit.gpgsign": "true",
        "gpg.format": "ssh",
        "user.signingkey": tmp_path / "key",
    }.items():
        at_m2.git("config", key, value)
    check = untouched(at_m2)
    at_m2.cli("advance").refused("E_GIT")
    check()
    at_m2.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key").ok()
    at_m2.cli("advance").ok()
    assert "gpgsig" in at_m2.git("cat-file", "commit", "HEAD")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("git switch -q --detach", "HEAD is detached"),
        ("git config user.name ''", "does not know who you are"),
        ("git merge -q --no-ff --no-commit topic", "a merge is in progress"),
        ("git merge -q --squash topic", "a squash merge is in progress"),
        ("git rebase -q --exec false HEAD~1", "a rebase is in progress"),
        ("git cherry-pick topic; git revert -n HEAD", "a revert is in progress"),
    ],
)
def test_where_a_commit_would_do_harm_no_commit_is_the_way(at_m2, command, cause):
    at_m2.run(
        "sh",
        "-c",
        "git switch -qc topic && touch x && git add x && git commit -qm x && git switch -q -",
    ).ok()
    at_m2.run("sh", "-c", command)
    check = untouched(at_m2)
    at_m2.cli("advance").refused("E_GIT", cause, "phasegate advance --no-commit")
    check()
    at_m2.cli("advance", "--no-commit").ok()
    assert STATE in at_m2.git("diff", "--cached", "--name-only")


def test_nothing_committed_yet_and_an_ignored_state(repo):
    repo.standard_project().cli("advance").refused("E_GIT", "Commit them first")
    repo.git("commit", "--quiet", "--allow-empty", "-m", "empty")
    repo.cli("advance").refused("Commit them first")
    repo.write(".gitignore", "*.json")
    repo.commit()
    repo.cli("advance").refused("git-ignored, by .gitignore:1:*.json")


def test_pending_transitions_pile_up_and_go_into_one_commit(hooked):
    hooked.cli("advance", "--no-commit").ok()
    hooked.cli("defer", "--reason", "why", "--no-commit").ok()
    hooked.cli("status").ok("2 transitions are not committed", "phasegate commit")
    hooked.cli("defer", "--reason", "again").refused("E_WRITE_CONFLICT", "phasegate commit")
    hooked.runs()
    hooked.cli("commit").ok()
    assert hooked.runs() == ["010", "020", "030", "040"]
    assert hooked.git("log", "-1", "--format=%(trailers:key=Phase-Action,valueonly)").split() == [
        "advance",
        "defer",
    ]


def test_a_transition_that_only_the_index_holds_is_not_overwritten(at_m2):
    at_m2.cli("advance", "--no-commit").ok()
    at_m2.git("restore", "--worktree", "--source=HEAD", STATE)
    at_m2.cli("advance").refused("E_WRITE_CONFLICT")


def test_commit_gates_a_first_state_and_a_hand_edit(ready):
    ready.state = state("M1")
    ready.cli("commit").ok("advance to M1")
    ready.state = state("M3", entry("M1", "M3"))
    ready.cli("commit").refused("leads to M2")
    ready.write(STATE, "{")
    for command in (["commit"], ["advance"], ["defer", "--reason", "x", "--no-commit"]):
        ready.cli(*command).refused("E_STATE_CORRUPT")
    assert ready.read(STATE) == "{"


def test_no_advance_builds_on_a_claim_edited_by_hand(at_m2):
    at_m2.state |= {"declared": "M1"}
    at_m2.commit()
    at_m2.cli("advance").refused("phasegate resolve")


@pytest.mark.parametrize("meanwhile", ["git commit -q --allow-empty -m x", f"echo >> {STATE}"])
def test_a_change_while_the_checks_run_is_a_conflict(at_m2, meanwhile):
    at_m2.check("040", meanwhile)
    at_m2.commit()
    at_m2.cli("advance").refused("E_WRITE_CONFLICT", "meanwhile")
    assert at_m2.state["declared"] == "M2"


def test_a_held_lock_is_a_conflict_at_once(at_m2):
    with FileLock(at_m2.path / ".git/phasegate/transition.lock"):
        at_m2.cli("defer", "--reason", "why").refused("E_WRITE_CONFLICT")


@pytest.mark.parametrize(
    ("content", "is_held"),
    [
        (lambda: json.dumps({"pid": 1, "at": now(), "token": "t"}), True),
        (lambda: "", True),
        (lambda: json.dumps({"pid": 1, "at": "2020-01-01T00:00:00Z", "token": "t"}), False),
        (lambda: json.dumps({"pid": 1, "at": 1_600_000_000_000, "token": "t"}), False),
    ],
)
def test_the_plugins_lock_is_respected_until_it_is_stale(at_m2, content, is_held):
    lock = at_m2.write(PLUGIN_LOCK, content())
    assert at_m2.cli("defer", "--reason", "why").code == is_held
    assert lock.exists() == is_held


@posix_only
def test_recorded_output_is_short_and_holds_nothing_private(repo):
    repo.flow(["010"])
    repo.check(
        "010",
        r"""seq 2000; printf '\033[1mbold\033[0m\r\n'
        echo "$HF_TOKEN $TOKENIZERS_PARALLELISM $PWD/a $HOME/b" \
            "/opt/site/c C:\\Users\\me\\d https://x.example/e/f 1/2/3" >&2""",
    )
    repo.commit()
    repo.write("forces the private checkout")
    repo.cli("advance", env={"HF_TOKEN": "hf_abcdef", "TOKENIZERS_PARALLELISM": "false"}).ok()
    (result,) = repo.state["history"][0]["evidenceSnapshot"]
    assert (len(result["stdout"]), result["stdout"][-10:]) == (2048, "2000\nbold\n")
    assert result["stderr"] == "*** false a ~/b .../c .../d https://x.example/e/f 1/2/3\n"


def test_record_output_and_commit_prefix(ready):
    ready.check("010", "echo said")
    ready.configure(recordOutput=False, commitPrefix="build(gate)")
    ready.commit()
    ready.cli("advance").ok()
    assert "said" not in ready.read(STATE)
    assert ready.git("log", "-1", "--format=%s") == "build(gate): advance to M0"


@pytest.mark.parametrize("name", ["a b", 'it\'s "q"', "[x]*?", "-dash", "数据 é", ":colon"])
@posix_only
def test_odd_names_work_everywhere(repo, name):
    project = repo / name
    project.flow(["010", f"{name}/{name}"], ["020"])
    project.write(f"work/checks/010-{name}.sh", "true")
    project.write("work/checks/020-x.sh", "exit 1")
    project.write(f"{name}/{name}", settled=True)
    project.write(".gitignore", "/" + re.sub(r"(\W)", r"\\\1", name))
    project.configure(checks={"010": {"inputs": ["./" + re.sub(r"([*?\[])", r"\\\1", name)]}})
    project.edit(PHASES, '"M1"', json.dumps(name))
    repo.commit()
    repo.cli("install").ok()
    repo.write("stray")
    repo.cli("advance", f"--project={name}").ok()
    project.cli("status", "--staged", "-v").ok("skipped, cached")
    hint = repo.cli("advance", f"--project={name}").refused().err.rpartition("try again:")[2]
    repo.run("sh", "-c", hint).refused("fail  020")
    assert project.cli("log", "--json").json[0]["commit"] == repo.head
    repo.cli("verify").ok()


@posix_only
@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "C.UTF-8", "LANGUAGE": "de"}])
def test_the_users_hooks_keep_the_users_locale(ready, locale):
    ready.write(".git/hooks/pre-commit", '#!/bin/sh\necho "$LC_ALL$LANGUAGE" >seen').chmod(0o755)
    os.environ.pop("LANGUAGE", None)
    ready.cli("advance", env=locale).ok()
    assert ready.read("seen").strip() == "".join(locale.values())
