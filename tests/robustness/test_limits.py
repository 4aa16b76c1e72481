"""Input that is built to be expensive, under a memory cap and a cap on processor time."""

import json
import sys

import pytest

from tests.support import CONFIG, PHASES, STATE, entry, state

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's ulimit")

BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
TOWER = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))
CASES = {
    "alias bomb": (PHASES, BOMB, "100,000 nodes"),
    "cycle": (CONFIG, "a: &a {b: *a}", "cycle"),
    "many nodes": (PHASES, "[" + "a," * 500_000 + "]", "100,000 nodes"),
    "deep yaml": (PHASES, "[" * 1_000_000, "64 levels"),
    "deep aliases": (CONFIG, TOWER, "64 levels"),
    "deep json": (STATE, "[" * 10_000_000, "64 levels"),
    "deep entry": (STATE, '{"history": [' + "[" * 5000 + "]" * 5001 + "}", "64 levels"),
    "large yaml": (PHASES, "#" * (2**20 + 1), "limit of 1 MiB"),
    "large json": (STATE, " " * (2**25 + 1), "limit of 32 MiB"),
}


def capped(repo, command, kilobytes=1_000_000):
    # Processor time is a guard against a blow-up. The benchmark has the time that these take.
    return repo.run("sh", "-c", f"ulimit -v {kilobytes}; ulimit -t 30; exec {command}")


@linux_only
@pytest.mark.parametrize("case", CASES)
def test_each_limit_is_refused_by_name(ready, case):
    path, content, name = CASES[case]
    ready.write(path, content)
    capped(ready, "phasegate validate").refused(name)
    ready.git("add", ".")
    capped(ready, "phasegate-hook commit").refused(name)


@linux_only
@pytest.mark.long
def test_gigabytes_of_output_cost_bounded_memory(repo):
    repo.single_check("head -c 2000000000 /dev/zero; head -c 9000000 /dev/urandom >&2; exit 1")
    assert len(capped(repo, "phasegate-hook commit").refused("exit 1").err) < 200_000


def test_a_history_of_10_000_entries_stays_usable(hooked):
    entries = [entry("M2", "M2", f"defer clear: {n}") for n in range(10_000)]
    hooked.write(STATE, json.dumps(state("M2", *hooked.state["history"], *entries)))
    hooked.try_commit().silent()
    hooked.cli("advance").ok()
    assert len(hooked.cli("log", "--json").json) == 10_004
    hooked.cli("verify").ok()
