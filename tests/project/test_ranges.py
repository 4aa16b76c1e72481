"""The plain push hook and `receive`."""

import pytest

from tests.support import entry, state, tamper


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
        hooked.run("git", "push", "--quiet", "origin", "main:draft").silent()
        assert hooked.runs() == []
        hooked.run("git", "push").ok("because of skipIn")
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


def test_a_commit_that_changes_only_a_metrics_code_is_visited(repo):
    repo.flow(["010"])
    repo.builtin("010", "acceptance")
    repo.describe(metrics={"top": {"function": "src/metrics.py:top"}}, accept={"top": {"min": 0.3}})
    repo.write("src/metrics.py", "def top(labels, predictions): return 0.1\n")
    repo.state = state("M0", entry(None, "M0"))
    repo.commit()
    repo.cli("verify", "--no-evidence").ok()
    repo.edit("src/metrics.py", "0.1", "0.5")
    repo.commit()
    repo.cli("verify", "--no-evidence").refused("metrics.top.code went from")
