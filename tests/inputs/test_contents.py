import hashlib
import os
import shutil
from unittest import mock

import pytest

from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree, WorkingTree
from phasegate_hooks.inputs import contents, hashes
from tests.support import needs, posix_only


def ask(repo, question, staged=True):
    with Repository.discover(repo.path) as opened:
        subject = Tree.staged(opened) if staged else WorkingTree(opened)
        return question(contents.Contents(subject, Disk(opened), Progress()))


def manifest(repo, *inputs, root="", staged=True):
    patterns = {text: Pattern(root, text) for text in inputs}
    return ask(repo, lambda it: it.manifest(root, patterns), staged)


@pytest.fixture
def filled(repo):
    repo.write(".gitignore", "/data\n__pycache__\n")
    for path in ("src/a.py", "data/b/2.csv", "data/a.csv", "data/b-c"):
        repo.write(path, path)
    repo.commit()
    return repo


@needs("sha256sum")
def test_tracked_files_go_by_git_and_ignored_ones_by_sha256sum(filled):
    for litter in ("data/.DS_Store", "data/.cache/x", "data/b/__pycache__/x", "src/__pycache__/x"):
        filled.write(litter)
    listing = (filled / "data").run("sh", "-c", "sha256sum a.csv b-c b/2.csv | sha256sum").out
    assert manifest(filled, "src", "data", "data/a.csv", "gone") == (
        Resource("data", "sha256", listing[:64], 3),
        Resource("data/a.csv", "sha256", filled.run("sha256sum", "data/a.csv").out[:64]),
        Resource("src/a.py", "gitBlob", filled.git("rev-parse", "HEAD:src/a.py")),
    )


@posix_only
def test_it_is_the_same_in_a_clone_with_other_line_ends_and_linked_data(filled, tmp_path):
    filled.write("src/b.py", "one\ntwo\n")
    filled.commit()
    clone = filled.clone("clone", "--config", "core.autocrlf=true")
    (clone.path / "data").symlink_to(shutil.copytree(filled.path / "data", tmp_path / "store"))
    (tmp_path / "store/b/loop").symlink_to("..")
    inputs = ("src/*.py", "data", "data/**/*.csv", "data/b/2.csv")
    assert manifest(clone, *inputs, staged=False) == manifest(filled, *inputs)


@posix_only
@pytest.mark.parametrize("staged", [True, False])
def test_a_committed_link_counts_by_what_it_leads_to(filled, staged):
    (filled.path / "app").mkdir()
    for name, target in {"code": "../src", "rows": "../data/b", "self": "."}.items():
        (filled.path / "app" / name).symlink_to(target)
    filled.commit()
    before = manifest(filled, ".", "../src", root="app", staged=staged)
    assert [it.name for it in before] == [".", "../src/a.py", "code/a.py"]
    filled.write("data/b/2.csv", "other")
    assert manifest(filled, ".", "../src", root="app", staged=staged)[0] != before[0]


def test_the_working_tree_has_the_manifest_that_adding_it_all_would_give(filled):
    filled.write('src/new "odd".py' if os.name != "nt" else "src/new.py")
    filled.write("src/deep/b.py")
    (filled.path / "src/a.py").unlink()
    on_disk = manifest(filled, "src", staged=False)
    assert len(on_disk) == 2
    filled.git("add", "--all")
    assert manifest(filled, "src") == on_disk


def test_many_tracked_files_become_one_listing(filled, monkeypatch):
    monkeypatch.setattr(contents, "MOST_LISTED", 0)
    (before,) = manifest(filled, "src")
    filled.write("src/a.py", "changed")
    (after,) = manifest(filled, "src", staged=False)
    assert (after[:2], after.files, after != before) == (("src", "gitListing"), 1, True)


@pytest.mark.parametrize("staged", [True, False])
def test_the_sha256_of_an_input_is_the_same_tracked_or_ignored(filled, staged):
    filled.write("data/large", b"x" * (2**20 + 1))
    (ignored,) = manifest(filled, "data")
    filled.write(".gitignore", "")
    filled.commit()
    assert ask(filled, lambda it: it.sha256("", "data"), staged) == ignored
    assert ask(filled, lambda it: it.sha256("", "gone"), staged) is None


@pytest.mark.parametrize("damage", [None, b"not a database" * 100])
def test_a_file_is_read_once_until_its_bytes_change(filled, monkeypatch, damage):
    monkeypatch.setattr(hashes, "open", opened := mock.Mock(wraps=open), raising=False)
    if damage:
        manifest(filled, "data/b-c")
        filled.damage_store(damage)
        opened.reset_mock()
    manifest(filled, "data", "data/a.csv")
    manifest(filled, "data/*")
    assert opened.call_count == 3
    was = (filled.path / "data/a.csv").stat()
    os.utime(filled.write("data/a.csv", "DATA/A.CSV"), ns=(was.st_atime_ns, was.st_mtime_ns))
    (found,) = manifest(filled, "data/a.csv")
    assert (found.digest, opened.call_count) == (hashlib.sha256(b"DATA/A.CSV").hexdigest(), 4)


def test_an_accent_in_a_name_may_be_stored_either_way_and_each_file_counts(filled):
    composed, decomposed = "data/caf\u00e9", "data/cafe\u0301"
    file = filled.write(composed)
    before = manifest(filled, "data")
    file.rename(filled.path / decomposed)
    assert manifest(filled, "data") == before
    if file.exists():
        return  # This file system takes the two for one name.
    seen = set()
    for one, other in ("aa", "ab", "cb"):
        filled.write(composed, one)
        filled.write(decomposed, other)
        seen.add(manifest(filled, "data"))
    assert len(seen) == 3
