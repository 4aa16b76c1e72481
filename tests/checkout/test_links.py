"""Ignored files in the private checkout: inputs are always real, and the rest stays in reach."""

import os
import tempfile
from pathlib import Path

import pytest

from phasegate_hooks.checkout import budgets
from tests.support import CONFIG, Repo, posix_only

pytestmark = posix_only


def walks(folder, files):
    return f'test "$(find {folder} -type f | wc -l)" -eq {files}'


@pytest.fixture
def data(repo, monkeypatch):
    """`apart` gives it checks, each of which has to run in the private checkout."""
    monkeypatch.setattr(budgets, "SMALL_FOLDER", 3)
    repo.write(".gitignore", "data/\nnode_modules/")
    large = [f"{folder}/{n}" for folder in ("data/large", "data/other") for n in range(4)]
    for path in (*large, "data/small/0", "data/labels", "node_modules/x"):
        repo.write(path)
    return repo


def apart(repo, *checks):
    """Each check is its body, and its inputs or None."""
    prefixes = [f"0{n + 1}0" for n in range(len(checks))]
    repo.flow(prefixes)
    settings = {}
    for prefix, (body, inputs) in zip(prefixes, checks, strict=True):
        repo.check(prefix, f"set -e\n{body}")
        settings[prefix] = {} if inputs is None else {"inputs": ["code", *inputs]}
    repo.configure(checks=settings)
    repo.write("code")
    repo.commit()
    repo.write("code", "not staged")


def judged(repo):
    return repo.evidenced("--staged"), repo.runs()


def test_a_large_folder_is_linked_whole_until_a_check_needs_it(data):
    apart(
        data,
        (f"test -L data/large; grep ok data/large/0; {walks('data/small', 1)}", ["data/labels"]),
        (f"test -L data/other; {walks('data/large', 4)}", ["data/l*/[0-2]"]),
        (walks("node_modules", 1), ["node_modules"]),
        (f'{walks("data", 10)}; test -z "$(git status --porcelain)"', None),
    )
    assert judged(data) == ("M0", ["010!", "020!", "030!", "040!"])
    assert judged(data) == ("M0", ["040!"])
    assert {file.stat().st_nlink for file in data.path.glob("data/*/*")} == {1}


def test_a_pass_stands_while_its_inputs_are_linked_whole_for_another(data):
    apart(data, ("true", []), ("true", ["data/large"]))
    assert judged(data) == ("M0", ["010!", "020!"])
    data.check("010", "test -L data")
    data.git("add", "work")
    assert judged(data) == ("M0", ["010!"])


def test_what_a_check_wrote_into_a_whole_folder_is_among_its_outputs(data):
    apart(data, ("echo ok > data/large/made", []), ("grep ok data/large/made", ["data/large"]))
    assert judged(data) == ("M0", ["010!", "020!"])
    assert judged(data) == ("M0", [])
    data.write("data/large/made", "bad")
    assert judged(data) == ("M0", ["010!", "020!"])


def test_an_input_that_was_swapped_and_put_back_is_not_cached(data):
    swap = "mv data/labels away; echo ok > data/labels; grep ok data/labels; mv away data/labels"
    data.write("data/labels", "bad")
    apart(data, (swap, ["data/labels"]))
    assert [judged(data), judged(data)] == [("M0", ["010!"])] * 2


def test_links_follow_what_a_check_in_place_does_to_the_data(data):
    changes = """cd data; echo new > new; mv new labels; rm small/0 large/0; mkdir large/0
        echo ok > large/0/x; echo ok > small/1"""
    after = f"""grep new data/labels; test ! -e data/small/0; grep ok data/large/0/x data/small/1
        {walks("data -links 2", 10)}"""
    apart(data, ("true", None), (changes, []), (after, None))
    data.configure(checks={"020": {"inputs": ["work"]}})
    data.git("commit", "-qm", "020 runs in place", CONFIG)
    assert judged(data) == ("M0", ["010!", "020", "030!"])
    assert {f.stat().st_nlink for f in data.path.glob("data/**/*") if f.is_file()} == {1}


def test_a_link_that_leaves_and_comes_back_leads_into_the_checkout(data):
    (data.path / "data/code").symlink_to("../../repo/code")
    apart(data, ("grep ok data/code", None))
    assert judged(data) == ("M0", ["010!"])


class TestWithoutHardLinks:
    @pytest.fixture(autouse=True)
    def refused(self, monkeypatch):
        def refuse(*_, **__):
            raise OSError(18, "Invalid cross-device link")

        monkeypatch.setattr(os, "link", refuse)

    def test_inputs_are_copied_and_the_pass_is_cached(self, data):
        apart(
            data,
            (f"{walks('data/large', 4)}; grep ok data/labels", ["data/large"]),
            (walks("data/labels", 1), ["data/labels"]),
        )
        assert [judged(data), judged(data)] == [("M0", ["010!", "020!"]), ("M0", [])]
        data.cli("advance").ok()

    def test_a_copy_that_a_check_changed_proves_nothing_about_the_original(self, data):
        data.write("data/labels", "bad")
        apart(data, ('eval "$ALSO"', None), ("grep ok data/labels", ["data/labels"]))
        data.cli("status", "--staged", env={"ALSO": "echo ok > data/labels"}).ok()
        assert data.runs() == ["010!", "020!"]
        assert judged(data) == (None, ["010!", "020!"])

    def test_too_much_is_refused_with_the_way_on(self, data, monkeypatch):
        monkeypatch.setattr(budgets, "MOST_COPIED_BYTES", 5)
        apart(data, ("true", ["data/large"]))
        data.cli("status", "--staged").refused("data/large/", "cannot be hard-linked", "stash")
        data.git("stash")
        assert judged(data) == ("M0", ["010"])


@pytest.mark.skipif(not os.path.isdir("/dev/shm"), reason="needs a second file system")
def test_a_worktree_on_another_file_system_has_its_checkout_beside_it(repo):
    repo.write(".gitignore", "data/")
    apart(repo, (f"{walks('data -links 2', 1)}; grep ok code", ["data"]))
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        linked = Repo(Path(folder, "linked"))
        repo.git("worktree", "add", "--quiet", linked.path)
        linked.write("data/rows")
        linked.write("code", "bad")
        assert [judged(linked), judged(linked)] == [("M0", ["010"]), ("M0", [])]
        assert os.listdir(folder) == ["linked"]
