import pytest

from tests.lineage.support import gated
from tests.watching.support import TRAIN, record


@pytest.fixture
def project(repo):
    gated(repo)
    repo.write(".gitignore", "/data\n/models\n/cache\n.env\n*.log\n__pycache__\n")
    repo.write("lib/features.py", 'def of(rows):\n    """Keeps them."""\n    return rows\n')
    repo.write("train.py", TRAIN)
    for path in (".env", "data/raw/smith.csv", "lib/unused.py"):
        repo.write(path)
    return repo


@pytest.fixture
def trained(project):
    record(project, "--", "python", "train.py").ok()
    return project
