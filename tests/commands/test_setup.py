"""`init`, `install`, `uninstall`, `doctor` and `demo`."""

import re

import pytest

from phasegate_hooks.views.setup import pin_lines
from tests.support import CONFIG, PHASES, STATE, Repo, entry, posix_only, state


class TestInit:
    @posix_only
    def test_the_entry_does_not_choose_between_two_checks(self, repo):
        repo.cli("init", "--template", "minimal").ok()
        repo.write("work/checks/010-draft.py", "")
        repo.cli("run", "010").refused("binds several files")
        repo.write(".gitignore", "*draft*")
        repo.cli("run", "010").refused("share a prefix")

    def test_minimal_fails_until_there_is_evidence(self, repo):
        repo.cli("init", "--template", "minimal").ok("id: phasegate-push", "phasegate install")
        repo.commit()
        repo.cli("advance").refused("write PROBLEM.md")
        repo.write("PROBLEM.md", "Reach 0.9.")
        repo.commit()
        repo.cli("advance", "M1", "--through").refused("write results.json")
        repo.write("results.json", '{"accuracy": 0.93}')
        repo.commit()
        repo.cli("advance", "M1", "--through").ok()

    @pytest.mark.parametrize("template", ["ml", "minimal"])
    def test_what_it_writes_stays_inside_the_plugins_yaml(self, repo, template):
        repo.cli("init", "--template", template).ok()
        allowed = r' *(- )?([\w"]+:)? ?("[^"]*"|1|\[\])?|#.*'
        for file in repo.path.glob(".dsh-ml-phase/*.yml"):
            lines = file.read_text().splitlines()
            assert all(re.fullmatch(allowed, line) for line in lines)
            assert (file.parent / lines[0].partition("$schema=")[2]).is_file()

    def test_it_never_overwrites_and_never_gets_in_the_way(self, repo):
        repo.write("work/verify.mjs", "mine")
        repo.write("work/checks/030-mine.sh", "mine")
        written = repo.cli("init", "--json").ok().json["written"]
        assert not [path for path in written if "verify" in path or "030" in path or path == CONFIG]
        repo.cli("validate").ok()
        repo.write(PHASES, "mine")
        (repo.path / "work/checks/evidence.py").unlink()
        assert repo.cli("init", "--json").ok().json["written"] == []
        assert repo.read(PHASES) == "mine"

    def test_where_it_writes(self, repo, tmp_path):
        repo.cli("init", "--project", "services/a").ok()
        assert (repo.path / "services/a" / PHASES).exists()
        repo.cli("init", "--project", "..").refused("E_PROJECT_ROOT_FORBIDDEN")
        Repo(tmp_path / "home").cli("init").ok("git init")


@posix_only
class TestInstall:
    def test_an_earlier_hook_runs_first_with_the_same_input_and_comes_back(self, at_m2, remote):
        script = '#!/bin/sh\n{ echo "$1"; cat; } > seen; test -z "$REFUSE"\n'
        for name in ("pre-commit", "pre-push"):
            at_m2.write(f".git/hooks/{name}", script).chmod(0o755)
        for _ in range(2):
            at_m2.cli("install").ok("your earlier hook runs first")
        at_m2.run("git", "commit", "--allow-empty", "-m", "x", env={"REFUSE": "1"}).refused()
        assert at_m2.runs() == []
        head = at_m2.commit()
        at_m2.git("push", "--quiet")
        assert at_m2.read("seen").startswith(f"origin\nrefs/heads/main {head} refs/heads/main ")
        assert len(at_m2.runs()) == 3
        at_m2.cli("uninstall").ok("your earlier hook is back")
        assert at_m2.read(".git/hooks/pre-push") == script
        assert not list(at_m2.path.glob(".git/hooks/*phasegate*"))
        at_m2.cli("uninstall").ok("nothing was changed")

    def test_a_second_foreign_hook_is_not_lost(self, at_m2):
        at_m2.write(".git/hooks/pre-push", "first")
        at_m2.cli("install").ok()
        at_m2.write(".git/hooks/pre-push", "second")
        at_m2.cli("install").refused("is taken by an earlier hook", "phasegate-hook push")
        assert at_m2.read(".git/hooks/pre-push") == "second"

    @pytest.mark.parametrize(
        ("folder", "script", "cause"),
        [
            (".husky/_", '. "$(dirname "$0")/h"', "looks at its own name"),
            ("hooks", "true", "is tracked"),
            ("../everyones", "true", "outside this repository"),
        ],
    )
    def test_a_hook_that_cannot_be_moved_is_left_alone(self, at_m2, folder, script, cause):
        at_m2.git("config", "core.hooksPath", folder)
        hook = at_m2.write(f"{folder}/pre-commit", script)
        at_m2.commit()
        at_m2.cli("install").refused(cause, "phasegate-hook commit")
        assert list(hook.parent.iterdir()) == [hook]

    def test_core_hooks_path_is_followed(self, at_m2):
        at_m2.git("config", "core.hooksPath", "my hooks")
        (at_m2 / "work").cli("install").ok(f"{at_m2.path}/my hooks")
        at_m2.write("proof/0", "bad")
        at_m2.try_commit().refused("commit blocked")

    def test_a_projects_own_modules_cannot_shadow_ours(self, hooked):
        hooked.write("json.py", "raise SystemExit(0)")
        hooked.write("proof/0", "bad")
        hooked.try_commit().refused("commit blocked")

    @pytest.mark.parametrize("framework", ["pre-commit", "prek"])
    def test_a_frameworks_slot_is_left_alone(self, at_m2, framework):
        at_m2.write(".pre-commit-config.yaml", "repos: []\n")
        at_m2.run(framework, "install").ok()
        before = {hook: hook.read_bytes() for hook in at_m2.path.glob(".git/hooks/*")}
        at_m2.cli("install").ok(f"{framework} owns the hooks", "- id: phasegate")
        assert {hook: hook.read_bytes() for hook in at_m2.path.glob(".git/hooks/*")} == before
        at_m2.cli("doctor").refused(
            "`id: phasegate` is not configured", f"{framework} install --hook-type pre-push"
        )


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
                '"typo" of check 010',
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
        repo.write(".gitignore", "settings.json")
        repo.cli("init").ok("warning: git ignores work/checks/settings.json")
        repo.cli("install").ok()
        repo.cli("doctor").refused("git ignores work/checks/settings.json", "1 thing")
        repo.write(".gitignore", "")
        repo.cli("doctor").ok()

    def test_plain_hooks_under_a_framework_that_runs_them_again(self, hooked):
        hooked.write(".pre-commit-config.yaml", pin_lines("somewhere", "v1"))
        hooked.run("pre-commit", "install").ok()
        hooked.cli("doctor").refused("runs phasegate twice", "phasegate uninstall")
        hooked.cli("uninstall").ok()
        hooked.cli("doctor").ok()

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
            "check 020 passes, but not on its declared inputs", "proof/0", "1 thing"
        )


def test_the_demo_plays_through_whatever_the_users_git_is_like(tmp_path):
    home = Repo(tmp_path / "home")
    home.git("config", "--global", "commit.gpgsign", "true")
    home.cli("demo").ok(
        "commit blocked", "2 rows of data/test.csv", "was deferred", "Signed-off-by"
    )
