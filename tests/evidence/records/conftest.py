import pytest

from tests.evidence.records.support import build_dvc_project, copy_of


@pytest.fixture
def piped(once, tmp_path):
    """The project that DVC made, committed."""
    return copy_of(once("dvc-project", build_dvc_project) / "repo", tmp_path / "repo")
