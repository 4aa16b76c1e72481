"""Signals reach a recorded command as they would without phasegate."""

import ctypes
import os
import signal
import sys

import psutil
import pytest

from tests.support import needs, posix_only, wait_for

pytestmark = posix_only

# It prints each signal that it gets. After SIGUSR2 it saves and ends.
SCRIPT = """\
import signal
numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2]
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
print("ready", flush=True)
while (number := signal.sigwait(numbers)) != signal.SIGUSR2:
    print(int(number), flush=True)
open("model", "w").write("saved")
"""
RECORD = ("phasegate", "record", "train", "--", "python", "train.py")


@pytest.fixture
def project(repo):
    repo.write(".dsh-ml-phase/config.yml", "")
    repo.write("train.py", SCRIPT)
    return repo


def started(repo, *command, **options):
    process = repo.start(*command, start_new_session=True, **options)
    assert process.stdout.readline() == "ready\n"
    return process


def to_process(process, number):
    process.send_signal(number)


def to_group(process, number):
    os.killpg(process.pid, number)


def to_each(process, number):
    for member in (parent := psutil.Process(process.pid), *parent.children(recursive=True)):
        member.send_signal(number)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 130), (signal.SIGUSR1, 0)])
@pytest.mark.parametrize("send", [to_process, to_group, to_each])
def test_a_signal_arrives_once_however_it_is_sent(project, send, number, code):
    process = started(project, *RECORD)
    send(process, number)
    assert int(process.stdout.readline()) == number
    # This one is passed on after any second copy of the first would be.
    process.send_signal(signal.SIGUSR2)
    assert not process.stdout.readline().strip().isdigit()
    assert (process.wait(), project.read("model")) == (code, "saved")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_repeated_signal_kills_nothing(project, number):
    process = started(project, *RECORD)
    for _ in range(3):
        process.send_signal(number)
        assert int(process.stdout.readline()) == number
    process.send_signal(signal.SIGUSR2)
    assert (process.wait(), project.read("model")) == (130, "saved")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can signal one thread from outside")
def test_a_signal_that_another_thread_takes_is_passed_on(project):
    process = started(project, *RECORD)
    wait_for(lambda: psutil.Process(process.pid).num_threads() > 1)
    thread = next(one.id for one in psutil.Process(process.pid).threads() if one.id != process.pid)
    ctypes.CDLL(None).tgkill(process.pid, thread, signal.SIGUSR2)
    wait_for(lambda: process.poll() == 0)
    assert project.read("model") == "saved"


@needs("timeout")
def test_a_checkpoint_survives_timeout(project):
    process = started(project, "timeout", "600", *RECORD)
    process.send_signal(signal.SIGALRM)  # To `timeout`, this says that the time is up.
    assert int(process.stdout.readline()) == signal.SIGTERM
    psutil.Process(process.pid).children()[0].send_signal(signal.SIGUSR2)
    assert (process.wait(), project.read("model")) == (124, "saved")


def test_a_second_ctrl_c_on_a_terminal_kills_it(project):
    keyboard, terminal = os.openpty()
    take_terminal = (
        "import fcntl, os, sys, termios\n"
        "fcntl.ioctl(0, termios.TIOCSCTTY, 0); os.execvp(sys.argv[1], sys.argv[1:])"
    )
    process = started(project, sys.executable, "-c", take_terminal, *RECORD, stdin=terminal)
    os.write(keyboard, b"\x03")
    assert int(process.stdout.readline()) == signal.SIGINT
    process.send_signal(signal.SIGUSR1)
    assert int(process.stdout.readline()) == signal.SIGUSR1
    os.write(keyboard, b"\x03")
    wait_for(lambda: process.poll() == 130)
    assert not (project.path / "model").exists()
    os.close(keyboard)
    os.close(terminal)
