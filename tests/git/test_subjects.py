"""The index's paths are worked out from HEAD's, and must be those that git lists."""

import pytest

from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree
from tests.support import posix_only

pytestmark = posix_only

SUBMODULE = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),m/.dsh-ml-phase"
STEPS = [
    ("mkdir -p a/.dsh-ml-phase; touch a/.dsh-ml-phase/x a/.dsh-ml-phase/y; git add a", ["a"]),
    ("git rm -qf a/.dsh-ml-phase/x", ["a"]),
    ("git mv a b", ["b"]),
    ("git rm -qrf b; mkdir b; touch b/.dsh-ml-phase; git add b", []),
    ("rm b/.dsh*; mkdir b/.dsh-ml-phase; touch b/.dsh-ml-phase/z; git add b", ["b"]),
    ("rm -r b; ln -s elsewhere b; git add b", []),
    (SUBMODULE, ["m"]),
]


@pytest.mark.parametrize("commits", [True, False])
def test_projects_that_come_move_and_go(repo, commits):
    repo.write(".gitmodules", '[submodule "m"]\npath = m/.dsh-ml-phase\nignore = all\n')
    repo.commit()
    for command, roots in STEPS:
        repo.run("sh", "-ec", command).ok()
        listed = [path for path in repo.git("ls-files").split() if "dsh" in path]
        with Repository.discover(repo.path) as git:
            assert Tree.staged(git).paths_containing("dsh") == listed
            assert Tree.staged(git).project_roots() == roots
        if commits:
            repo.git("commit", "--quiet", "--message", "step")
