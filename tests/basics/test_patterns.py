import itertools

import pytest

from phasegate_hooks.basics.paths import join
from phasegate_hooks.basics.patterns import Helpers, Pattern

FILES = [
    "a.py",
    "b.txt",
    ".h",
    "src/a.py",
    "src/x/b.py",
    "src/x/y/c.txt",
    "d[1]/e 1.py",
    "src2/a.py",
]
SEGMENTS = [
    "src",
    "*",
    "**",
    "*.py",
    "?.*",
    "[a-b].*",
    "[!a]*",
    "[^a]*",
    "x",
    "d\\[1]",
    "*[[:digit:]]*",
]


def test_patterns_select_what_git_does_and_all_in_a_matched_folder(repo):
    for path in FILES:
        repo.write(path)
    repo.git("add", ".")
    pairs = map("/".join, itertools.product(SEGMENTS, repeat=2))
    for glob in [
        *SEGMENTS,
        *pairs,
        "src/**/*.py",
        "**/x/**/*.txt",
        "d[1]",
        "./src/",
        "src/x/../a.py",
    ]:
        specs = (f":(glob){glob}", f":(glob){glob.rstrip('/')}/**")
        expected = set(filter(None, repo.git("ls-files", "-z", "--", *specs).split("\0")))
        pattern = Pattern("", glob)
        assert {path for path in FILES if pattern.matches(path)} == expected, glob
        for folder, _, name in (path.rpartition("/") for path in FILES):
            assert pattern.among(folder, [name]) == [name] * pattern.matches(join(folder, name))
        assert all(pattern.reaches(path.rpartition("/")[0]) for path in expected), glob


def test_the_base_is_literal_and_can_be_left():
    assert Pattern("a[1]", "*.py").matches("a[1]/x.py")
    assert not Pattern("a[1]", "*.py").matches("a1/x.py")
    assert Pattern("services/a", "../lib").matches("services/lib/x.py")


@pytest.mark.parametrize("glob", ["../../x", "../../../p/x", "*/../x"])
def test_a_pattern_can_leave_the_repository(glob):
    assert Pattern("p", glob).leaves_repository


def test_folders_that_cannot_match_are_not_entered():
    assert not Pattern("", "*.toml").reaches("data")
    assert not Pattern("", "src/*/x").reaches("src/a/b")


@pytest.mark.parametrize("glob", ["caf\u00e9*", "cafe\u0301*", "caf?.csv"])
def test_an_accent_matches_as_one_character_or_as_two(glob):
    names = ["caf\u00e9.csv", "cafe\u0301.csv"]
    assert Pattern("data", glob).among("data", [*names, "tea.csv"]) == names


def test_bytecode_is_never_an_input():
    assert not Pattern("", "src").matches("src/__pycache__/a.pyc")


def test_helpers_are_the_unnumbered_files():
    names = ["010-a.py", "common.py", "0100-a.py", "lib/020-b.py"]
    assert [n for n in names if Helpers("work/checks").matches(f"work/checks/{n}")] == names[1:]


def test_a_pattern_made_for_backtracking_is_answered():
    assert not Pattern("", "**/" * 40 + "*a" * 40 + "b").matches("a/" * 40 + "a" * 200)
