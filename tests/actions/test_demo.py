import pytest

from tests.support import Repo


@pytest.mark.long
def test_the_demo_plays_through_whatever_the_users_git_is_like(tmp_path):
    home = Repo(tmp_path / "home")
    home.git("config", "--global", "commit.gpgsign", "true")
    home.cli("demo").ok(
        "Do not trust this number yet",
        "0.9345",
        "Nothing was found against this number",
        "The reason is on record: roc_auc went from",
        "Signed-off-by",
        "accept.roc_auc.min went from 0.8 to 0.7",
        "attested by phasegate demo",
        "train.py changed since record train read it",
    )


def test_the_example_is_not_copied_among_other_files(repo):
    repo.cli("demo", "--copy", ".").refused("new or empty folder")
    assert repo.git("status", "--short") == ""
