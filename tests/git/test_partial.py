"""A sparse, partial clone fetches what a check needs, once."""

import pytest

from tests.support import STATE


@pytest.fixture
def clone(repo):
    repo.write("far/rows", "ok, far away")
    repo.write("far/unread", "never asked for")
    repo.write("near/code", "ok, near")
    repo.flow(["010", "020"])
    repo.check("010", "grep ok near/code")
    repo.check("020", "grep ok far/rows")
    repo.configure(checks={"010": {"inputs": ["near"]}, "020": {"inputs": ["far/rows"]}})
    repo.commit()
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
    clone = repo.clone("clone", "--filter=blob:none", "--sparse")
    clone.git("sparse-checkout", "set", STATE.partition("/")[0], "work", "near")
    clone.write("near/code", "bad, and not staged")
    return clone


def missing(clone):
    return clone.git("rev-list", "--objects", "--missing=print", "HEAD").count("?")


def test_it_works_offline_on_what_it_has_or_has_fetched(repo, clone):
    away = repo.path.rename(repo.path.with_name("away"))
    clone.cli("run", "--staged", "010").ok()
    clone.cli("run", "--staged", "020").refused("lacks far/rows", "when the remote can be reached")
    away.rename(repo.path)
    assert (clone.evidenced("--staged"), missing(clone)) == ("M0", 1)
    repo.path.rename(away)
    clone.runs()
    assert (clone.evidenced("--staged", "--no-cache"), clone.runs()) == ("M0", ["010!", "020!"])


def test_a_check_without_inputs_gets_every_file(clone):
    clone.check("030", "grep asked far/unread")
    clone.git("add", "work")
    clone.cli("run", "--staged", "010", "030").ok()
    assert missing(clone) == 0
