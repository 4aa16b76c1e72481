import pytest

from tests.support import is_alive, posix_only


def without_times(evaluation):
    return evaluation | {"checkedAt": None}


@pytest.mark.parametrize("failing", [(), ("020", "010"), ("030",), ("050", "040")])
def test_parallel_gives_the_serial_verdict_blockers_and_order(repo, failing):
    repo.flow(["020", "010"], ["030", "gone"] if failing == ("030",) else ["030"], ["040", "050"])
    for n, prefix in enumerate(["020", "010", "030", "040", "050"]):
        repo.check(
            prefix, f"sleep 0.{3 - n if n < 3 else 0}; echo {prefix}; exit {int(prefix in failing)}"
        )
    repo.configure(jobs="auto")
    serial, parallel = (repo.cli("status", "--json", "--jobs", jobs).json for jobs in (1, 5))
    assert (
        without_times(parallel)
        == without_times(serial)
        == without_times(repo.cli("status", "--json").json)
    )
    assert {b["check"] for b in serial["blockers"]} - {"gone"} == set(failing)


def test_checks_of_different_phases_really_overlap(repo):
    repo.flow(["010"], ["020"])
    for mine, other in (("010", "020"), ("020", "010")):
        repo.check(mine, f"touch ../{mine}; until test -f ../{other}; do sleep 0.02; done")
    repo.configure(jobs=2, checkTimeoutMs=20_000)
    assert repo.evidenced() == "M1"


@posix_only
def test_work_that_can_no_longer_matter_is_stopped(repo):
    repo.flow(["010"], ["020"], ["030"])
    repo.check("010", "until test -s ../pid; do sleep 0.02; done; exit 1")
    repo.check("020", "echo $$ > ../pid; exec sleep 300")
    repo.check("030", "true")
    repo.cli("status", "--jobs", "2", "--verbose").ok("skipped: M0 comes first")
    assert not is_alive(repo.read("../pid"))
    assert sorted(repo.runs()) == ["010", "020"]


def test_cached_checks_are_left_out_of_the_pool(ready):
    ready.configure(jobs=4, checks={"010": {"inputs": ["proof/0"]}, "030": {"inputs": ["proof/2"]}})
    ready.commit()
    ready.evidenced()
    ready.runs()
    assert (ready.evidenced(), sorted(ready.runs())) == ("M3", ["020", "040"])


def test_hooks_at_once_in_one_worktree_and_in_two_keep_their_own_verdicts(repo):
    repo.write(".gitignore", "data")
    repo.write("proof")
    repo.single_check("sleep 0.3; grep -q ok proof && test -f data")
    repo.git("worktree", "add", "--quiet", "../second")
    second = repo / "../second"
    second.write("proof", "bad")
    second.git("add", "proof")
    for tree in (repo, second):
        tree.write("data")
        tree.write("proof", "differs on disk")
    hooks = [tree.start("phasegate-hook", "commit") for tree in (repo, second, repo, second)]
    said = [hook.communicate()[1] for hook in hooks]
    assert [hook.returncode for hook in hooks] == [0, 1, 0, 1], said
    assert repo.runs() == ["010!"] * 4
