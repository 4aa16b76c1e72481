"""A throwaway repository in which the real hooks and commands play through a short story."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.actions.init import init
from phasegate_hooks.git import process

_STORY = [
    ("Start a repository with three phases, and put the hooks in.", "git init --quiet", 0),
    ("", "git config user.name 'phasegate demo'", 0),
    ("", "git config user.email demo@example.com", 0),
    ("", "phasegate install", 0),
    ("", "git add .", 0),
    ("", "git commit --quiet -m 'Add the data, the results and the checks'", 0),
    (
        "Each advance runs the checks, and makes a signed-off commit.",
        "phasegate advance M2 --through",
        0,
    ),
    ("Now two test rows leak into the training split.", "git apply leak.patch", 0),
    ("", "git commit --quiet -am 'Add more training data'", 1),
    (
        "A person can override the gate, on record.",
        "phasegate defer --reason 'resplitting on Monday'",
        0,
    ),
    ("", "git commit --quiet -am 'Add more training data'", 0),
    ("Reviewers read it all in git.", "git log --grep=^Phase-Action: --format=%h%x20%B", 0),
]


class DemoStep(NamedTuple):
    caption: str
    command: str
    output: str
    exit_code: int


def demo() -> Iterator[DemoStep]:
    with tempfile.TemporaryDirectory(prefix="phasegate-demo-") as home:
        folder = Path(home) / "project"
        init(folder, "demo")
        # None of the user's signing, hooks or repository may reach into the demo.
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"HOME": home, "XDG_CONFIG_HOME": home, "GIT_CONFIG_NOSYSTEM": "1"}
        env["PYTHONUSERBASE"] = os.environ.get("PYTHONUSERBASE") or os.path.expanduser("~/.local")
        env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
        process.finish(process.start(["--version"], folder, env))
        for caption, command, expected in _STORY:
            step = _play(caption, command, folder, env)
            yield step
            if step.exit_code != expected:
                raise process.GitError(f"`{command}` went other than the demo expects; see above")


def _play(caption: str, command: str, folder: Path, env: dict[str, str]) -> DemoStep:
    program, *arguments = shlex.split(command)
    start = [sys.executable, "-P", "-m", "phasegate_hooks"] if program == "phasegate" else [program]
    done = subprocess.run(
        [*start, *arguments],
        cwd=folder,
        env=env | {"PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return DemoStep(
        caption, command, done.stdout.decode(errors="replace").rstrip(), done.returncode
    )
