"""The plain push hook, `receive`, `verify` and `log`."""

import pytest

from tests.support import AUTHOR, PHASES, STATE, Repo, state


def tamper(repo):
    repo.state = state("M2", *repo.state["history"][1:])
    return repo.commit()


@pytest.mark.usefixtures("remote")
class TestPush:
    def test_the_pushed_commit_is_judged_and_not_the_disk(self, hooked):
        hooked.git("switch", "--quiet", "-c", "topic")
        hooked.write("proof/1", "bad")
        hooked.commit()
        hooked.git("switch", "--quiet", "main")
        hooked.run("git", "push", "origin", "topic").refused(
            "push to topic blocked", "proof 1 is bad", "--rev", "That is not HEAD"
        )
        hooked.commit()
        hooked.write("proof/1", "bad, but only on disk")
        hooked.run("git", "push", "--quiet").silent()

    def test_every_ref_is_covered(self, hooked):
        hooked.git("branch", "good", hooked.commit())
        tamper(hooked)
        hooked.git("tag", "-a", "v1", "-m", "v1")
        hooked.git("tag", "blob", "HEAD:proof/0")
        said = hooked.run("git", "push", "origin", "good", "blob", "v1", "main").refused().err
        assert [line.split()[3] for line in said.splitlines() if "blocked" in line] in (
            ["refs/tags/v1", "main"],
            ["main", "refs/tags/v1"],
        )

    def test_a_tag_on_a_published_commit_needs_no_evidence(self, hooked):
        hooked.git("tag", "v1")
        hooked.runs()
        hooked.run("git", "push", "--quiet", "origin", "v1").silent()
        assert hooked.runs() == []

    def test_a_deletion_and_an_empty_push_pass(self, hooked):
        hooked.git("push", "--quiet", "origin", "main:old")
        tamper(hooked)
        hooked.run("git", "push", "--quiet", "origin", ":old").silent()
        hooked.hook("push", "origin", "url").silent()

    def test_a_forced_push_starts_at_the_merge_base(self, hooked):
        hooked.git("reset", "--quiet", "--hard", "HEAD~1")
        hooked.commit()
        hooked.run("git", "push", "--quiet", "--force").silent()

    def test_what_the_remote_has_is_not_judged_again(self, hooked):
        tamper(hooked)
        hooked.git("push", "--quiet", "--no-verify")
        hooked.commit()
        hooked.run("git", "push", "--quiet", "origin", "main:new").silent()

    def test_skip_in_push_and_the_remote_branchs_name(self, hooked):
        hooked.configure(evidenceBranches=["main"], checks={"010": {"skipIn": ["push"]}})
        hooked.commit()
        hooked.run("git", "push", "origin", "main:draft").ok("branch draft is outside")
        hooked.run("git", "push").ok("skipIn: 010")
        assert hooked.runs() == ["020", "030"]
        hooked.cli("advance").ok()
        hooked.runs()
        hooked.run("git", "push", "--quiet").silent()
        assert hooked.runs() == ["010", "020", "030", "040"]

    def test_run_by_hand_it_judges_what_git_push_would_send(self, at_m2):
        at_m2.hook("push").silent()
        tamper(at_m2)
        at_m2.hook("push").refused("history is kept")
        at_m2.hook("push", stdin="nonsense\n").refused("not what git sends")

    def test_a_nested_project_that_the_push_leaves_alone_is_not_run(self, hooked):
        (hooked / "nested").standard_project(1)
        hooked.commit()
        (hooked / "nested").cli("advance").ok()
        hooked.git("push", "--quiet")
        hooked.write("notes")
        hooked.commit()
        hooked.runs()
        hooked.git("push", "--quiet")
        assert hooked.runs() == ["010", "020", "030"]


class TestReceive:
    @pytest.fixture(autouse=True)
    def guarded(self, remote):
        remote.write("hooks/pre-receive", "#!/bin/sh\nexec phasegate-hook receive $ALLOW\n").chmod(
            0o755
        )

    def test_it_validates_and_runs_no_project_code(self, at_m2):
        at_m2.write("proof/0", "bad")
        at_m2.configure(mode="observe", activationMode="off")
        at_m2.commit()
        at_m2.run("git", "push", "--quiet").silent()
        culprit = tamper(at_m2)
        at_m2.run("git", "push").refused(
            "pre-receive hook declined", culprit[:7], "history is kept"
        )
        at_m2.run("git", "push", "origin", "main:new").refused("history is kept")
        assert at_m2.runs() == []

    def test_retiring_needs_the_flag(self, at_m2):
        at_m2.git("rm", "--quiet", "-r", ".dsh-ml-phase")
        at_m2.commit()
        at_m2.run("git", "push").refused("--allow-retire")
        at_m2.run("git", "push", env={"ALLOW": "--allow-retire"}).ok("retired")


class TestVerify:
    def test_its_json(self, at_m2):
        answer = at_m2.cli("verify", "--json").ok().json
        (project,) = answer.pop("projects")
        assert answer == {"ok": True, "problems": [], "warnings": []}
        assert (project["project"], project["outcome"], project["evaluation"]["evidenced"]) == (
            ".",
            "verified",
            "M2",
        )
        (project,) = (
            at_m2.cli("verify", "--json", "--no-evidence", "HEAD...HEAD").ok().json["projects"]
        )
        assert (project["outcome"], project["evaluation"]) == ("not-run", None)
        at_m2.cli("verify", "HEAD~3").ok("not-started")

    @pytest.mark.parametrize("base", ["", "0" * 40])
    def test_a_base_that_ci_left_unset_is_no_empty_range(self, at_m2, base):
        at_m2.cli("verify", f"{base}..HEAD").refused("has no base")

    def test_no_defer(self, at_m2):
        at_m2.write("proof/1", "bad")
        at_m2.commit()
        at_m2.cli("defer", "--reason", "later").ok()
        at_m2.cli("verify").ok("deferred at M2")
        at_m2.cli("verify", "--no-defer").refused("--no-defer was given", "proof 1 is bad")
        at_m2.cli("verify", "--no-defer", "--no-evidence").refused("a defer is in force")

    def test_a_mended_breach_is_a_warning(self, at_m2):
        good = at_m2.state
        culprit = tamper(at_m2)
        at_m2.state = good
        at_m2.commit()
        at_m2.cli("verify").ok(f"commit {culprit[:7]}, mended since")

    def test_a_replacement_ref_hides_nothing(self, at_m2):
        at_m2.git("replace", "--graft", tamper(at_m2))
        at_m2.cli("verify").refused("history is kept")

    def test_it_lists_edits_to_the_criteria_of_reached_phases(self, at_m2):
        base = at_m2.head
        at_m2.check("020", "true")
        at_m2.check("040", "true")
        at_m2.write("work/checks/common.sh")
        at_m2.write("work/verify.sh", "true")
        at_m2.configure()
        at_m2.flow(["010", "proof"], ["020"], ["030"], ["040"])
        edit = at_m2.commit()[:7]
        at_m2.flow(["010", "proof"], ["020"], ["030"], ["proof"])
        at_m2.commit()
        warnings = at_m2.cli("verify", f"{base}..", "--json").ok().json["warnings"]
        assert {
            w["file"]: w["message"].removeprefix(f"criteria: commit {edit} ") for w in warnings
        } == {
            "work/checks/020-check.sh": "edited check 020 of M1",
            "work/checks/common.sh": "added a helper of the checks",
            "work/verify.sh": "added the verify entry",
            ".dsh-ml-phase/config.yml": "added the settings",
            PHASES: "edited the exit of M0",
        }

    def test_under_github_actions_it_annotates_and_obeys_no_check(self, at_m2):
        at_m2.check("020", "echo '::error::forged 100%'; exit 1")
        tamper(at_m2)
        lines = at_m2.cli("verify", env={"GITHUB_ACTIONS": "true"}).refused().out.splitlines()
        resume = lines.index(f"::{lines[0].removeprefix('::stop-commands::')}::")
        state_error, check_error, edit = lines[resume + 1 :]
        assert state_error.startswith(
            f"::error file={STATE},line=4,col=3,title=E_INVALID_TRANSITION::"
        )
        line = at_m2.read(PHASES).splitlines().index('     "020"') + 1
        assert check_error.startswith(f"::error file={PHASES},line={line},")
        assert check_error.endswith("forged 100%25")
        assert edit.startswith("::warning file=work/checks/020-check.sh")

    def test_a_shallow_clone_answers_only_what_it_can(self, at_m2):
        clone = at_m2.clone("shallow", "--depth=2")
        clone.cli("verify").refused("E_GIT", "git fetch --unshallow", "fetch-depth: 0")
        clone.cli("verify", "HEAD~5..").refused("git fetch --unshallow")
        clone.cli("verify", "HEAD~1..").ok()
        logged = clone.cli("log", "--json").ok("this clone is shallow").json
        assert [item["commit"] for item in logged] == [clone.head, None, None]

    def test_nothing_to_verify_is_no_pass(self, at_m2, tmp_path):
        at_m2.cli("verify", "--project", "work").refused("E_NO_PROJECT_ROOT")
        Repo.create(tmp_path / "empty").cli("verify").refused("E_GIT")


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
