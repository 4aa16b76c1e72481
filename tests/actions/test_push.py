"""Git LFS behind our pre-push hook, and a hook that takes long."""

import shutil

import pytest

from tests.support import needs, posix_only

LOCAL = """
repos:
  - repo: local
    hooks:
      - {id: push, name: push, entry: phasegate-hook push, language: system, always_run: true,
         pass_filenames: false, verbose: true, stages: [pre-push]}
"""


def track(repo, content="weights"):
    repo.git("lfs", "install", "--local", "--skip-repo")
    repo.git("lfs", "track", "*.bin")
    repo.write("model.bin", content)
    repo.commit()


def uploaded(remote):
    return sorted(f.read_text() for f in (remote.path / "lfs/objects").rglob("*") if f.is_file())


@posix_only
@needs("git-lfs")
class TestLfsThatCameLater:
    def test_every_ref_is_uploaded_once_the_gate_passes(self, hooked, remote):
        track(hooked, "one")
        hooked.git("switch", "--quiet", "-c", "topic", "HEAD~1")
        hooked.write("proof/0", "bad")
        track(hooked, "two")
        hooked.run("git", "push", "origin", "main", "topic").refused("proof 0 is bad")
        assert uploaded(remote) == []
        hooked.write("proof/0")
        hooked.commit()
        hooked.git("push", "origin", "main", "topic")
        assert uploaded(remote) == ["one", "two"]
        hooked.cli("doctor").ok()

    def test_a_failed_upload_stops_the_push(self, hooked, remote):
        track(hooked, "lost")
        shutil.rmtree(hooked.path / ".git/lfs/objects")
        track(hooked, "other")
        hooked.run("git", "push").refused("Git LFS did not upload")
        assert remote.head != hooked.head

    def test_uninstall_gives_it_its_own_hook(self, hooked, remote):
        track(hooked)
        hooked.cli("uninstall").ok()
        hooked.git("push")
        assert uploaded(remote) == ["weights"]

    @pytest.mark.parametrize("framework", ["pre-commit", "prek"])
    def test_under_a_framework_the_first_ref_is_uploaded(self, at_m2, remote, framework):
        at_m2.write(".pre-commit-config.yaml", LOCAL)
        # prek fails if the hook that it displaced ends before it has been told the refs.
        at_m2.write(".git/hooks/pre-push", "#!/bin/sh\ncat > /dev/null\n").chmod(0o755)
        at_m2.run(framework, "install", "--hook-type", "pre-push").ok()
        track(at_m2)
        at_m2.run("git", "push").ok("only for refs/heads/main")
        assert uploaded(remote) == ["weights"]
        (fix,) = (
            f["fix"]
            for f in at_m2.cli("doctor", "--json").json["findings"]
            if "LFS" in f["message"]
        )
        at_m2.write(fix.split()[1], '#!/bin/sh\ngit lfs pre-push "$@"\n')
        track(at_m2, "more")
        assert "phasegate uploaded" not in at_m2.run("git", "push").ok().text
        assert uploaded(remote) == ["more", "weights"]
        assert "LFS" not in at_m2.cli("doctor").text

    def test_a_hook_that_cannot_be_relied_on_is_named(self, hooked, remote):
        track(hooked)
        hooked.edit(".git/hooks/pre-push", "python=", "python=/elsewhere #")
        hooked.cli("doctor").refused("another copy of phasegate")
        hooked.write(".git/hooks/pre-push", "#!/bin/sh\nphasegate-hook push\n")
        hooked.cli("doctor").refused("is not told the remote")
        hooked.run("git", "push").refused('phasegate-hook push "$@"')
        hooked.write(".git/hooks/pre-push", '#!/bin/sh\nphasegate-hook push "$@"\n')
        assert "LFS" not in hooked.cli("doctor").text
        hooked.git("push")
        assert uploaded(remote) == ["weights"]


@pytest.mark.parametrize(
    ("url", "is_told"), [("git@example.com:a.git", True), ("https://example.com/a.git", False)]
)
def test_a_long_run_warns_of_the_connection(at_m2, monkeypatch, url, is_told):
    refs = f"refs/heads/main {at_m2.head} refs/heads/main {'0' * 40}\n"
    at_m2.hook("push", "origin", url, stdin=refs).silent()
    monkeypatch.setattr("phasegate_hooks.actions.push.LONG_SECONDS", 0)
    said = at_m2.hook("push", "origin", url, stdin=refs).ok().err
    assert ("exit 141" in said and "ServerAliveInterval" in said) == is_told
