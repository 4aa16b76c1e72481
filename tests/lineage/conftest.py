import pytest

from tests.lineage.support import build_dvc_project, build_recorded_project, copy_of


@pytest.fixture
def piped(once, tmp_path):
    """The project that DVC made, committed."""
    return copy_of(once("dvc-project", build_dvc_project) / "repo", tmp_path / "repo")


@pytest.fixture
def recorded(once, tmp_path):
    """Split, trained and predicted under `phasegate record`, and committed."""
    return copy_of(once("recorded-project", build_recorded_project), tmp_path / "repo")
