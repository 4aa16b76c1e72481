"""Real repositories to test on, and ways to run phasegate in them."""

import contextlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psutil
import pytest

from phasegate_hooks.cli import main as cli
from phasegate_hooks.hooks import main as hooks

TOP = Path(__file__).parent.parent
STATE = ".dsh-ml-phase/state.json"
PHASES = ".dsh-ml-phase/phases.yml"
CONFIG = ".dsh-ml-phase/config.yml"
ML = ".dsh-ml-phase/ml.yml"
AUTHOR = "Test Author <author@example.com>"
LONG_AGO = 1_700_000_000

# Closed after each test, so that a process which one test leaves cannot fail another.
started = contextlib.ExitStack()

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals, modes or links")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def git_is_before(*version):
    number = subprocess.check_output(["git", "--version"], text=True).split()[2]
    return tuple(map(int, number.split(".")[:2])) < version


def skip_without_ssh_signing():
    if git_is_before(2, 34) or not shutil.which("ssh-keygen"):
        pytest.skip("signing needs git 2.34 and ssh-keygen")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    def expect(self, code, *phrases):
        assert self.code == code, self.text
        assert "Traceback" not in self.text
        for phrase in phrases:
            assert phrase in self.text, self.text
        return self

    def ok(self, *phrases):
        return self.expect(0, *phrases)

    def refused(self, *phrases):
        return self.expect(1, *phrases)

    def silent(self):
        assert (self.code, self.text) == (0, "")


class Repo:
    """A working tree. Checks written by `check` note each run, and where it was, in `runs`."""

    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, *options):
        path.mkdir(parents=True)
        repo = cls(path)
        # Without the sample hooks, which most tests would write, copy and remove.
        repo.git("init", "--quiet", "--initial-branch=main", "--template=", *options)
        git_dir = repo if "--bare" in options else repo / ".git"
        git_dir.write("info/exclude", "")
        (git_dir.path / "hooks").mkdir()
        return repo

    def __truediv__(self, folder):
        return Repo(self.path / folder)

    def clone(self, name, *options):
        self.git("clone", "--quiet", *options, self.path.as_uri(), self.path.parent / name)
        return Repo(self.path.parent / name)

    def run(self, *command, env=None, stdin=""):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.path,
            env={**os.environ, **(env or {})},
            input=stdin.encode(),
            capture_output=True,
            timeout=600,
        )
        return Result(
            done.returncode, *(s.decode(errors="replace") for s in (done.stdout, done.stderr))
        )

    def start(self, *command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        process = subprocess.Popen(command, cwd=self.path, text=True, **(pipes | options))
        started.enter_context(process)
        started.callback(process.kill)
        return process

    def git(self, *args, **options):
        return self.run("git", *args, **options).ok().out.strip()

    def cli(self, *args, **options):
        return self._call(cli.main, args, **options)

    def hook(self, *args, **options):
        return self._call(hooks.main, args, **options)

    def _call(self, main, args, env=None, stdin=""):
        """An entry point in this process, which saves its imports. git and checks are real."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        streams = {
            "stdout": out,
            "stderr": err,
            "stdin": io.TextIOWrapper(io.BytesIO(stdin.encode())),
        }
        terminate = signal.getsignal(signal.SIGTERM)
        with (
            contextlib.chdir(self.path),
            mock.patch.dict(os.environ, env or {}),
            mock.patch.object(sys, "unraisablehook", sys.unraisablehook),
            mock.patch.multiple(sys, argv=["phasegate", *map(str, args)], **streams),
            pytest.raises(SystemExit) as ending,
        ):
            main()
        signal.signal(signal.SIGTERM, terminate)
        return Result(ending.value.code or 0, *(s.buffer.getvalue().decode() for s in (out, err)))

    def write(self, path, content="ok\n", *, settled=False):
        """`settled` dates the file back, past the time in which the cache distrusts it."""
        file = self.path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        if settled:
            os.utime(file, ns=(time.time_ns() - 60 * 10**9,) * 2)
        return file

    def read(self, path):
        return (self.path / path).read_text("utf-8")

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def commit(self, message="work", *options):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--no-verify", "--allow-empty", "-m", message, *options)
        return self.head

    def try_commit(self, *options):
        self.git("add", "--all")
        return self.run("git", "commit", "--quiet", "--allow-empty", "-m", "work", *options)

    def gate(self, *args, **options):
        """The commit hook's answer to committing everything."""
        self.git("add", "--all")
        return self.hook("commit", *args, **options)

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    @property
    def state(self):
        return json.loads(self.read(STATE))

    @state.setter
    def state(self, value):
        self.write(STATE, json.dumps(value, indent=2) + "\n")

    def configure(self, **settings):
        self.write(CONFIG, json.dumps(settings, indent=1))

    def flow(self, *exits, **more):
        """Phases M0, M1, ... Each exit lists check prefixes and artifact paths."""
        phases = [
            {
                "id": f"M{n}",
                "name": f"Phase {n}",
                "exit": {
                    "checks": [item for item in exit if item.isdigit()],
                    "artifacts": [item for item in exit if not item.isdigit()],
                },
                "commonPitfalls": [f"pitfall {n}"],
            }
            for n, exit in enumerate(exits)
        ]
        self.write(PHASES, json.dumps({"version": 1, "phases": phases, **more}, indent=1))

    def check(self, prefix, body):
        note = f'echo "{prefix} $PWD" >> "$RUN_LOG"'
        self.write(f"work/checks/{prefix}-check.sh", f"{note}\n{body}\n")

    def builtin(self, prefix, uses, **options):
        self.write(f"work/checks/{prefix}-{uses}.check.yml", json.dumps({"uses": uses, **options}))

    def describe(self, **keys):
        """Sets these keys of ml.yml, and keeps the others."""
        known = json.loads(self.read(ML)) if (self.path / ML).exists() else {}
        self.write(ML, json.dumps(known | keys, indent=1))

    def standard_project(self, phases=4):
        """Phase N passes while proof/N says ok."""
        self.flow(*([f"0{n + 1}0"] for n in range(phases)))
        for n in range(phases):
            self.check(
                f"0{n + 1}0", f'grep -q ok proof/{n} || {{ echo "proof {n} is bad"; exit 1; }}'
            )
            self.write(f"proof/{n}")
        return self

    def single_check(self, body, *artifacts, **settings):
        """One phase, M0, with check 010, committed and declared."""
        self.flow(["010", *artifacts])
        self.check("010", body)
        self.configure(**settings)
        self.state = state("M0", entry(None, "M0"))
        self.commit()
        return self

    def evidenced(self, *options):
        return self.cli("status", "--json", *options).ok().json["evidenced"]

    def damage_store(self, content=b"not a database" * 100):
        (file,) = self.path.glob(".git/phasegate/store-*")
        file.write_bytes(content)

    def runs(self):
        """The checks that ran since this was last asked. A private run ends in "!"."""
        log = Path(os.environ["RUN_LOG"])
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [line[:3] + "!" * ("/phasegate/checkout" in line) for line in lines]

    def work(self):
        """All that belongs to the user, apart from the state."""
        others = ("--", ".", f":!{STATE}")
        views = (["status", "--porcelain"], ["diff"], ["diff", "--cached"])
        return [self.git("--no-optional-locks", *view, *others) for view in views]


def entry(origin, to, reason="forward", at="2026-01-01T00:00:00.000Z", **more):
    return {"from": origin, "to": to, "at": at, "evidenceSnapshot": [], "reason": reason, **more}


def state(declared, *history, **more):
    return {"version": 1, "declared": declared, "history": list(history), **more}


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return answer


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def isolated_environment(home):
    """This process's environment, cut off from the user's git, Python and hook settings."""
    foreign = ("GIT_", "GITHUB_", "PRE_COMMIT", "PREK_", "CONDA_", "XDG_", "PHASEGATE_", "LC_")
    dropped = ("VIRTUAL_ENV", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "EMAIL", "CLAUDE_PROJECT_DIR")
    dropped += ("PYTHONDONTWRITEBYTECODE",)  # Each process would compile the package anew.
    env = {k: v for k, v in os.environ.items() if not k.startswith(foreign) and k not in dropped}
    home.mkdir(exist_ok=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Test Author\nemail = author@example.com\nuseConfigOnly = true\n"
        '[protocol "file"]\nallow = always\n[advice]\ndetachedHead = false\n'
        "[maintenance]\nauto = false\n[gc]\nauto = 0\n[core]\nfsync = none\n"
    )
    return env | {
        "HOME": str(home),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(home.parent),
        "GIT_DEFAULT_REF_FORMAT": os.environ.get("GIT_DEFAULT_REF_FORMAT", "files"),
        "GIT_EDITOR": "true",
        "LANG": "C.UTF-8",
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "PHASEGATE_DEBUG": "1",
        "RUN_LOG": str(home / "runs"),
    }


def tamper(repo):
    repo.state = state("M2", *repo.state["history"][1:])
    return repo.commit()
