"""A throwaway repository in which the real hooks and commands play through a short story."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.actions.init import files_of, write_new
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.git import process


class Run(NamedTuple):
    command: str
    exit_code: int = 0


class FileEdit(NamedTuple):
    path: str
    old: str
    new: str


class Enter(NamedTuple):
    folder: str


_PYTHON = shlex.quote(Path(sys.executable).name)
_SET_UP = (
    Run("git init --quiet"),
    Run("git config user.name 'phasegate demo'"),
    Run("git config user.email demo@example.com"),
)
_STORY = {
    "Here is a training script that reports a fine result. Can it be trusted?": (
        Run(f"phasegate audit -- {_PYTHON} train.py", 1),
    ),
    "It takes each branch's rate from all rows, the test rows too. Mend that, and ask again.": (
        FileEdit("train.py", "table.groupby", "train.groupby"),
        Run(f"phasegate audit -- {_PYTHON} train.py"),
    ),
    "A gate keeps that answer true. Make one from the same run, and say where the data is from.": (
        Run("phasegate adopt --last-run --accept 'roc_auc>=0.8'"),
        FileEdit(ML_FILE, "from:  # Where it came from", "from: made up for the demo"),
        FileEdit(ML_FILE, "licence:  # The terms on which you may use it", "licence: MIT"),
        Run("git add ."),
        Run("git commit --quiet -m 'Gate the project'"),
    ),
    "Each advance runs the checks and makes a signed-off commit, with the figures in it.": (
        Run("phasegate advance M5 --through"),
        Run("git log -1 --format=%B"),
        Run("phasegate install"),
    ),
    "A lowered bar is refused.": (
        FileEdit(ML_FILE, "{min: 0.8}", "{min: 0.7}"),
        Run("git commit --quiet -am 'Tune the settings'", 1),
    ),
    "It can move, but only with a reason on record.": (
        Run("phasegate amend --reason 'agreed for the pilot'"),
        Run("git commit --quiet -am 'Lower the bar for the pilot'"),
        Run("phasegate attest"),
    ),
    "A clone has neither the model nor the captured rows, and still confirms what was attested.": (
        Run("git clone --quiet . ../clone"),
        Enter("../clone"),
        Run("phasegate verify --attested"),
        Enter("../project"),
    ),
    "Now the code changes, and nobody trains again. CI refuses the stale model.": (
        FileEdit("train.py", '"bill", "calls"', '"calls"'),
        Run("git commit --quiet -am 'Use fewer features'"),
        Run("phasegate verify --cache HEAD~1..HEAD", 1),
    ),
    "The new model clears the bar, but it is worse. That too needs a reason.": (
        Run("phasegate record train"),
        Run("git commit --quiet -am 'Train again'"),
        Run("phasegate attest", 1),
        Run("phasegate attest --reason 'one feature is being retired'"),
    ),
}


class DemoStep(NamedTuple):
    caption: str
    step: Run | FileEdit
    output: str = ""
    exit_code: int = 0


def copy_example(folder: Path) -> list[str]:
    """The project that the story starts from, before anything has been run."""
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise RefusalError(Code.CONFIG_INVALID, f"{folder} exists; name a new or empty folder")
    files = sorted(files_of("demo").items())
    return [path for path, data in files if write_new(folder / path, data)]


def demo() -> Iterator[DemoStep]:
    with tempfile.TemporaryDirectory(prefix="phasegate-demo-") as home:
        copy_example(folder := Path(home) / "project")
        env = _environment(home)
        process.finish(process.start(["--version"], folder, env))
        for caption, steps in {"": _SET_UP, **_STORY}.items():
            for step in steps:
                if isinstance(step, Enter):
                    folder /= step.folder
                    yield DemoStep("", Run(f"cd {step.folder}"))
                    continue
                played = _play(step, folder, env)._replace(
                    caption=caption if step is steps[0] else ""
                )
                is_off = isinstance(step, Run) and played.exit_code != step.exit_code
                if caption or is_off:
                    yield played
                if is_off:
                    raise process.GitError(f"`{step[0]}` went other than expected; see above")


def _environment(home: str) -> dict[str, str]:
    """None of the user's signing, hooks or repository may reach into the demo."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return env | {
        "HOME": home,
        "XDG_CONFIG_HOME": home,
        "GIT_CONFIG_NOSYSTEM": "1",
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE") or os.path.expanduser("~/.local"),
        "PYTHONIOENCODING": "utf-8",
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()]),
    }


def _play(step: Run | FileEdit, folder: Path, env: dict[str, str]) -> DemoStep:
    if isinstance(step, FileEdit):
        file = folder / step.path
        file.write_bytes(file.read_bytes().replace(step.old.encode(), step.new.encode()))
        return DemoStep("", step)
    program, *arguments = shlex.split(step.command)
    starts = {"git": ["git"], "phasegate": [sys.executable, "-P", "-m", "phasegate_hooks"]}
    done = subprocess.run(
        [*starts.get(program, [sys.executable]), *arguments],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return DemoStep("", step, done.stdout.decode(errors="replace").rstrip(), done.returncode)
