import json
import sys

import pytest

from tests.support import STATE, TOP, Repo, posix_only, skip_without_ssh_signing


@posix_only
@pytest.mark.long
def test_a_seeded_sample_of_faults_loses_nothing():
    skip_without_ssh_signing()
    faults = sys.executable, "-m", "tests.robustness.faults", "--sample", "6", "--kills", "3"
    Repo(TOP).run(*faults).ok("9 faults, nothing lost", "kill:", "full disk:", "failing git:")


@pytest.mark.long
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
