import shutil

import pytest

from phasegate_hooks.views.setup import pin_lines
from tests.support import CONFIG, STATE, entry, posix_only, state
from tests.team import SIGNERS, clone_for
from tests.test_compatibility_captured import clone as released


class TestDoctor:
    def kinds(self, repo, *options):
        return [
            finding["kind"] for finding in repo.cli("doctor", "--json", *options).json["findings"]
        ]

    def test_hooks(self, at_m2):
        at_m2.cli("doctor").refused(
            "pre-merge-commit hook is not installed", "Fix: phasegate install"
        )
        at_m2.cli("install").ok()
        at_m2.cli("doctor", "--inputs").ok("Nothing to mend")

    @pytest.mark.parametrize(
        ("path", "content", "kind", "words"),
        [
            (".dsh-ml-phase/state.lock", "", "lock", "stuck lock"),
            (".git/index.lock", "", "lock", "blocks every commit"),
            ("work/checks/050-new.sh", "", "unlisted", "is in no phase"),
            (
                "work/checks/010-check.sh",
                "#!/usr/bin/env nonesuch",
                "interpreter",
                "needs nonesuch",
            ),
            (CONFIG, "launcher: [nonesuch]", "interpreter", "launcher nonesuch"),
            (
                CONFIG,
                "checks: {010: {inputs: [typo]}, 040: {inputs: [later]}}",
                "inputs",
                '"typo" of check (010)',
            ),
            (CONFIG, "mode: observe", "settings", "block nothing"),
            (CONFIG, "activationMode: off", "settings", "do nothing"),
            (CONFIG, "mode: 1", "invalid", "mode must be"),
            ("work/verify.sh", "echo all checks ran; exit 1", "entry", "ignores -Only"),
            (
                "work/verify.sh",
                'for c in work/checks/$2*; do echo "$c"; done',
                "entry",
                "binds nothing",
            ),
        ],
    )
    def test_each_finding(self, hooked, path, content, kind, words):
        hooked.write(path, content)
        hooked.cli("doctor").refused(words, "Fix: ")
        assert self.kinds(hooked) == [kind]

    def test_a_new_project_has_nothing_to_mend_unless_git_ignores_it(self, repo):
        repo.write(".gitignore", "*-schema.*")
        repo.cli("init").ok("warning: git ignores work/checks/030-schema.check.yml")
        repo.cli("install").ok()
        repo.cli("doctor").refused("git ignores work/checks/030-schema.check.yml")
        repo.write(".gitignore", "")
        repo.cli("doctor").ok()

    def test_plain_hooks_under_a_framework_that_runs_them_again(self, hooked):
        hooked.write(".pre-commit-config.yaml", pin_lines("somewhere", "v1"))
        hooked.run("pre-commit", "install").ok()
        hooked.cli("doctor").refused("runs phasegate twice", "phasegate uninstall")
        hooked.cli("uninstall").ok()
        hooked.cli("doctor").ok()

    def test_hooks_in_gits_config_count_where_git_runs_them(self, at_m2):
        def is_found():
            at_m2.write("proof/0", "bad")
            is_run = at_m2.try_commit().code == 1
            assert self.kinds(at_m2).count("hook") == (0 if is_run else 2 + (not has_push))
            return is_run

        at_m2.git("config", "hook.gate.command", "phasegate-hook commit")
        at_m2.git("config", "hook.sent.command", "phasegate-hook push")
        for name, event in (("gate", "commit"), ("gate", "merge-commit"), ("sent", "push")):
            at_m2.git("config", "--add", f"hook.{name}.event", f"pre-{event}")
        has_push = at_m2.run("git", "hook", "list", "pre-push").code == 0
        assert is_found() == has_push
        at_m2.git("config", "hook.gate.enabled", "false")
        assert not is_found()

    def test_a_hook_that_only_mentions_us_does_not_count(self, hooked):
        hooked.write(".git/hooks/pre-push", "#!/bin/sh\n# phasegate-hook push\n")
        hooked.cli("doctor").refused("pre-push hook is not installed")

    @pytest.mark.parametrize("rule", ["data/", "*.csv"])
    def test_a_clone_that_is_not_meant_to_have_the_data(self, hooked, rule):
        hooked.write(".gitignore", rule)
        hooked.configure(checks={"010": {"inputs": ["data/*.csv"]}})
        hooked.cli("doctor").refused("git config phasegate.mode validate")
        hooked.git("config", "phasegate.mode", "validate")
        hooked.cli("doctor").ok()

    def test_with_attestations_absent_data_matters_only_if_none_holds(self, attesting):
        clone = clone_for(attesting, "reviewer")
        assert self.kinds(clone) == self.kinds(attesting) == ["hook"] * 3
        for repo in (attesting, clone):
            repo.write("code", "ok, but other")
            repo.cli("doctor").refused(
                "(030) cannot be confirmed: code changed", "phasegate attest"
            )

    def test_signers(self, signed, keys, tmp_path):
        def says(**options):
            findings = signed.cli("doctor", "--json", **options).json["findings"]
            return " ".join(it["message"] for it in findings if it["kind"] != "hook")

        assert says() == ""
        (tmp_path / "bin").mkdir()
        for program in ("git", "sh"):
            (tmp_path / "bin" / program).symlink_to(shutil.which(program))
        assert "ssh-keygen is not on PATH" in says(env={"PATH": str(tmp_path / "bin")})
        for key, said in {
            keys / "outsider": "your signing key is not in",
            f"key::{(keys / 'outsider.pub').read_text()}": "your signing key is not in",
            keys / "lost": "lost does not exist",
            "": "git has no SSH signing key",
        }.items():
            signed.git("config", "user.signingkey", key)
            assert said in says()
        signed.git("config", "phasegate.mode", "validate")
        assert says() == ""
        signed.write(SIGNERS, "nobody")
        assert "this is not a signer" in says()
        signed.configure()
        assert "attestations are off" in says()

    def test_an_ignored_state_and_an_old_defer(self, hooked):
        hooked.git("rm", "--quiet", "--cached", STATE)
        hooked.write(".gitignore", "state.json")
        defer = {"reason": "why", "by": "me", "at": "2020-01-01T00:00:00Z"}
        hooked.state = state("M0", entry("M0", "M0", "defer set: why"), defer=defer)
        assert self.kinds(hooked) == ["ignored", "defer"]

    @posix_only
    def test_inputs_exposes_an_incomplete_list(self, hooked):
        (hooked.path / "link").symlink_to("proof")
        hooked.check("020", "grep ok link/1 proof/0")
        hooked.configure(checks={"010": {"inputs": ["proof"]}, "020": {"inputs": ["link/1"]}})
        assert self.kinds(hooked) == []
        hooked.cli("doctor", "--inputs").refused(
            "check (020) passes, but not on its declared inputs", "proof/0", "1 thing"
        )


@posix_only
def test_a_project_that_was_captured_without_the_blind_check_is_told_to_adopt_it(repo):
    released(repo, "folds", with_data=True).cli("install").ok()
    (finding,) = repo.cli("doctor", "--json").refused().json["findings"]
    assert (finding["kind"], finding["fix"].split("`")[1]) == ("blind", "phasegate adopt")
    repo.cli("adopt").ok()
    findings = repo.cli("doctor", "--json").json["findings"]
    assert not {"blind", "unlisted"} & {finding["kind"] for finding in findings}


@posix_only
def test_an_evaluation_needs_no_blind_check(repo):
    released(repo, "evaluation").cli("install").ok()
    repo.cli("doctor").ok("Nothing to mend")
