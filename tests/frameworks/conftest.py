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
    variables = {"OMP_NUM_THREADS": "1", "KERAS_BACKEND": "torch", "KERAS_HOME": str(folder)}
    with fork_server(folder, IMPORTED.split(), **variables) as process:
        yield process


@pytest.fixture
def network(repo, torch_forker):
    return support.Forked(repo, torch_forker)
