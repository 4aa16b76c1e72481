import json
import os
import signal
import sys

import pytest

from tests.support import STATE, TOP, Repo, posix_only, wait_for


@posix_only
@pytest.mark.parametrize(
    ("options", "kinds"),
    [(["--every", "13"], ["kill:", "full disk:", "failing git:"]), (["--kills", "5"], ["kill:"])],
)
def test_a_seeded_sample_of_faults_loses_nothing(options, kinds):
    Repo(TOP).run(sys.executable, "-m", "tests.robustness.faults", *options).ok(
        "nothing lost", *kinds
    )


def test_of_32_racing_writers_each_succeeds_or_is_told_of_the_conflict(at_m2):
    writers = [
        at_m2.start("phasegate", "defer", "--json", "--reason", f"writer {n}") for n in range(32)
    ]
    answers = [json.loads(writer.communicate()[0]) for writer in writers]
    assert {answer["error"]["code"] for answer in answers if not answer["ok"]} <= {
        "E_WRITE_CONFLICT"
    }
    winners = sorted(f"defer set: writer {n}" for n, answer in enumerate(answers) if answer["ok"])
    assert winners
    assert sorted(entry["reason"] for entry in at_m2.state["history"][3:]) == winners
    assert int(at_m2.git("rev-list", "--count", "HEAD", "--", STATE)) == 3 + len(winners)
    assert at_m2.git("status", "--porcelain") == ""


@posix_only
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
