"""`status` and its displays, `phases`, and what all commands share."""

import json
import os
import queue
import re
import shutil
import sys
import threading
from contextlib import contextmanager

import pytest
from rich.cells import cell_len

from phasegate_hooks.actions import status
from tests.support import PHASES, STATE, Repo, entry, posix_only, state


def test_status_shows_it_all_and_writes_nothing(at_m2):
    at_m2.cli("defer", "--reason", "relabelling").ok()
    at_m2.write("proof/1", "bad")
    before = at_m2.work(), at_m2.read(STATE)
    at_m2.cli("status").ok(
        "M0 ✓  M1 ✗  [M2]·  M3",
        "relabelling",
        "proof 1 is bad",
        "Pitfall: pitfall 1",
        "M3 Phase 3",
        "Next:  phasegate run 020",
    )
    assert (at_m2.work(), at_m2.read(STATE)) == before


def test_it_names_the_one_command_to_run_next(ready):
    ready.write("proof/2", "bad")
    ready.commit()
    ready.cli("status").ok("Not started", "M0 ✓  M1 ✓  M2 →  M3", "phasegate advance M1 --through")
    ready.write("proof/2")
    ready.state = state("M2")
    ready.commit()
    ready.cli("status").ok("which reaches M3", "committed:  phasegate advance M3\n")
    ready.cli("advance").ok()
    assert "Next" not in ready.cli("status").ok().out
    ready.cli("defer", "--reason", "why").ok()
    ready.cli("status").ok("phasegate defer --clear")


def test_a_starting_point_is_not_drawn_as_a_gap(ready):
    ready.write("proof/0", "bad")
    ready.state = state("M0")
    ready.cli("status").ok("starting point", "[M0]→  M1")


def test_phases(at_m2):
    at_m2.write("proof/3", "bad")
    at_m2.cli("phases").ok("M2 Phase 2  (done, declared)", "Exit: work/checks/040-check.sh")
    answer = at_m2.cli("phases", "--json").json
    assert answer["phases"] == json.loads(at_m2.read(PHASES))["phases"]
    assert (answer["next"], answer["evaluation"]["next"]) == (answer["phases"][3], "M3")


def test_the_snapshot(ready):
    ready.cli("status", "--snapshot").refused("E_SNAPSHOT_INVALID")
    defer = {"reason": "why", "by": "me", "at": "t"}
    ready.state = state("M1", *[entry("M0", "M1", defer=defer)] * 60)
    ready.write("proof/1", "bad")
    snapshot = ready.cli("status", "--snapshot").ok().json
    assert snapshot | {"updatedAt": ""} == {
        "version": 4,
        "phaseId": "M1",
        "index": 1,
        "phases": [{"id": f"M{n}", "name": f"Phase {n}"} for n in range(4)],
        "evidenced": "M0",
        "gap": 1,
        "next": "M1",
        "deferred": False,
        "deferReason": None,
        "stale": False,
        "staleAt": None,
        "updatedAt": "",
        "history": [
            {
                "from": "M0",
                "to": "M1",
                "at": "2026-01-01T00:00:00.000Z",
                "reason": "forward",
                "deferReason": "why",
                "evidence": [],
            }
        ]
        * 50,
        "nextExit": {"checks": ["020"], "artifacts": [], "commonPitfalls": ["pitfall 1"]},
    }
    ready.configure(activationMode="off")
    assert ready.cli("status", "--snapshot").ok().json is None


class TestWatch:
    @contextmanager
    def watching(self, repo, option="--snapshot"):
        with repo.start("phasegate", "status", "--watch", option) as process:
            lines = queue.Queue()
            reader = threading.Thread(target=lambda: [*map(lines.put, process.stdout)])
            reader.start()
            try:
                yield lambda seconds=30: lines.get(timeout=seconds)
            finally:
                process.terminate()
                reader.join()

    def test_it_goes_stale_and_runs_nothing(self, repo):
        repo.single_check("true", "out/deep/model")
        with self.watching(repo) as line:
            first = json.loads(line())
            repo.write("unrelated")
            with pytest.raises(queue.Empty):
                line(0.7)
            repo.write("out/deep/model")
            second = json.loads(line())
        assert (first["stale"], second["stale"], second["evidenced"]) == (False, True, None)
        assert second["staleAt"]
        assert repo.runs() == ["010"]

    def test_auto_run_keeps_the_last_snapshot_while_a_file_is_corrupt(self, repo):
        repo.single_check("date > made", "made", "model", watchAutoRun=True, preStepThrottleMs=0)
        good = repo.read(STATE)
        with self.watching(repo) as line:
            line()
            repo.write(STATE, "{")
            assert json.loads(line())["stale"]
            repo.write("model")
            with pytest.raises(queue.Empty):
                line(0.7)
            repo.write(STATE, good)
            fresh = json.loads(line())
            with pytest.raises(queue.Empty):
                line(0.7)
        assert (fresh["stale"], fresh["evidenced"], repo.runs()) == (False, "M0", ["010"] * 2)

    def test_it_waits_for_a_state_and_for_the_throttle(self, ready):
        ready.configure(watchAutoRun=True, preStepThrottleMs=600_000, activationMode="always")
        with self.watching(ready, "--verbose") as line:
            with pytest.raises(queue.Empty):
                line(1)
            ready.cli("advance").ok()
            assert "M0 is declared" in line()
            ready.cli("advance").ok()
            while "stale since" not in line():
                pass
            assert "M0 is declared" in line()


@posix_only
class TestTerminal:
    def shown(self, repo, *command, **env):
        relay = "import pty, sys; pty.spawn(sys.argv[1:])"
        env = {"TERM": "xterm", "COLUMNS": "60", **env}
        return repo.run(sys.executable, "-c", relay, "phasegate", *command, env=env).ok().out

    @pytest.fixture
    def chinese(self, repo):
        repo.standard_project(9).edit(PHASES, "Phase 1", "数据接入与来源记录")
        repo.edit(
            PHASES,
            "pitfall 1",
            "数据来源和许可没有台账" * 4 + " and [bold]some[/] more words to wrap",
        )
        repo.write("proof/1", "bad")
        repo.state = state("M4")
        return repo

    def test_it_fits_60_columns_in_colour(self, chinese):
        coloured = self.shown(chinese, "status")
        plain = re.sub(r"\x1b\[[0-9;]*m", "", coloured)
        assert "\x1b[32mM0 ✓" in coloured
        assert "[bold]some[/]" in plain
        assert all(cell_len(row) <= 60 for row in plain.splitlines() if sys.prefix not in row)

    def test_no_color(self, chinese):
        assert not re.search(r"\x1b\[(\d;)?3\dm", self.shown(chinese, "status", NO_COLOR="1"))

    def test_an_ascii_locale_and_a_pipe(self, chinese):
        piped = chinese.run("phasegate", "status", env={"LC_ALL": "C", "PYTHONUTF8": "0"}).ok().out
        assert piped.isascii()
        assert "M0 +  M1 x  M2 .  M3 .  [M4].  M5" in piped
        assert "\x1b" not in piped

    def test_a_long_check_gets_a_spinner(self, repo):
        assert re.search(
            r"running 010.*0:00:0", self.shown(repo.single_check("sleep 1.6"), "status")
        )


@pytest.mark.parametrize(("words", "expected"), [("advance M", "M0 M1 M2 M3"), ("run 02", "020")])
def test_completion(ready, words, expected):
    env = {
        "_PHASEGATE_COMPLETE": "bash_complete",
        "COMP_WORDS": f"phasegate {words}",
        "COMP_CWORD": "2",
    }
    assert (
        ready.run("phasegate", env=env).ok().out.replace("plain,", "").split() == expected.split()
    )
    assert not (ready / "..").run("phasegate", env=env).ok().out.strip()


def test_finding_the_project(ready, tmp_path):
    def code(repo, *options):
        return repo.cli("status", "--json", *options).json.get("error", {}).get("code")

    assert code(ready / "proof") is None
    assert code(ready, "--project", "..") == "E_PROJECT_ROOT_FORBIDDEN"
    assert (
        code(ready, "--project", "proof") == code(ready, "--marker", "other") == "E_NO_PROJECT_ROOT"
    )
    assert code(ready / "proof", "--marker", "work/checks") is None
    assert code(ready, "--rev", "nonesuch") == code(ready, "--rev", "a\nb") == "E_GIT"
    assert code(Repo(tmp_path / "home")) == "E_NO_PROJECT_ROOT"
    shutil.rmtree(ready.path / ".git")
    ready.cli("status").refused("E_GIT", "git init")


@posix_only
def test_a_document_must_be_a_file(at_m2):
    (at_m2.path / STATE).rename(at_m2.path / "elsewhere")
    (at_m2.path / STATE).symlink_to("../elsewhere")
    at_m2.cli("status").refused("is a link or a folder")
    at_m2.gate().refused("is a link or a folder")


def test_exit_codes_for_misuse_and_for_a_bug(ready, monkeypatch):
    for arguments in (
        ["nonesuch"],
        ["status", "--staged", "--rev", "HEAD"],
        ["status", "--watch", "--staged"],
        ["run"],
    ):
        ready.cli(*arguments).expect(2)
    ready.hook("commit", "--jobs", "0").expect(2)
    ready.cli("--version").ok("phasegate 0.")
    monkeypatch.setattr(status, "status", lambda *_: 1 / 0)
    ready.cli("status", env={"PHASEGATE_DEBUG": ""}).expect(
        3, "bug in phasegate", "ZeroDivisionError"
    )


def test_a_missing_git_gets_a_plain_message(ready):
    for command in (
        ["phasegate", "status"],
        ["phasegate", "advance"],
        ["phasegate", "demo"],
        ["phasegate-hook", "commit"],
    ):
        ready.run(*command, env={"PATH": os.path.dirname(sys.executable)}).refused(
            "git was not found"
        )


def test_a_missing_extra_names_its_install_command(ready, monkeypatch):
    monkeypatch.setitem(sys.modules, "watchfiles", None)
    ready.cli("status", "--watch").expect(2, 'pip install ".[watch]"')


@posix_only
def test_a_closed_pipe_is_no_error_to_tell(at_m2):
    assert at_m2.run("sh", "-c", "phasegate log | true").text == ""
