import os
import subprocess
import sys

import pytest

from phasegate_hooks.watching.runs import Run
from tests.capture import support
from tests.support import TOP


@pytest.fixture(scope="session")
def forker(tmp_path_factory):
    """Importing scikit-learn takes far longer than most of these scripts do."""
    folder = tmp_path_factory.mktemp("forker")
    env = Run(folder, folder, [], False, ".", captures=True).environment(os.environ)
    modules = {line.split()[1] for line in support.IMPORTS.values()} - {"polars"}
    command = [sys.executable, TOP / "tests/capture/forker.py", "numpy.random", *sorted(modules)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, cwd=folder, text=True, **pipes) as process:
        yield process


@pytest.fixture
def capture(repo, forker):
    """Runs a script under the probe, and captures it as `record` does."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    return support.Forked(repo, forker)
