"""Injects faults into transitions, attestations and reviews, and checks that nothing is lost.

python -m tests.robustness.faults               every step, with each kind of fault
python -m tests.robustness.faults --kills 1000  SIGKILL at random moments, also inside git
"""

import argparse
import itertools
import os
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.cli.main import main as phasegate
from tests.support import STATE, Repo, isolated_environment
from tests.team import REVIEWS, attesting_project, clone_for, make_keys, outcome

FAULTS = ("kill", "full disk", "failing git")
FOLDER = ".dsh-ml-phase"
NOT_REACHED = 99
MOST_STEPS = 100
CHANGES = ("os.rename", "os.link", "os.remove", "os.mkdir", "subprocess.Popen")


class Case(NamedTuple):
    repo: Repo
    command: list
    transitions: int
    """How many commits of the state there are once it has succeeded."""


def transition(folder, is_first):
    repo = Repo.create(folder)
    repo.flow(["010"], ["020"])
    for prefix in ("010", "020"):
        repo.write(f"work/checks/{prefix}-check.sh", "true")
    repo.configure(checks={prefix: {"inputs": ["work"]} for prefix in ("010", "020")})
    repo.commit()
    repo.cli("advance", *["--dry-run"] * is_first).ok()
    return Case(at_work(repo), ["advance", "M0" if is_first else "M1"], 1 if is_first else 2)


def with_evidence(top):
    """An advance that adds signed files, an attestation that renews some, and both reviews."""
    make_keys(keys := top / "keys")
    maker = attesting_project(top / "maker", keys)
    maker.cli("attest", "M3").ok()
    reviewer = at_work(clone_for(maker, "reviewer", keys))
    maker.write("model", "ok, and retrained")
    earlier = Repo(shutil.copytree(maker.path, top / "earlier"))
    earlier.cli("advance", "M1", "--reason", "to retrain").ok()
    return [
        Case(at_work(earlier), ["advance", "M2"], 5),
        Case(at_work(maker), ["attest"], 3),
        Case(reviewer, ["approve"], 3),
        Case(reviewer, ["reject", "--problem", "too few rows"], 3),
    ]


def at_work(repo):
    """Hooked, with staged, unstaged and untracked work in it."""
    repo.write("notes")
    repo.commit()
    repo.cli("install").ok()
    repo.write("notes", "staged")
    repo.git("add", "notes")
    repo.write("notes", "unstaged")
    repo.write("untracked")
    return repo


def strike_at(step, fault, broken_git):
    """From inside the process: count what it changes or starts, and strike at that step."""
    steps = itertools.count()
    state = {"struck": False}

    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        is_git = event == "subprocess.Popen" and arguments[1][0] == "git"
        counts = is_git if fault == "failing git" else writes or event in CHANGES
        if not counts or next(steps) != step:
            return
        state["struck"] = True
        if fault == "kill":
            os.killpg(os.getpid(), signal.SIGKILL)
        elif fault == "full disk":
            # The kernel now cuts every write short, ours and git's.
            resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
        else:
            arguments[1][1:] = broken_git

    sys.addaudithook(hook)
    return state


def run_in_child(repo, command, arm=None, kill_after=None):
    """Returns the exit code, and what was said."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        code = 3
        try:
            os.setsid()
            os.chdir(repo.path)
            for stream in (1, 2):
                os.dup2(writer, stream)
            sys.argv = ["phasegate", *command]
            state = arm() if arm else {"struck": True}
            phasegate()
        except SystemExit as ending:
            code = ending.code if state["struck"] else NOT_REACHED
        finally:
            os._exit(code)
    os.close(writer)
    if kill_after is not None:
        time.sleep(kill_after)
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
    with os.fdopen(reader) as output:
        said = output.read()
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), said


def recover(repo, command):
    """Do only what each refusal says. Returns the steps that were named."""
    taken = []
    while (result := repo.cli(*command)).code:
        assert result.code == 1 and len(taken) < 4, result.text  # noqa: PT018
        if lock := re.search(r"/[^\s']+\.lock", result.err):
            os.unlink(lock[0])
            taken.append("delete git's lock")
        else:
            assert "phasegate commit" in result.err, result.err
            command = ["commit"]
            taken.append("phasegate commit")
    return taken


def trial(case, folder, **injection):
    repo = Repo(shutil.copytree(case.repo.path, folder, symlinks=True))
    file, is_transition = repo.path / STATE, case.command[0] == "advance"
    old = file.read_bytes() if file.exists() else None
    work, head = repo.work(), repo.head
    code, said = run_in_child(repo, case.command, **injection)
    assert code in (0, 1, NOT_REACHED, -signal.SIGKILL), said
    if (file.read_bytes() if file.exists() else None) != old:
        assert repo.state["declared"] == case.command[1]
        assert len(repo.state["history"]) == case.transitions
    elif is_transition or repo.head == head:
        assert code != 0, said
    steps = recover(repo, case.command)
    if repo.git("diff", "--cached", "--name-only", "--", FOLDER):
        # git was killed between the commit and its index. The commit hook says what to do.
        repo.hook("commit").refused("phasegate resolve")
        steps.append("phasegate resolve")
        with suppress(FileNotFoundError):
            (repo.path / ".git/index.lock").unlink()
        repo.cli("resolve").ok()
    if repo.work() != work:
        # The next write clears a killed one's temporary files away, and none was needed so far.
        repo.cli("defer", "--reason", "the next transition", "--no-commit").ok()
    assert repo.work() == work, (case.command, repo.work(), said)
    assert repo.git("rev-list", "--count", "HEAD", "--", STATE) == str(case.transitions)
    repo.cli("verify", "--no-evidence", "--require-signoff").ok()
    if (repo.path / FOLDER / "evidence").exists():
        clone = repo.clone("clone")
        assert outcome(clone, "--attested") == "attested"
        if case.command[0] in ("approve", "reject"):
            assert [*(clone.path / REVIEWS).glob(f"*-{case.command[0]}-*.json.sig")]
        shutil.rmtree(clone.path)
    shutil.rmtree(folder)
    return code, ", then ".join(dict.fromkeys(steps)) or "went on"


def at_step(case, folder, fault, step):
    return trial(case, folder, arm=lambda: strike_at(step, fault, ["--no-such-option"]))


def every_step(cases, folder):
    for case, fault in itertools.product(cases, FAULTS):
        for step in itertools.count():
            code, way_on = at_step(case, folder, fault, step)
            if code == NOT_REACHED:
                break
            yield fault, way_on


def some_steps(cases, folder, chance):
    """Each case and each fault in turn. A step past the end is drawn again, from before it."""
    for case, fault in zip(itertools.cycle(cases), itertools.cycle(FAULTS)):
        code, step = NOT_REACHED, MOST_STEPS
        while code == NOT_REACHED:
            step = chance.randrange(step // 2, step)
            code, way_on = at_step(case, folder, fault, step)
        yield fault, way_on


def kills(cases, folder, chance):
    durations = []
    for case in cases:
        repo, started = Repo(shutil.copytree(case.repo.path, folder)), time.monotonic()
        run_in_child(repo, case.command)
        durations.append(time.monotonic() - started)
        shutil.rmtree(folder)
    for case, duration in itertools.cycle(zip(cases, durations, strict=True)):
        code, way_on = trial(case, folder, kill_after=chance.uniform(0, duration))
        if code:
            yield "kill at a moment", way_on


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=0)
    parser.add_argument("--sample", type=int, default=0, help="try only so many steps")
    parser.add_argument("--only", help="only this command")
    options = parser.parse_args()
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary).resolve()
        environment = isolated_environment(top / "home")
        os.environ.clear()
        os.environ.update(environment)
        cases = [transition(top / f"template-{n}", is_first=n) for n in (0, 1)]
        cases = [
            it for it in (*cases, *with_evidence(top)) if options.only in (None, it.command[0])
        ]
        folder = top / "trial"
        outcomes = Counter(itertools.islice(kills(cases, folder, chance), options.kills))
        outcomes.update(itertools.islice(some_steps(cases, folder, chance), options.sample))
        outcomes = outcomes or Counter(every_step(cases, folder))
    for (fault, way_on), count in sorted(outcomes.items()):
        print(f"{count:5}  {fault}: {way_on}")
    print(f"{outcomes.total()} faults, nothing lost")


if __name__ == "__main__":
    main()
