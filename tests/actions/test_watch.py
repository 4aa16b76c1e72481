import json
import time

import pytest
import watchfiles

from tests.support import STATE


@pytest.fixture
def watching(monkeypatch):
    """Runs `status --watch` with one wake-up after each step, and gives what it has shown."""

    def watch(repo, *steps, option="--snapshot"):
        pending = list(steps)

        def events(*folders, **options):
            if not pending:
                raise KeyboardInterrupt
            pending.pop(0)()
            yield {"something happened"}

        monkeypatch.setattr(watchfiles, "watch", events)
        return repo.cli("status", "--watch", option).expect(130).out

    return watch


def snapshots(shown):
    return [(it["stale"], it["evidenced"]) for it in map(json.loads, shown.splitlines())]


def test_it_goes_stale_for_what_it_follows_and_runs_nothing(repo, watching):
    repo.single_check("true", "out/deep/model")
    assert snapshots(watching(repo, lambda: repo.write("unrelated"))) == [(False, None)]
    shown = watching(repo, lambda: repo.write("out/deep/model"))
    assert (snapshots(shown), repo.runs()) == ([(False, None), (True, None)], ["010"] * 2)


def test_auto_run_keeps_the_last_snapshot_while_a_file_is_corrupt(repo, watching):
    repo.single_check("echo x >> made", "made", "model", watchAutoRun=True, preStepThrottleMs=0)
    good = repo.read(STATE)
    steps = [
        lambda: repo.write(STATE, "{"),
        lambda: repo.write("model"),
        lambda: repo.write(STATE, good),
        lambda: None,
    ]
    assert snapshots(watching(repo, *steps)) == [(False, None), (True, None), (False, "M0")]
    assert repo.runs() == ["010"] * 2


def test_it_waits_for_a_state_and_for_the_throttle(ready, watching, monkeypatch):
    ready.configure(watchAutoRun=True, preStepThrottleMs=600_000, activationMode="always")
    monotonic = time.monotonic

    def advance():
        ready.run("phasegate", "advance").ok()

    def an_hour_passes():
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 3600)

    shown = watching(ready, lambda: None, advance, advance, an_hour_passes, option="--verbose")
    headlines = [row[:16] for row in shown.splitlines() if "is declared" in row or "stale" in row]
    assert headlines == [
        *("M0 is declared, ", "phasegate: warni", "M0 is declared, ", "M1 is declared, ")
    ]


def test_a_real_change_in_a_new_folder_wakes_it(repo):
    repo.single_check("true", "out/deep/model")
    process = repo.start("phasegate", "status", "--watch", "--snapshot")
    assert not json.loads(process.stdout.readline())["stale"]
    repo.write("out/deep/model")
    assert json.loads(process.stdout.readline())["staleAt"]
