"""The ctimes that our links cause are kept across runs, within bounds."""

import pytest

from phasegate_hooks.git.repository import Repository
from phasegate_hooks.inputs import ctimes
from phasegate_hooks.inputs.ctimes import Ctimes
from phasegate_hooks.inputs.filesystem import OpenFolder
from tests.support import posix_only, wait_for

pytestmark = posix_only


@pytest.fixture
def git(repo):
    with Repository.discover(repo.path) as git:
        yield git


def test_runs_keep_each_others_notes_until_newer_ones_need_the_room(repo, git, monkeypatch):
    def moved_by(run, *names):
        latest = max((repo.path / name).stat().st_ctime_ns for name in "abcd")
        wait_for(lambda: repo.write("links/clock").stat().st_ctime_ns > latest)
        for name in names:
            with OpenFolder(repo.path) as source, OpenFolder(repo.path / "links") as target:
                run.link(name, source, target)
        return run

    def known():
        fresh = Ctimes(git.store)
        return [
            name for name in before if fresh.stamp((repo.path / name).stat())[3] == before[name]
        ]

    before = {name: repo.write(name).stat().st_ctime_ns for name in "abcd"}
    for run in (moved_by(Ctimes(git.store), "a"), moved_by(Ctimes(git.store), "b")):
        run.save()
    assert known() == [*"abcd"]
    monkeypatch.setattr(ctimes, "MOST_FILES", 1)
    moved_by(Ctimes(git.store), "c", "d").save()
    assert known() == [*"cd"]
