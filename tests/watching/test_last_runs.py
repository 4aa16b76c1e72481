"""Runs that overlap or are killed, and what stays of a run."""

import os
import signal
import stat
import subprocess

import psutil
import pytest

from tests.capture.support import RECORD
from tests.lineage.test_fresh import fails, passes
from tests.support import is_alive, posix_only, wait_for
from tests.watching.support import TRAIN, listed, record

pytestmark = posix_only

LAST_RUNS = ".git/phasegate/last-runs"


def paused(repo):
    """A run that has written its files, and ends when it is given a line."""
    repo.write("slow.py", f"{TRAIN}print('written', flush=True); input()")
    command = ("phasegate", "record", "train", "--", "python", "slow.py")
    process = repo.start(*command, stdin=subprocess.PIPE, start_new_session=True)
    assert process.stdout.readline() == "written\n"
    return process


def folders(repo):
    return [path for path in (repo.path / LAST_RUNS).iterdir() if path.is_dir()]


def test_a_second_run_of_a_record_is_refused_and_harms_nothing(project):
    first = paused(project)
    record(project, "--", "touch", "ran").refused("running this command already")
    project.cli("uninstall").ok()
    first.communicate("\n")
    assert (first.returncode, (project.path / "ran").exists()) == (0, False)
    passes(project)


@pytest.mark.parametrize(("written", "code"), [("models/model", 1), ("theirs.txt", 0)])
def test_what_another_record_writes_meanwhile_is_not_this_ones(project, written, code):
    first = paused(project)
    command = ("python", "-c", f"open('{written}', 'w').write('x')")
    record(project, "--out", "never", "--", *command, name="other").refused("did not write")
    out, err = first.communicate("\n")
    assert (first.returncode, "theirs" in out) == (code, False)
    assert ("another process wrote models/model too" in err) == bool(code)


@pytest.mark.parametrize("command", ["uninstall", "record other -- python train.py"])
def test_a_killed_runs_notes_are_private_and_then_cleared(project, command):
    process = paused(project)
    children = psutil.Process(process.pid).children()
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    wait_for(lambda: not any(is_alive(child.pid) for child in children))
    (left,) = folders(project)
    assert stat.S_IMODE(left.parent.stat().st_mode) == 0o700
    project.cli(*command.split()).ok()
    assert not left.exists()


def test_a_command_that_outlives_phasegate_still_keeps_a_second_run_out(project):
    process = paused(project)
    children = psutil.Process(process.pid).children()
    (command,) = (child for child in children if "slow.py" in child.cmdline())
    process.kill()
    process.wait()
    record(project, "--", "python", "train.py").refused(f"`kill {command.pid}`")
    command.kill()
    wait_for(lambda: not is_alive(command.pid))
    record(project, "--", "python", "train.py").ok()


def test_a_name_that_nothing_depends_on_stays_out_of_git(project):
    project.write("train.py", f'{TRAIN}open("models/Patient 822.txt", "w").write("x")')
    project.write("../editor.sh", "echo x > 'Letter to Ann.md'")
    command = "python train.py; sh ../editor.sh"
    record(project, "--", "sh", "-c", command).ok("Letter to Ann.md")
    assert listed(project)[1] == "data/test.csv data/train.csv models/model outputs/test.csv"
    assert not any(word in project.read(RECORD) for word in ("Patient", "Ann"))


@pytest.mark.parametrize("is_known_here", [True, False])
def test_an_output_is_named_once_a_later_record_reads_it(project, is_known_here):
    project.write("data/first.csv")
    project.write("prepare.py", 'open("data/clean.csv", "w").write(open("data/first.csv").read())')
    record(project, "--", "python", "prepare.py", name="prepare").ok()
    assert listed(project, "prepare")[1] == ""
    if not is_known_here:
        project.run("rm", "-r", LAST_RUNS).ok()
    project.write("train.py", f'{TRAIN}open("data/clean.csv").read()')
    record(project, "--", "python", "train.py").ok("runs/prepare.json")
    assert listed(project, "prepare")[1] == "data/clean.csv"
    project.write("data/first.csv", "new")
    assert "run `phasegate record prepare`, then `phasegate record train`" in fails(project)


def test_an_output_that_ml_yml_names_later_needs_no_new_run(project):
    project.describe(model=None)
    record(project, "--", "python", "train.py").ok()
    project.describe(model="models/model")
    assert "run `phasegate record train --last-run`" in fails(project)
    record(project, "--last-run").ok()
    passes(project)


def test_a_record_of_a_newer_release_is_never_written_over(trained):
    trained.edit(RECORD, '"version": 3', '"version": 99')
    record(trained, "--", "python", "train.py").refused("move the pin")
    assert '"version": 99' in trained.read(RECORD)
    assert "delete the record" not in fails(trained)
