from tests.support import Repo


def test_the_demo_plays_through_whatever_the_users_git_is_like(tmp_path):
    home = Repo(tmp_path / "home")
    home.git("config", "--global", "commit.gpgsign", "true")
    home.cli("demo").ok(
        "commit blocked", "2 rows of data/test.csv", "was deferred", "Signed-off-by"
    )
