"""The protocol, the statuses and the process of a single check."""

import json

import pytest

from phasegate_hooks.running.process import OUTPUT_LIMIT
from tests.inputs.support import result
from tests.support import is_alive, posix_only


@pytest.mark.parametrize(
    ("body", "status", "exit_code"),
    [
        ("exit 0", "pass", 0),
        ("echo PASS; exit 1", "fail", 1),
        ("exit 2", "skip", 2),
        ("exit 7", "error", 7),
        ("kill -9 $$", "error", -1),
    ],
)
def test_only_the_exit_code_counts(repo, body, status, exit_code):
    found = result(repo.single_check(body))
    assert (found["status"], found["exitCode"], found["stage"]) == (status, exit_code, "M0")
    assert repo.evidenced() == ("M0" if status == "pass" else None)


def test_output_is_bounded_with_the_cut_marked(repo):
    found = result(
        repo.single_check(
            "echo first; seq 100000; echo last; head -c 60000 /dev/zero | tr '\\0' '\\377' >&2"
        )
    )
    assert found["stdout"].startswith("first\n1\n")
    assert found["stdout"].endswith("100000\nlast\n")
    for stream in (found["stdout"], found["stderr"]):
        assert "bytes truncated" in stream
        assert OUTPUT_LIMIT - 100 < len(stream.encode()) <= OUTPUT_LIMIT


def test_run_shows_output_as_text_and_runs_every_check(ready):
    ready.check("010", r"printf '\033[31mred\033[0m \033c half'; exit 1")
    shown = ready.cli("run", "010-", "020", "--jobs", "2").refused(
        "red \\x1bc half\nfail  010", "pass  020"
    )
    assert "\x1b" not in shown.text
    ready.cli("run", "10").refused("E_UNKNOWN_CHECK", "it has 010, 020")


STUBBORN = """
trap '' INT TERM
sleep 300 & echo $! >> pids
python3 -c 'import os, time
if os.fork() == 0:
    os.setsid()
    print(os.getpid(), file=open("pids", "a"), flush=True)
    time.sleep(300)'
echo $$ >> pids
echo started
sleep 300
"""


@posix_only
def test_a_timeout_ends_the_whole_tree_even_a_daemon(repo):
    repo.single_check(STUBBORN, checks={"010": {"timeoutMs": 2000}})
    repo.cli("status").ok("E_CHECK_TIMEOUT", "started", "its limit is 2000 ms")
    assert [*map(is_alive, repo.read("pids").split())] == [False] * 3


@posix_only
def test_a_child_left_holding_the_pipes_does_not_hang_us(repo):
    found = result(repo.single_check("sleep 300 & echo $!"))
    assert found["status"] == "pass"
    assert not is_alive(found["stdout"])


def test_a_long_check_is_announced_on_stderr(repo):
    repo.single_check("until test -f ../seen; do sleep 0.02; done")
    process = repo.start("phasegate", "status", "--json")
    assert process.stderr.readline() == "phasegate: running 010  work/checks/010-check.sh\n"
    repo.write("../seen")
    assert (json.load(process.stdout)["evidenced"], process.stderr.read()) == ("M0", "")
