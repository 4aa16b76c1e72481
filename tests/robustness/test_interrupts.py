"""Ctrl-C and its kin end phasegate promptly, and leave nothing behind."""

import json
import os
import signal
import subprocess
import sys
import time
from unittest import mock

import psutil
import pytest

from phasegate_hooks.checkout.private import Checkout
from tests.support import is_alive, posix_only, wait_for

pytestmark = posix_only


@pytest.fixture
def running_check(repo, tmp_path):
    """Gives `repo` a check that never ends. Calling this waits for it, and returns its pid."""
    pid = tmp_path / "pid"
    repo.write(".gitignore", "data/")
    repo.single_check(f"echo $$ > {pid}; exec sleep 300")
    return lambda: wait_for(lambda: pid.exists() and pid.read_text())


def assert_interrupted(process):
    # Not `communicate`, which would close stdin, and so end a server in another way.
    assert process.wait(timeout=30) == 130
    said = process.stderr.read()
    assert said.endswith("phasegate: interrupted\n")
    assert "Traceback" not in said


@pytest.mark.parametrize(("number", "jobs"), [("SIGINT", "1"), ("SIGINT", "2"), ("SIGTERM", "1")])
def test_no_process_lock_or_linked_data_is_left(repo, running_check, number, jobs):
    data = repo.write("data/rows")
    repo.write("unstaged")
    process = repo.start("phasegate", "status", "--staged", "--jobs", jobs)
    pid = running_check()
    assert data.stat().st_nlink == 2
    process.send_signal(getattr(signal, number))
    assert_interrupted(process)
    assert (is_alive(pid), data.stat().st_nlink) == (False, 1)
    repo.check("010", "exit 0")
    repo.git("add", "work")
    assert repo.evidenced("--staged") == "M0"


@pytest.mark.parametrize("gap", [0.005, 0.02, None], ids=["5 ms", "20 ms", "SIGKILL"])
def test_nothing_outlives_a_second_interrupt_or_a_kill(repo, tmp_path, gap):
    repo.write(".gitignore", "data/")
    data, pids = repo.write("data/rows"), tmp_path / "pids"
    daemon = "import os, time; os.setsid(); time.sleep(300)"
    # More than a pipe holds, so that it goes on only once phasegate has seen it start.
    noted = "head -c 2000000 /dev/zero"
    repo.single_check(
        f"{noted}; python3 -c '{daemon}' & echo $$ $! > {pids}; exec env -i sleep 300"
    )
    repo.write("stray")
    process = repo.start("phasegate", "status", "--staged")
    both = wait_for(lambda: pids.exists() and pids.read_text().split())
    assert data.stat().st_nlink == 2
    process.send_signal(signal.SIGINT if gap else signal.SIGKILL)
    time.sleep(gap or 0)
    process.send_signal(signal.SIGINT)
    wait_for(lambda: not any(map(is_alive, both)) and data.stat().st_nlink == 1)
    assert data.read_text() == "ok\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets `kill` name a thread")
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_signal_counts_whichever_thread_gets_it(repo, running_check, jobs):
    process = repo.start("phasegate", "status", "--jobs", jobs)
    pid = running_check()
    time.sleep(0.3)  # For the main thread to fall asleep.
    threads = {thread.id for thread in psutil.Process(process.pid).threads()}
    os.kill(min(threads - {process.pid}), signal.SIGINT)
    assert_interrupted(process)
    assert not is_alive(pid)


INTERRUPTED_CHECK_START = """
import psutil, signal, time
from phasegate_hooks.cli.main import main
from phasegate_hooks.running import process

def spawn_and_interrupt(*arguments):
    child = spawn(*arguments)
    print(child.pid, flush=True)
    while psutil.Process(child.pid).name() != "sleep":
        time.sleep(0.01)
    signal.raise_signal(signal.SIGINT)
    return child

spawn, process._spawn = process._spawn, spawn_and_interrupt
main()
"""


def test_an_interrupt_while_a_check_starts_and_clears_its_environment(repo):
    repo.single_check("exec env -i sleep 300")
    process = repo.start(sys.executable, "-c", INTERRUPTED_CHECK_START, "status")
    assert_interrupted(process)
    assert not is_alive(process.stdout.readline())


INTERRUPTED_WORKER_START = """
import threading, time
from phasegate_hooks.cli.main import main

def start_and_interrupt(thread):
    threading.Thread.start = start
    start(thread)
    time.sleep(0.005)
    raise KeyboardInterrupt

start, threading.Thread.start = threading.Thread.start, start_and_interrupt
main()
"""


def test_an_interrupt_while_the_workers_start(repo, running_check):
    data = repo.write("data/rows")
    repo.write("unstaged")
    command = ("status", "--staged", "--jobs", "2")
    assert_interrupted(repo.start(sys.executable, "-c", INTERRUPTED_WORKER_START, *command))
    assert (repo.runs(), data.stat().st_nlink) == ([], 1)


def test_an_interrupt_while_the_checkout_is_cleared(repo, monkeypatch):
    repo.write(".gitignore", "data")
    data = repo.write("data")
    repo.single_check("true").write("unstaged")
    monkeypatch.setattr(Checkout, "clear", mock.Mock(side_effect=KeyboardInterrupt))
    repo.cli("status", "--staged").expect(130)
    assert (repo.runs(), data.stat().st_nlink) == (["010!"], 1)


INTERRUPTED_FINALIZER = """
import signal, sys, time, weakref
from phasegate_hooks.views.boundary import guarded

def main():
    weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
    for _ in range(100):
        time.sleep(0.1)

sys.exit(guarded(main))
"""


def test_an_interrupt_inside_a_finalizer_is_not_lost(repo):
    assert_interrupted(repo.start(sys.executable, "-c", INTERRUPTED_FINALIZER))


@pytest.mark.parametrize("reaches_git", [True, False])
def test_ctrl_c_during_the_commit_leaves_it_done_or_undone(at_m2, reaches_git):
    at_m2.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch ../started; sleep 1\n").chmod(0o755)
    process = at_m2.start("phasegate", "advance", start_new_session=True)
    wait_for((at_m2.path / "../started").exists)
    (os.killpg if reaches_git else os.kill)(process.pid, signal.SIGINT)
    process.communicate()
    assert (process.returncode, at_m2.state["declared"]) == (130, "M2" if reaches_git else "M3")
    assert at_m2.git("status", "--porcelain") == ""
    assert not (at_m2.path / ".git/index.lock").exists()


class TestMcpServer:
    def start(self, repo):
        server = repo.start("phasegate", "mcp", stdin=subprocess.PIPE)
        client = {"name": "test-agent", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self.send(server, id=1, method="initialize", params=hello)
        assert "result" in json.loads(server.stdout.readline())
        self.send(server, method="notifications/initialized")
        return server

    def send(self, server, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    def ask_for_status(self, server, request):
        self.send(server, id=request, method="tools/call", params={"name": "ml_phase_status"})

    def test_ctrl_c_ends_it_when_idle(self, repo):
        server = self.start(repo)
        server.send_signal(signal.SIGINT)
        assert_interrupted(server)

    def test_closing_its_input_ends_it_when_idle(self, repo):
        server = self.start(repo)
        assert (server.communicate(timeout=30), server.returncode) == (("", ""), 0)

    @pytest.mark.parametrize("input_is_closed", [False, True])
    def test_terminating_it_ends_its_check(self, repo, running_check, input_is_closed):
        server = self.start(repo)
        self.ask_for_status(server, 2)
        pid = running_check()
        if input_is_closed:
            server.stdin.close()
        server.terminate()
        assert_interrupted(server)
        assert not is_alive(pid)

    def test_a_cancelled_call_leaves_it_serving(self, repo, running_check):
        server = self.start(repo)
        self.ask_for_status(server, 2)
        pid = running_check()
        self.send(server, method="notifications/cancelled", params={"requestId": 2})
        self.send(server, id=3, method="ping")
        replies = map(json.loads, server.stdout)
        assert "result" in next(reply for reply in replies if reply["id"] == 3)
        repo.check("010", "exit 0")
        os.kill(int(pid), signal.SIGKILL)
        self.ask_for_status(server, 4)
        answer = next(reply for reply in replies if reply["id"] == 4)["result"]
        assert answer["structuredContent"]["evidenced"] == "M0"
