"""A check sees the subject, and gives the same verdict in place and in the private checkout."""

import shutil

import pytest

from phasegate_hooks.checkout import private
from tests.support import Repo, needs, posix_only

CHECKOUT = ".git/phasegate/checkout"


def in_both_places(repo, expected="M0"):
    """Judge HEAD with a clean working tree, then with an untracked file that forces isolation."""
    repo.runs()
    assert repo.evidenced("--rev", "HEAD") == expected
    stray = repo.write("stray")
    before = repo.work(), (repo.path / repo.git("rev-parse", "--git-path", "index")).read_bytes()
    assert repo.evidenced("--rev", "HEAD") == expected
    assert (repo.path / repo.git("rev-parse", "--git-path", "index")).read_bytes() == before[1]
    assert (repo.work(), repo.runs()) == (before[0], ["010", "010!"])
    stray.unlink()


def test_each_subject_brings_its_own_files_and_settings(at_m2):
    at_m2.write("proof/2", "bad")
    at_m2.configure(jobs=1)
    at_m2.git("add", ".")
    at_m2.write("proof/1", "bad")
    assert [at_m2.evidenced(*s) for s in ([], ["--staged"], ["--rev", "HEAD"])] == [
        "M0",
        "M1",
        "M3",
    ]
    at_m2.configure(jobs="broken")
    at_m2.check("010", "exit 1")
    assert at_m2.evidenced("--staged") == "M1"


def test_a_check_with_inputs_stays_in_place_while_they_are_the_same(ready):
    ready.configure(checks={"010": {"inputs": ["proof/0"]}, "020": {"inputs": ["proof/1"]}})
    ready.commit()
    ready.write("proof/1", "ok, changed")
    ready.cli("status", "--staged", "--verbose").ok("proof/1 on disk differs from the index")
    assert ready.runs() == ["010", "020!", "030!", "040!"]


@pytest.mark.parametrize(("isolation", "place"), [("auto", "010"), ("strict", "010!")])
def test_only_the_commit_hook_overlooks_untracked_files(repo, isolation, place):
    repo.single_check("true", isolation=isolation).write("notes")
    repo.hook("commit").silent()
    repo.hook("push").silent()
    repo.cli("verify").ok()
    assert repo.runs() == [place, "010!", "010!"]


def test_a_file_that_the_commit_stops_tracking_is_not_overlooked(at_m2):
    at_m2.git("rm", "--quiet", "--cached", "proof/1")
    at_m2.hook("commit").refused("proof 1 is bad")


def test_isolation_off_runs_in_place_and_warns(repo):
    repo.write("proof", "bad")
    repo.single_check("grep -q ok proof", isolation="off", checks={"010": {"inputs": ["proof"]}})
    repo.write("proof", "ok")
    repo.hook("commit").ok("isolation is off, and proof on disk differs")
    repo.git("checkout", "proof")
    repo.hook("commit").refused()


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_miss_proves_nothing(at_m2, flag):
    at_m2.write("proof/1", "bad")
    at_m2.commit()
    at_m2.git("update-index", flag, "proof/1")
    at_m2.write("proof/1", "ok")
    at_m2.hook("commit").refused("proof 1 is bad")


@posix_only
def test_ignored_data_is_there_as_real_folders_and_is_taken_away(repo):
    repo.write(".gitignore", "data/\n*.bin\n.venv/\nnode_modules\n")
    rows = repo.write("data/deep/rows")
    (repo.path / "data/empty").mkdir()
    for path in (
        "mixed/a.bin",
        "mixed/tracked",
        ".venv/pyvenv.cfg",
        "node_modules/x",
        "data/__pycache__/x",
    ):
        repo.write(path)
    repo.single_check("""
        set -e
        test "$(find data mixed -type f -not -path '*cache*' | wc -l)" -eq 3
        test -d data/empty -a -f .venv/pyvenv.cfg -a -f node_modules/x
        python3 -c 'from pathlib import *; Path("data/deep/rows").resolve().relative_to(Path.cwd())'
        test -z "$(git status --porcelain)"
        if test -L .venv; then test "$UV_NO_SYNC" = 1; rm -r data; fi
    """)
    in_both_places(repo)
    assert (rows.read_text(), rows.stat().st_nlink) == ("ok\n", 1)
    assert {p.name for p in (repo.path / CHECKOUT).iterdir()} == {
        ".dsh-ml-phase",
        ".gitignore",
        "mixed",
        "work",
    }


@posix_only
def test_links_lead_to_the_same_places(repo, tmp_path):
    repo.write("../outside/file")
    repo.write("inside/file")
    repo.write(".gitignore", "ignored-*")
    links = {
        "up": "../outside",
        "ignored-up": "../outside",
        "ignored-in": "inside",
        "ignored-abs": repo.path / "inside",
    }
    for name, target in links.items():
        (repo.path / name).symlink_to(target)
    repo.single_check(
        "grep ok up/file ignored-up/file && test ignored-abs -ef inside -a ignored-in -ef inside"
    )
    in_both_places(repo)
    in_both_places(repo)


def test_a_file_that_the_subject_tracks_wins_over_an_ignored_one(repo):
    repo.write("data/rows")
    repo.write("out")
    old = repo.single_check("grep ok data/rows out").head
    repo.git("rm", "--quiet", "-r", "data", "out")
    repo.write(".gitignore", "data/\nout/")
    repo.commit()
    repo.write("data/rows", "bad")
    repo.write("out/now-a-folder")
    assert (repo.evidenced("--rev", old), repo.read("data/rows")) == ("M0", "bad")


def test_git_works_in_the_checkout_and_cannot_reach_the_users_repository(repo):
    repo.write(".gitattributes", "kept export-ignore")
    repo.write("kept")
    repo.single_check("""
        set -e
        test "$(git describe --tags)" = v1 -a -f kept
        case $PWD in */checkout) git tag mine; git config my.key 1
            echo x > kept; git commit -qam x;; esac
    """)
    repo.git("tag", "v1")
    in_both_places(repo)
    in_both_places(repo)
    assert (repo.git("tag"), repo.run("git", "config", "my.key").code) == ("v1", 1)


@pytest.mark.parametrize(
    "setup",
    [
        ["init --object-format=sha256"],
        ["init", "config index.version 4", "config core.splitIndex true"],
        ["init", "config core.autocrlf true", "config diff.autoRefreshIndex false"],
    ],
    ids=["sha256", "split index", "autocrlf"],
)
def test_other_kinds_of_repository(tmp_path, setup):
    repo = Repo.create(tmp_path / "répo [1] 'x'", *setup[0].split()[1:])
    for command in setup[1:]:
        repo.git(*command.split())
    repo.write(".gitattributes", "*.sh eol=lf")
    repo.write("proof")
    repo.flow(["010"])
    repo.check("010", "grep -q ok proof")
    repo.configure(checks={"010": {"inputs": ["pro*"]}})
    repo.cli("install").ok()
    repo.commit()
    repo.cli("advance").ok()
    repo.write("proof", "bad")
    repo.git("add", "proof")
    repo.write("proof", "ok again")
    repo.run("git", "commit", "-m", "x").refused("in a private checkout")
    repo.cli("verify").ok()
    assert len(repo.cli("log", "--json").json) == 1


def test_a_sparse_checkout_is_judged_whole(at_m2):
    at_m2.git("update-index", "--refresh")
    at_m2.git("sparse-checkout", "set", "--cone", "--sparse-index", ".dsh-ml-phase", "work")
    assert not (at_m2.path / "proof").exists()
    at_m2.cli("advance").ok()
    assert at_m2.runs() == ["010!", "020!", "030!", "040!"]
    assert not (at_m2.path / "proof").exists()


def test_in_a_linked_worktree_a_checks_git_init_harms_nothing(repo):
    repo.write("proof")
    repo.single_check('grep -q ok proof && cd "$(mktemp -d "$HOME/XXXX")" && git init -q')
    repo.cli("install").ok()
    repo.git("worktree", "add", "--quiet", "../linked")
    linked = repo / "../linked"
    linked.write("proof", "ok, again")
    linked.run("git", "commit", "-qam", "good").ok()
    linked.write("proof", "bad")
    linked.run("git", "commit", "-qam", "bad").refused("commit blocked")
    linked.cli("defer", "--reason", "why").ok()
    assert (repo.git("config", "core.bare"), repo.state.get("defer")) == ("false", None)


class TestSubmodules:
    @pytest.fixture
    def parent(self, repo, tmp_path):
        inner = Repo.create(tmp_path / "inner")
        inner.write("rows")
        inner.write(".gitignore", "model")
        inner.commit()
        repo.git("submodule", "--quiet", "add", inner.path, "lib")
        repo.git("config", "submodule.recurse", "true")
        repo.write("lib/model")
        return repo

    def test_a_clean_one_can_be_walked_and_holds_artifacts(self, parent):
        parent.single_check(
            'test -n "$(find . -path ./lib/rows)" -a -f lib/model', "lib", "lib/rows", "lib/model"
        )
        in_both_places(parent)
        assert (parent / "lib").git("rev-parse", "--show-toplevel") == str(parent.path / "lib")
        assert not (parent.path / CHECKOUT / "lib/rows").exists()

    def test_a_dirty_one_is_judged_as_committed_and_never_cached(self, parent):
        parent.single_check("grep -q ok lib/rows", checks={"010": {"inputs": ["lib/rows"]}})
        parent.write("lib/rows", "bad")
        for _ in range(2):
            parent.cli("status", "--staged", "-v").ok(
                "backed by the evidence", "submodule lib is dirty"
            )
        assert (parent.runs(), parent.evidenced()) == (["010!", "010!"], None)

    def test_one_that_is_not_checked_out_says_so(self, parent):
        clone = parent.single_check("true", "lib/rows").clone("clone")
        clone.write("stray")
        clone.hook("push").refused("git submodule update --init")


@needs("git-lfs")
class TestLfs:
    @pytest.fixture
    def lfs(self, repo):
        repo.git("lfs", "install", "--local")
        repo.git("lfs", "track", "*.bin")
        repo.write("model.bin", "real weights")
        return repo.single_check("grep -q real model.bin", "model.bin", checks={})

    @pytest.mark.parametrize("largest_copied", [0, 1000])
    def test_content_is_real_and_no_copy_is_kept(self, lfs, monkeypatch, largest_copied):
        monkeypatch.setattr(private, "LARGEST_COPIED_FILE", largest_copied)
        in_both_places(lfs)
        lfs.write("model.bin", "other weights")
        assert lfs.evidenced("--staged") == "M0"
        kept = (file for file in (lfs.path / CHECKOUT).rglob("*") if file.is_file())
        assert not any(b"weights" in file.read_bytes() for file in kept)

    def test_a_missing_object_fails_the_check_and_not_the_checkout(self, lfs):
        shutil.rmtree(lfs.path / ".git/lfs/objects")
        lfs.write("model.bin", "other weights")
        lfs.hook("commit").refused("E_CHECK_FAILED")

    def test_its_pre_push_hook_still_runs(self, lfs, tmp_path):
        bare = Repo.create(tmp_path / "bare", "--bare")
        lfs.cli("install").ok("your earlier hook runs first")
        lfs.git("push", "--quiet", bare.path.as_uri(), "main")
        assert any(file.is_file() for file in (bare.path / "lfs/objects").rglob("*"))


def test_the_disk_that_it_keeps_is_bounded(repo, monkeypatch):
    repo.write("large", "x" * (private.LARGEST_KEPT_FILE + 1))
    repo.single_check("test -s large")
    for _ in range(2):
        in_both_places(repo)
        assert (repo.path / CHECKOUT / "work").exists()
        assert not (repo.path / CHECKOUT / "large").exists()
    monkeypatch.setattr(private, "LARGEST_KEPT_CHECKOUT", 10)
    in_both_places(repo)
    assert not (repo.path / CHECKOUT).exists()


@posix_only
@pytest.mark.parametrize(
    "damage",
    [
        "echo junk > private.index",
        "touch private.index.lock",
        "rm -r checkout",
        "rm -r checkout; touch checkout",
        "rm -r checkout; ln -s ../.. checkout",
        "echo bad > checkout/proof; touch checkout/extra checkout/.git",
    ],
)
def test_a_damaged_one_mends_itself(repo, damage):
    repo.write("proof")
    in_both_places(repo.single_check("grep -q ok proof && test ! -e extra"))
    (repo / ".git/phasegate").run("sh", "-c", damage).ok()
    in_both_places(repo)


@posix_only
@pytest.mark.parametrize(
    "wreck", ["rm -r .git; mkdir -p a/b; chmod 0 a", "cd ..; rm -r checkout; ln -s ../.. checkout"]
)
def test_a_check_may_wreck_it(repo, wreck):
    repo.single_check(f"case $PWD in */checkout) {wreck};; esac")
    in_both_places(repo)
    in_both_places(repo)


def test_line_ends_that_git_converts_are_the_users_in_both_places(repo):
    repo.write(".gitattributes", "* text=auto")
    repo.write("rows.csv", b"a\r\n")
    in_both_places(repo.single_check("test $(wc -c < rows.csv) = 3"))
    repo.write("rows.csv", b"changed\r\n")
    assert repo.evidenced("--rev", "HEAD") is None
