"""Which commits outside a nested project run its evidence."""

import os

import pytest

from tests.support import posix_only

pytestmark = posix_only


def app_with(repo, links, body="grep -q ok ev/0.txt", artifacts=(), ignore="", **own):
    repo.write("shared/0.txt")
    repo.write("shared/010-check.sh", "true")
    repo.write(".gitignore", ignore)
    app = repo / "app"
    app.flow(["010", *artifacts])
    for link, target in links.items():
        (repo.path / link).parent.mkdir(parents=True, exist_ok=True)
        os.symlink(target.format(top=repo.path), repo.path / link)
    if "app/work/checks" in links:
        app.write("../shared/010-check.sh", body)
    app.single_check(body, *artifacts, checks={"010": own})
    return app


FOLDER = {"app/ev": "../shared"}
CASES = {
    "folder": (FOLDER, {"inputs": ["ev"]}),
    "file": ({"app/ev/0.txt": "../../shared/0.txt"}, {"inputs": ["ev/*.txt"]}),
    "no inputs": (FOLDER, {}),
    "chain": ({"app/ev": "../hop", "hop": "shared"}, {}),
    "absolute": ({"app/ev": "{top}/shared"}, {}),
    "loop": (FOLDER | {"app/a": "../b", "b": "app/a"}, {}),
    "ignored link": (FOLDER, {"ignore": "ev"}),
    "in an ignored input": (
        {"app/ev/0.txt": "../../shared/0.txt"},
        {"ignore": "ev", "inputs": ["ev"]},
    ),
    "in an outer input": (
        {"lib/x": "../shared"},
        {"inputs": ["../lib/**/*.txt"], "body": "grep -q ok ../lib/x/0.txt"},
    ),
    "artifact": (FOLDER, {"artifacts": ["ev/0.txt"], "body": "true"}),
}


@pytest.mark.parametrize(("links", "options"), CASES.values(), ids=CASES)
def test_what_lies_behind_a_link_counts(repo, links, options):
    app_with(repo, links, **options)
    repo.write("README")
    repo.gate().silent()
    assert repo.runs() == []
    repo.write("shared/0.txt", "")
    repo.gate().refused("blocked in app")


@pytest.mark.parametrize(
    ("links", "own"),
    [
        ({"app/work/checks": "../../shared"}, {}),
        ({"app/work/verify.sh": "../../shared/010-check.sh"}, {}),
        ({}, {"launcher": ["sh", "../shared/010-check.sh"]}),
    ],
)
def test_code_from_outside_counts(repo, links, own):
    app_with(repo, links, "true", **own)
    repo.write("shared/010-check.sh", "exit 1")
    repo.gate().refused("blocked in app")


def test_a_link_that_is_gone_counts_also_in_a_push(repo):
    app_with(repo, {"lib/x": "../shared"}, "cat ../lib/*/0.txt", inputs=["../lib/*/0.txt"])
    base = repo.head
    repo.git("rm", "--quiet", "lib/x")
    line = f"refs/heads/main {repo.commit()} refs/heads/main {base}"
    repo.hook("push", "origin", stdin=line).refused("blocked in app")


def test_an_ignore_rule_above_the_project_counts(repo):
    repo.write("app/model.bin")
    app_with(repo, {}, "true", ["model.bin"], ignore="*.bin")
    repo.write(".gitignore", "")
    repo.git("add", ".gitignore")
    repo.hook("commit").refused("model.bin is on disk, but neither")
