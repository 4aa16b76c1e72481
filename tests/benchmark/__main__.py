"""Times whole processes in turn, and prints ratios: python -m tests.benchmark [SECTION...]"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.benchmark.attested import attested
from tests.benchmark.audit import audit
from tests.benchmark.builtins import builtins, peers, tenfold
from tests.benchmark.capture import capture, tracing
from tests.benchmark.contamination import contamination
from tests.benchmark.frameworks import gpu, networks
from tests.benchmark.hashing import hashing
from tests.benchmark.ignored import ignored
from tests.benchmark.projects import (
    copy_of,
    long_history,
    project,
    stage_unrelated,
    staging,
    with_dvc,
)
from tests.benchmark.retrain import retrain
from tests.benchmark.timing import HOOK, PEAK, WRITE_TREE, medians, missed, ratio, row
from tests.robustness.test_limits import CASES
from tests.support import PHASES, STATE, TOP, Repo, isolated_environment

PYENV_SHIMS = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "shims")


def _as_the_next_commit(repo, path):
    """It has another tree, and one of its environment variables differs."""
    stage = staging(repo, path=path)

    def prepare():
        os.environ["OLDPWD"] = f"/{os.urandom(8).hex()}"
        stage()

    return prepare


def warm(top):
    repo = project(top / "warm")
    nested, deferred = copy_of(repo, "nested"), copy_of(repo, "deferred")
    entries = nested.git("ls-tree", "--name-only", "HEAD").split()
    (nested.path / "project").mkdir()
    nested.git("mv", *entries, "project")
    (nested.path / "data").rename(nested.path / "project/data")
    nested.commit()
    stage_unrelated(nested, "project/unrelated.txt")
    deferred.git("reset", "--quiet")
    deferred.write("work/checks/126-check.sh", "false")
    deferred.git("add", "work")
    deferred.cli("defer", "--reason", "for the benchmark", "--no-commit").ok()
    deferred.git("add", STATE)
    deferred.git("commit", "--quiet", "--message", "defer")
    stage_unrelated(deferred)
    cases = {"": (repo, HOOK), ", nested": (nested, HOOK), ", with a defer": (deferred, HOOK)}
    if PYENV_SHIMS.is_dir():
        path = f"PATH={PYENV_SHIMS}{os.pathsep}{os.environ['PATH']}"
        command = ["env", path, f"PYENV_ROOT={PYENV_SHIMS.parent}", shutil.which(HOOK[0])]
        cases[", under pyenv"] = repo, [*command, *HOOK[1:]]
    for name, case in cases.items():
        title = f"warm hook{name} / Python running git write-tree"
        path = "project/unrelated.txt" if case[0] is nested else "unrelated.txt"
        ratio(title, case, (case[0], WRITE_TREE), 3, before=_as_the_next_commit(case[0], path))
    for name in ("phases", "state"):
        repo.write(f"../{name}.json", repo.cli("schema", name).out)
    schema = repo.write(
        "../either.json", '{"anyOf": [{"$ref": "phases.json"}, {"$ref": "state.json"}]}'
    )
    peer = ["check-jsonschema", "--schemafile", schema, PHASES, STATE]
    title = "warm hook / check-jsonschema on the two files"
    ratio(title, (repo, HOOK), (repo, peer), 0.4, rounds=15, before=staging(repo))
    kilobytes = int(repo.run("python", "-c", PEAK, *HOOK).out) / (
        1024 if sys.platform == "darwin" else 1
    )
    row("peak memory of the warm hook", 0, 0, kilobytes * 1024 / 1e6, " MB", 40)
    large = copy_of(repo, "large")
    os.truncate(file := large.write("data/100/large.bin"), 10 * 10**9)
    os.utime(file, (0, 0))
    ratio("warm hook with a 10 GB ignored input / without", (large, HOOK), (repo, HOOK), 1.1)
    peer = with_dvc(copy_of(repo, "peer"))
    ratio(
        "warm hook / dvc repro, 27 stages up to date",
        (repo, HOOK),
        (peer, ["dvc", "repro"]),
        0.15,
        rounds=5,
    )


def running(top):
    repo = project(top / "uncached", cached=False)
    loop = ["sh", "-c", 'for check in work/checks/*; do sh "$check" || exit; done']
    ours, other = medians((repo, HOOK), (repo, loop), rounds=21)
    row("no inputs, in place - a shell loop", ours, other, ours - other, " ms", 200)
    repo = project(top / "sleeping", cached=False, body="sleep 1", jobs=9)
    (ours,) = medians((repo, HOOK), rounds=3)
    row("27 one-second checks, jobs: 9 / 3 s", ours, 3000, ours / 3000, limit=1.2)
    repo = project(top / "sleeping-with-inputs", body="sleep 1", jobs=9)
    (ours,) = medians((repo, [*HOOK, "--no-cache"]), rounds=3)
    row("the same with inputs, all missing the cache / 3 s", ours, 3000, ours / 3000)


def frameworks(top):
    repo = project(top / "frameworks")
    always = "language: system, always_run: true, pass_filenames: false"
    entries = {"ours": " ".join(HOOK), "nothing": "'true'"}
    for framework in ("pre-commit", "prek"):
        cases = []
        for name, entry in entries.items():
            hook = f"{{id: {name}, name: {name}, entry: {entry}, {always}}}"
            config = repo.write(f".git/{name}.yaml", f"repos: [{{repo: local, hooks: [{hook}]}}]")
            repo.run(framework, "install", "--overwrite", "--config", config).ok()
            hooks = shutil.move(repo.path / ".git/hooks", top / f"{framework}-{name}")
            cases.append((repo, ["git", "-c", f"core.hooksPath={hooks}", "commit", "-qm", "x"]))

        def stage():
            repo.write("unrelated.txt", str(time.time()))
            repo.git("add", "unrelated.txt")

        ratio(f"git commit under {framework} / with a no-op hook", *cases, rounds=15, before=stage)


def growth(top):
    base = {"files": 20_000, "checks": 27, "entries": 1000, "ignored": 2700}
    small = project(top / "base", **base)
    for name, size in base.items():
        large = project(top / name, **base | {name: size * 10})
        ratio(
            f"warm hook, {size * 10:,} {name} / {size:,}",
            (large, HOOK),
            (small, HOOK),
            10,
            rounds=9,
            before=staging(large, small),
        )
        shutil.rmtree(large.path)


def history(top):
    long, dense = long_history(top / "long"), long_history(top / "dense", 2000, 2000)
    commands = (["log"], ["verify", "--no-evidence"])

    def cold(repo, git, rounds):
        def forget():
            shutil.rmtree(repo.path / ".git/phasegate", ignore_errors=True)

        cases = [(repo, ["phasegate", *command]) for command in commands]
        *times, other = medians(
            *cases, (repo, ["git", *git]), rounds=rounds, seconds=15, warm_up=False, before=forget
        )
        return [(" ".join(c), ours, other) for c, ours in zip(commands, times, strict=True)]

    for name, ours, other in cold(long, ["log", "--", PHASES, STATE], 5):
        row(
            f"{name}, cold / (3 x git log + 0.5 s)",
            ours,
            other,
            ours / (3 * other + 500),
            limit=1,
        )
    for name, ours, other in cold(dense, ["log", "-p", "--", STATE], 3):
        row(f"{name}, 2,000 transitions / git log -p", ours, other, ours / other, limit=1)


def limits(top):
    slowest = 0
    for name, (path, content, _) in CASES.items():
        repo = Repo.create(top / name).standard_project()
        repo.write(path, content)
        command = ["sh", "-c", "ulimit -v 1000000; exec phasegate validate"]
        slowest = max(slowest, *medians((repo, command), rounds=3, code=1, warm_up=False))
    row("slowest refusal of a bomb, under a 1 GB cap", 0, 0, slowest, " ms", 2000)


SECTIONS = (
    *(warm, retrain, attested, running, frameworks, ignored),
    *(hashing, capture, tracing, audit, networks, gpu, history, limits, builtins),
)
ONLY_BY_NAME = growth, tenfold, peers, contamination
"""Ten times the size, and the slowest peers. They take about as long as the rest together."""


def main():
    sections = {section.__name__: section for section in (*SECTIONS, *ONLY_BY_NAME)}
    if unknown := [name for name in sys.argv[1:] if name not in sections]:
        sys.exit(f"there is no section {unknown[0]}; name any of {', '.join(sections)}")
    chosen = [sections[name] for name in sys.argv[1:]] or SECTIONS
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary).resolve()
        # An environment of its own, as a framework would make: no other package slows its start.
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", top / "env"], check=True)
        Repo(top).run(sys.executable, "-m", "pip", "--python", "env", "install", TOP).ok()
        environment = isolated_environment(top / "home")
        os.environ.clear()
        os.environ.update(
            environment, PATH=f"{top}/env/bin:{environment['PATH']}", DVC_NO_ANALYTICS="1"
        )
        print(
            platform.platform(),
            f"{os.cpu_count()} cores, Python {platform.python_version()},",
            Repo(top).git("--version"),
        )
        for section in chosen:
            started = time.monotonic()
            with tempfile.TemporaryDirectory(dir=top) as folder:
                try:
                    section(Path(folder))
                except Exception:  # One missing peer must not cost the rest of the run.
                    traceback.print_exc()
                    missed.append(f"the rest of {section.__name__}, which broke")
            print(f"({section.__name__} took {time.monotonic() - started:.0f} s)", flush=True)
    sys.exit(f"missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
