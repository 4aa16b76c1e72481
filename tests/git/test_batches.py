"""Work that is spread over processes gives what one process would."""

import os
import threading

import pytest

from phasegate_hooks.evidence import stamps
from phasegate_hooks.git import batches
from tests.evidence.support import REPLACEMENTS, replace_keeping_time
from tests.support import posix_only

# pytest has threads of its own, which hold nothing that a worker needs.
pytestmark = [posix_only, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]
FILES = {"a": ["1", "2", "3"], "empty": [], "b": ["4", "5"], "c": ["6"]}


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(batches, "MOST_NAMES", 2)
    monkeypatch.setattr(batches, "FILES_FOR_A_WORKER", 2)
    monkeypatch.setattr(stamps, "MANY_FILES", 2)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(3), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 3)
    monkeypatch.setattr(threading, "active_count", lambda: 1)


@pytest.mark.parametrize("trouble", [None, "a worker dies", "no fork", "a thread"])
def test_every_batch_is_answered_in_order(monkeypatch, trouble):
    parent = os.getpid()

    def refuse():
        raise BlockingIOError

    def work(batch):
        assert os.getpid() == parent or trouble != "a worker dies"
        return batch.folder + "".join(batch.names), os.getpid()

    if trouble == "no fork":
        monkeypatch.setattr(os, "fork", refuse)
    monkeypatch.setattr(threading, "active_count", lambda: 1 + (trouble == "a thread"))
    answers = dict(batches.spread(work, batches.batches(FILES)))
    assert [*answers] == ["a12", "a3", "b45", "c6"]
    assert ({*answers.values()} == {parent}) == bool(trouble)
    for worker in {*answers.values()} - {parent}:
        with pytest.raises(ChildProcessError):
            os.waitpid(worker, os.WNOHANG)


def test_inputs_are_linked_taken_away_and_watched_by_whichever_process(repo):
    repo.write(".gitignore", "data/")
    files = [repo.write(f"data/{folder}/{n}", "ok!") for folder in FILES for n in FILES[folder]]
    repo.flow(["010", "020"])
    repo.check("010", "! grep -r bad data")
    repo.check("020", 'test "$(find data -type f -links 2 | wc -l)" -eq 6')
    repo.configure(checks={"010": {"inputs": ["data"]}})
    repo.commit()
    repo.write("stray")
    for runs in (["010", "020!"], ["020!"]):
        assert (repo.evidenced("--staged"), repo.runs()) == ("M0", runs)
    assert {file.stat().st_nlink for file in files} == {1}
    replace_keeping_time(repo, "data/c/6", "bad", REPLACEMENTS[-1])
    assert repo.evidenced("--staged") is None
