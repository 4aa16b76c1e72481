import pytest

from tests.capture import support


@pytest.fixture(scope="session")
def forker(tmp_path_factory):
    modules = {line.split()[1] for line in support.IMPORTS.values()} - {"polars"}
    with support.fork_server(tmp_path_factory.mktemp("forker"), sorted(modules)) as process:
        yield process


@pytest.fixture
def capture(repo, forker):
    return support.Forked(repo, forker)
