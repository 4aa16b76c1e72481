from importlib.util import find_spec

import pytest

from tests.capture.support import fork_server
from tests.frameworks import support

# An optimizer imports the compiler, which takes as long as PyTorch itself.
IMPORTED = "pandas sklearn.model_selection sklearn.metrics torch torch._dynamo"


@pytest.fixture(scope="session")
def torch_forker(tmp_path_factory):
    if not find_spec("torch"):
        pytest.skip("needs the extra networks")
    folder = tmp_path_factory.mktemp("forker")
    with fork_server(folder, IMPORTED.split(), **_variables(folder)) as process:
        yield process


@pytest.fixture
def network(repo, torch_forker, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(repo.path.parent / "hub"))
    return support.Forked(repo, torch_forker)


@pytest.fixture
def fresh(repo, monkeypatch):
    """For real processes."""
    if not find_spec("torch"):
        pytest.skip("needs the extra networks")
    for name, value in _variables(repo.path.parent).items():
        monkeypatch.setenv(name, value)
    repo.write(".gitignore", "/data\n/out\n/model*\n*.pt\n__pycache__\n")
    support.write_data(repo)
    return repo


def _variables(folder):
    homes = {"KERAS_HOME": str(folder), "HF_HOME": str(folder / "hub")}
    return homes | {"OMP_NUM_THREADS": "1", "KERAS_BACKEND": "torch"}
