import os
import re
import sys

import pytest
from rich.cells import cell_len

from tests.support import PHASES, posix_only, state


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

    def test_a_long_check_gets_a_spinner_that_gives_way_to_output(self, repo):
        repo.single_check("until test -f ../seen; do sleep 0.02; done; echo said")
        relay = "import pty, sys; pty.spawn(['phasegate', *sys.argv[1:]])"
        status, run = terminals = [
            repo.start(sys.executable, "-c", relay, *command, env=os.environ | {"TERM": "xterm"})
            for command in (["status"], ["run", "010"])
        ]
        for terminal in terminals:
            assert any(re.search(r"running 010.*0:00:0", row) for row in terminal.stdout)
        repo.write("../seen")
        assert "M0 is declared" in status.stdout.read()
        assert re.fullmatch(r"\n\S*pass.*010 .*\n", run.stdout.read().partition("said")[2])
