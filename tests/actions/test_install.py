import pytest

from tests.support import posix_only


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
