"""The ignored files, when git was asked for them ahead of time."""

import pytest

from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.repository import Repository


@pytest.fixture
def disk(repo):
    repo.write(".gitignore", "*.csv\n")
    for folder in ("data", "other"):
        repo.write(f"{folder}/README")
        repo.write(f"{folder}/old.csv")
    repo.commit()
    with Repository.discover(repo.path) as opened:
        (disk := Disk(opened, ["data"])).ask_ahead()
        yield disk
        disk.forget()


def test_the_answer_serves_the_places_that_were_named(disk):
    assert disk.ignored("data") == ["data/old.csv"]


def test_another_place_is_asked_for_anew(disk):
    assert disk.ignored("other") == ["other/old.csv"]


def test_it_is_dropped_once_a_check_has_run(disk, repo):
    disk._listing.wait()
    repo.write("data/new.csv")
    disk.forget()
    assert disk.ignored("data") == ["data/new.csv", "data/old.csv"]
