import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from phasegate_hooks.blind import replaying
from phasegate_hooks.watching.runs import Run
from tests.frameworks import support
from tests.support import TOP

# An optimizer imports the compiler, which takes as long as PyTorch itself.
IMPORTED = "numpy.random pandas sklearn.model_selection sklearn.metrics torch torch._dynamo"


@pytest.fixture(scope="session")
def torch_forker(tmp_path_factory):
    if not find_spec("torch"):
        pytest.skip("needs the extra networks")
    folder = tmp_path_factory.mktemp("forker")
    env = Run(folder, folder, [], False, ".", captures=True).environment(os.environ)
    env |= {"OMP_NUM_THREADS": "1", "KERAS_BACKEND": "torch", "KERAS_HOME": str(folder)}
    command = [sys.executable, TOP / "tests/capture/forker.py", *IMPORTED.split()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, cwd=folder, text=True, **pipes) as process:
        yield process


@pytest.fixture
def network(repo, torch_forker):
    """Runs a script under the probe, and captures it as `record` does."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    return support.Forked(repo, torch_forker)


@pytest.fixture
def blind(network, monkeypatch):
    def exit_code(command, folder, env, output, seconds):
        return network.fork(folder, env, output.name)

    monkeypatch.setattr(replaying, "_exit_code", exit_code)
    return network.blind
