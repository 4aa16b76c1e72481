"""A stamp changes with the bytes, and not with our own hard links."""

import os
import time

import pytest

from phasegate_hooks.inputs.stamps import Stamps
from tests.inputs.support import REPLACEMENTS, replace_keeping_time
from tests.support import LONG_AGO, posix_only

pytestmark = posix_only


@pytest.fixture
def data(repo):
    """010 is cached on ignored data. 020 runs $ALSO, apart if there is a stray file."""
    repo.write(".gitignore", "data/")
    os.utime(repo.write("data/rows", "ok!"), (LONG_AGO,) * 2)
    repo.flow(["010", "020"])
    repo.check("010", "grep -q ok data/rows")
    repo.check("020", 'eval "$ALSO"')
    repo.configure(checks={"010": {"inputs": ["data"]}})
    repo.commit()
    assert (repo.evidenced("--staged"), repo.runs()) == ("M0", ["010", "020"])
    return repo


@pytest.mark.parametrize("is_linked_first", [False, True])
@pytest.mark.parametrize("how", REPLACEMENTS, ids=["cp", "tar", "in place"])
def test_other_bytes_of_the_same_size_and_date_are_seen(data, how, is_linked_first):
    if is_linked_first:
        data.write("stray")
        assert data.evidenced("--staged") == "M0"
    replace_keeping_time(data, "data/rows", "bad", how)
    data.write("stray")
    data.cli("run", "020", "--staged").ok()
    assert data.evidenced("--staged") is None


def test_our_own_links_leave_a_pass_standing(data):
    data.write("stray")
    for _ in range(3):
        assert (data.evidenced("--staged"), data.runs()) == ("M0", ["020!"])
    data.damage_store()
    assert (data.evidenced("--staged"), data.runs()) == ("M0", ["010", "020!"])


def test_a_write_through_our_link_is_not_taken_for_ours(data):
    os.utime(data.write("stray", "bad"), (LONG_AGO,) * 2)
    data.cli("run", "020", "--staged", env={"ALSO": f"cp -p {data.path}/stray data/rows"}).ok()
    assert data.evidenced("--staged") is None


@pytest.mark.parametrize(
    ("fraction_ms", "age_ms", "is_trusted", "waited_ms"),
    [
        (1, 5, True, 15),
        (1, 25, True, 0),
        (1, -500, False, 0),
        (0, 1900, False, 0),
        (0, 2100, True, 0),
    ],
)
def test_a_tick_is_waited_out_and_a_coarse_step_is_not(
    monkeypatch, fraction_ms, age_ms, is_trusted, waited_ms
):
    changed, naps = LONG_AGO * 10**9 + fraction_ms * 10**6, []
    monkeypatch.setattr(time, "time_ns", lambda: changed + age_ms * 10**6)
    monkeypatch.setattr(time, "sleep", naps.append)
    assert Stamps.settle((0, 0, 0, changed)) is is_trusted
    assert round(sum(naps) * 1000) == waited_ms
