import platform
import shutil
import sys

from tests.support import Repo


def test_a_python_that_is_too_old_is_told_the_way_on(source, tmp_path):
    future = Repo(shutil.copytree(source.path, tmp_path / "future"))
    future.edit("pyproject.toml", 'requires-python = ">=3.11"', 'requires-python = ">=3.99"')
    cause = f"needs Python >=3.99, and is being installed with {platform.python_version()}"
    build = sys.executable, "-m", "build", "--wheel", "--no-isolation"
    future.run(*build).refused(cause, "language_version")
