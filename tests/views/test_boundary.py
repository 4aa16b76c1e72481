import os
import sys

import pytest

from phasegate_hooks.actions import status
from tests.support import posix_only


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


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
def test_a_full_disk_is_the_systems_refusal_whoever_meets_it(at_m2):
    at_m2.cli("report", "--output", "/dev/full").refused("E_SYSTEM", "No space left")
    at_m2.write(".git/hooks/pre-commit", "#!/bin/sh\nexec git version >/dev/full").chmod(0o755)
    at_m2.cli("advance").refused("E_SYSTEM", "No space left", "is as it was")
