"""Built-in checks that run in one Python."""

import os
from types import SimpleNamespace

import psutil
import pytest

from phasegate_hooks.running.child import Child
from phasegate_hooks.running.command import Invocation
from phasegate_hooks.running.workers import Workers
from tests.ml.test_main import rows
from tests.support import entry, posix_only, state

pytestmark = posix_only
PREDICT = """
echo $PPID >> "$WORKERS"
case $1 in *validation*) eval "$MISHAP" ;; esac
sed 1s/x/prediction/ "$1" | cut -d, -f1 > "$2"
"""


@pytest.fixture
def project(repo):
    repo.flow(["010", "020", "030"])
    repo.builtin("010", "beats-baseline")
    repo.builtin("020", "leakage")
    repo.builtin("030", "metrics")
    repo.describe(
        task="classification",
        data={split: f"{split}.csv" for split in ("train", "validation", "test")},
        columns={"target": "y"},
        predict={"command": ["sh", "predict.sh", "{input}", "{output}"]},
        model="predict.sh",
        accept={"accuracy": {"min": 0.8}},
    )
    for n, split in enumerate(("train", "validation", "test")):
        repo.write(f"{split}.csv", rows(40 * n), settled=True)
    repo.write("predict.sh", PREDICT)
    repo.state = state("M0", entry(None, "M0"))
    repo.commit()
    return repo


def run_all(project, mishap=""):
    """Each check's result, and the processes that ran the predict command."""
    log = project.path.parent / "workers"
    env = {"WORKERS": str(log), "MISHAP": mishap}
    found = project.cli("run", "010", "020", "030", "--json", env=env).json
    workers = [*map(int, log.read_text().split())]
    assert not any(map(psutil.pid_exists, workers))
    return {it["check"]: it for it in found["results"]}, workers


def test_they_share_a_process_but_not_their_output(project):
    results, workers = run_all(project)
    assert (len(workers), len({*workers})) == (2, 1)
    assert [it["status"] for it in results.values()] == ["pass"] * 3
    assert ["no leak" in it["stdout"] for it in results.values()] == [False, True, False]
    assert all(it["stdout"].endswith("\n") and not it["stderr"] for it in results.values())


@pytest.mark.parametrize(
    ("mishap", "status", "processes"),
    [("kill -9 $PPID", "error", 2), ("sleep 300", "timeout", 2), ("exit 3", "fail", 1)],
)
def test_a_mishap_takes_no_other_check_with_it(project, mishap, status, processes):
    if status == "timeout":
        project.configure(checks={"010": {"timeoutMs": 5000}})
    results, workers = run_all(project, mishap)
    assert [it["status"] for it in results.values()] == [status, "pass", "pass"]
    assert len({*workers}) == processes


def test_a_table_that_changes_between_two_checks_is_read_again(project):
    results, workers = run_all(project, "tail -n 1 test.csv >> train.csv")
    assert len({*workers}) == 1
    assert "1 row of test.csv" in results["020"]["stdout"]


def test_one_that_finishes_while_it_is_stopped_does_not_pass_or_leave_pipes_open(tmp_path):
    """A pipe that is left open fails the test with a ResourceWarning."""
    script = """
        trap 'printf $PHASEGATE_END_MARK; printf $PHASEGATE_END_MARK >&2; exit' INT
        echo started; read line
    """
    check, child = SimpleNamespace(phase="M0", prefix="010", timeout_ms=300_000), Child()
    invocation = Invocation(check, ["sh", "-c", script], {})
    result = child.run(invocation, tmp_path, os.environ, lambda *_: child.cancel(), Workers())
    assert (result.status, result.stdout) == ("timeout", "started\n")
