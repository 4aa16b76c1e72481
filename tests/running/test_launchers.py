"""No launcher can turn a failure into a pass."""

import pytest

from tests.support import posix_only

pytestmark = posix_only

LOSSY = {
    "ends with another command": ["sh", "-c", '"$@"; echo done', "-"],
    "only submits": ["sh", "-c", "echo Submitted batch job 7", "-"],
    "runs nothing": ["true"],
}


@pytest.mark.parametrize("how", LOSSY)
def test_a_launcher_that_loses_a_scripts_failure_is_refused(repo, how):
    repo.single_check(
        "false", launcher=LOSSY[how], attestations=True, checks={"010": {"inputs": ["work"]}}
    )
    repo.cli("verify", "--attested").refused("exits 0 whether or not", "waits for its command")
    assert repo.cli("attest", "--json").refused().json["written"] == []


@pytest.mark.parametrize("how", LOSSY)
def test_a_built_in_keeps_its_own_verdict(repo, how):
    repo.flow(["010"])
    repo.builtin("010", "acceptance")
    repo.configure(launcher=LOSSY[how])
    has_run = how == "ends with another command"
    repo.cli("run", "010").refused("needs task" if has_run else "exits 0 whether or not")
    repo.describe(task="regression", accept={"mae": {"max": 3}})
    assert repo.cli("run", "010").code == (0 if has_run else 1)


def test_a_faithful_launcher_is_tried_once_in_a_run(ready):
    ready.configure(launcher=["sh", "-c", 'echo "via" >> "$RUN_LOG"; exec "$@"', "-"])
    assert ready.evidenced() == "M3"
    assert ready.runs().count("via") == 4 + 1
