"""The repositories that the benchmark times."""

import json
import os
import re
import subprocess

from phasegate_hooks.contract.state import CheckResult, Entry, State, Status
from tests.support import STATE, Repo

PHASES = 9


def prefixes(checks):
    return [f"{100 + n}" for n in range(checks)]


def inputs_of(prefix):
    return [f"src/{prefix}", f"lib/{prefix}/**/*.py", f"data/{prefix}"]


def history(length):
    """Forward through all phases, then back and forth between the last two."""
    steps = [*range(PHASES), *([PHASES - 2, PHASES - 1] * length)][: length | 1]
    entries = []
    for n, (origin, to) in enumerate(zip([None, *steps], steps, strict=False)):
        at, goes_back = f"2026-01-01T00:00:00.{n:06}Z", origin is not None and to < origin
        results = [
            CheckResult(f"M{to}", p, 0, Status.PASS, "fine\n", "", 1200, at) for p in prefixes(3)
        ]
        reason = "rollback: regressed" if goes_back else "forward"
        start = None if origin is None else f"M{origin}"
        entries.append(
            Entry(start, f"M{to}", at, () if goes_back else tuple(results), None, reason)
        )
    return tuple(entries)


def project(
    folder, *, files=20_000, checks=27, entries=9, ignored=270, body="true", cached=True, **settings
):
    """M8 is declared, and one unrelated file is staged. A quarter of the files are inputs."""
    repo = Repo.create(folder)
    names = prefixes(checks)
    repo.flow(*(names[n::PHASES] for n in range(PHASES)))
    for n in range(files):
        owner, group = names[n // 8 % checks], n // (8 * checks * 50)
        place = {0: f"src/{owner}/{group}", 1: f"lib/{owner}/{group}"}.get(
            n % 8, f"other/{n // 3000}/{n // 64}"
        )
        repo.write(f"{place}/file{n}.py", f"value = {n}\n")
    for n in range(ignored):
        repo.write(f"data/{names[n % checks]}/{n}.csv", settled=True)
    for prefix in names:
        repo.write(f"work/checks/{prefix}-check.sh", body)
    repo.write(".gitignore", "data/\n")
    repo.configure(checks={p: {"inputs": inputs_of(p)} for p in names if cached}, **settings)
    repo.write(STATE, State("M8", history(entries)).to_bytes())
    add_packed(repo)
    repo.commit()
    return stage_unrelated(repo)


def add_packed(repo):
    """git writes what it takes for large files into one pack, and not each into a file."""
    repo.git("-c", "core.bigFileThreshold=1", "add", "--all")


def copy_of(repo, name):
    repo.run("cp", "-a", repo.path, copy := repo.path.with_name(name)).ok()
    Repo(copy).git("status")  # The index learns the new inodes.
    return Repo(copy)


def stage_unrelated(repo, path="unrelated.txt"):
    repo.git("gc", "--quiet")
    repo.write(path, os.urandom(8).hex())
    repo.git("add", path)
    repo.git("write-tree")  # As `git commit` does before it starts a hook.
    return repo


def staging(*repos, path="unrelated.txt", then_edit=False):
    """Each round judges a tree that phasegate has not seen, as each commit does."""

    def stage():
        for repo in repos:
            repo.write(path, os.urandom(8).hex())
            repo.git("add", path)
            repo.git("write-tree")
            if then_edit:
                repo.write(path, "not staged")

    return stage


def with_dvc(repo):
    """The same 27 checks as stages, on the same inputs."""
    repo.run("dvc", "init", "--quiet").ok()
    for key, value in {
        "core.analytics": "false",
        "core.check_update": "false",
        "core.site_cache_dir": repo.path.parent / "dvc",
    }.items():
        repo.run("dvc", "config", key, value).ok()
    stages = {
        f"check{p}": {
            "cmd": f"sh work/checks/{p}-check.sh",
            "deps": [
                f"work/checks/{p}-check.sh",
                *(path.partition("/**")[0] for path in inputs_of(p)),
            ],
        }
        for p in prefixes(27)
    }
    repo.write("dvc.yaml", json.dumps({"stages": stages}))
    repo.run("dvc", "repro").ok()
    return repo


def states(transitions):
    """state.json after each transition. Encoding each from scratch would take minutes."""
    body = b""
    for entry in history(transitions):
        head, own, tail = re.split(
            rb"(?s)(\n    \{.*\n    \})", State(entry.to, (entry,)).to_bytes()
        )
        body += b"," * bool(body) + own
        yield head + body + tail


def long_history(folder, commits=50_000, transitions=200):
    repo = Repo.create(folder)
    repo.standard_project(PHASES)
    for n in range(1000):
        repo.write(f"src/{n % 50}/file{n}.py")
    parent, versions = f"from {repo.commit()}\n", states(transitions)
    command = ["git", "fast-import", "--quiet"]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE) as importing:
        for n in range(commits):
            path, data = f"src/{n % 50}/file{n % 1000}.py", b"%d" % n
            if n % (commits // transitions) == 0:
                path, data = STATE, next(versions)
            committer = f"committer A <a@example.com> {1_800_000_000 + n} +0000"
            header = f"commit refs/heads/main\n{committer}\ndata 4\nwork\n{parent * (n == 0)}"
            change = f"M 100644 inline {path}\ndata {len(data)}\n"
            importing.stdin.write((header + change).encode() + data + b"\n")
    assert importing.returncode == 0
    repo.git("reset", "--quiet", "--hard")
    repo.git("repack", "-adfq")
    return repo
