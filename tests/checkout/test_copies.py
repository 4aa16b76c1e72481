"""A look at the past cannot write into the user's files."""

import os
import sys

import pytest

from phasegate_hooks.checkout import budgets, private
from tests.support import needs, posix_only

pytestmark = posix_only


def past(repo, body, *options, **settings):
    """HEAD's check is `body`, and the one on disk fails."""
    repo.single_check(f"set -e\n{body}", **settings)
    repo.check("010", "exit 1")
    (blocker,) = repo.cli("explain", "--json", *options).ok().json["blockers"]
    return blocker["history"]


def test_old_code_reads_everything_and_changes_nothing(repo, tmp_path):
    repo.write(".gitignore", "data/\nignored-*\nnode_modules/\n.dvc/cache/\n.venv/")
    repo.run(sys.executable, "-m", "venv", "--without-pip", ".venv").ok()
    own = ["data/rows", "node_modules/x", ".dvc/cache/blob", "../out/file", "../far/file"]
    files = [*map(repo.write, own), repo.path / ".venv/pyvenv.cfg"]
    links = {
        "ignored-out": "../out",
        "tracked-out": tmp_path / "out",
        "ignored-file": "../far/file",
        "ignored-abs": repo.path / "data",
        "data/cached": "../.dvc/cache/blob",
        "data/null": os.devnull,
        "../out/on": "../far",
        "../out/back": repo.path / "data",
        "../out/loop": ".",
        "../out/dangling": "../far/new",
    }
    for name, target in links.items():
        (repo.path / name).symlink_to(target)
    before = [(file.read_bytes(), file.stat().st_ctime_ns) for file in files]
    paths = """data/rows node_modules/x data/cached ignored-out/file tracked-out/loop/file \\
        ignored-file ignored-abs/rows ignored-out/on/file ignored-out/back/rows"""
    body = f"""
        for path in {paths}; do grep ok $path; echo ok, but old > $path; done
        test "$(.venv/bin/python -c 'import sys; print(sys.prefix)')" = {repo.path}/.venv
        for path in .venv/pyvenv.cfg .venv/new ignored-out/dangling data/null; do echo > $path; done
        rm -r data/* ignored-out/* node_modules/*
    """
    assert past(repo, body)["alreadyFailing"] is False
    assert [(file.read_bytes(), file.stat().st_ctime_ns) for file in files] == before
    assert not any(path.exists() for path in (tmp_path / "far/new", repo.path / ".venv/new"))


@needs("git-lfs")
def test_a_large_lfs_file_is_not_shared_either(repo, monkeypatch):
    monkeypatch.setattr(private, "LARGEST_COPIED_FILE", 0)
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    repo.write("model.bin", "real weights")
    assert past(repo, "grep real model.bin; echo old > model.bin")["alreadyFailing"] is False
    assert repo.read("model.bin") == "real weights"


@pytest.fixture
def data(repo):
    repo.write(".gitignore", "data/")
    for path in ("data/labels", *(f"data/images/{n}" for n in range(9))):
        repo.write(path)
    return repo


@pytest.mark.parametrize("limit", ["MOST_COPIED_BYTES", "MOST_COPIED_FILES"])
def test_it_is_not_run_on_too_much_data_and_says_so(data, monkeypatch, limit):
    monkeypatch.setattr(budgets, limit, 5)
    history = past(data, "true", "--bisect")
    assert (history["alreadyFailing"], history["bisect"], data.runs()) == (None, None, ["010"])
    data.cli("explain").ok("It was not run on earlier commits", "data/", history["pastNotRun"])


def test_only_inputs_count_and_a_pass_without_the_rest_is_not_cached(data, monkeypatch):
    monkeypatch.setattr(budgets, "MOST_COPIED_FILES", 5)
    monkeypatch.setattr(budgets, "SMALL_FOLDER", 5)
    body, checks = "grep ok data/labels; test ! -e data/images", {"010": {"inputs": ["data/l*"]}}
    assert past(data, body, checks=checks)["alreadyFailing"] is False
    assert data.evidenced("--rev", "HEAD") is None


def test_reflinks_take_none_of_the_budget(data, monkeypatch):
    monkeypatch.setattr(budgets, "MOST_COPIED_BYTES", 0)
    monkeypatch.setattr(budgets, "_reflink", lambda old, new: os.write(new, os.read(old, 99)))
    assert past(data, "grep ok data/images/8")["alreadyFailing"] is False


@pytest.mark.parametrize("isolation", ["auto", "off"])
def test_no_command_lets_an_old_check_overwrite_the_model(repo, isolation):
    repo.write(".gitignore", "/models\n")
    model = repo.write("models/m.bin", "today's")
    start = repo.commit()
    repo.single_check("echo old > models/m.bin", isolation=isolation)
    repo.git("tag", "v1", old := repo.head)
    repo.check("010", "true")
    repo.commit()
    for command in ("verify v1", "status --rev v1", f"report {start}..v1", "explain --rev v1"):
        repo.cli(*command.split()).ok()
        assert (model.read_text(), "010!" in repo.runs()) == ("today's", True), command
    repo.hook("push", stdin=f"a {old} refs/heads/old {start}\n").ok()
    assert (model.read_text(), repo.runs()) == ("today's", ["010!"])
