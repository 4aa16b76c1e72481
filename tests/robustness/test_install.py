import os
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support import Repo

SPLIT = """
header, *rows = open("data/customers.csv")
for name, part in {"train": rows[:300], "test": rows[300:]}.items():
    open(f"data/{name}.csv", "w").writelines([header, *part])
"""


@pytest.fixture
def built(source, once):
    def build(folder):
        source.run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder).ok()

    return once("dist", build)


SPLIT = """
header, *rows = open("data/customers.csv")
for name, part in {"train": rows[:300], "test": rows[300:]}.items():
    open(f"data/{name}.csv", "w").writelines([header, *part])
"""


@pytest.mark.parametrize("kind", ["whl", "tar.gz", "git"])
@pytest.mark.long
def test_it_runs_from_a_wheel_an_sdist_and_a_git_url(source, built, tmp_path, kind):
    """With our dependencies borrowed. The frameworks' tests install those that it declares."""
    package = f"git+{source.path.as_uri()}" if kind == "git" else next(built.glob(f"*.{kind}"))
    outside, env = Repo(tmp_path), tmp_path / "env"
    outside.run(sys.executable, "-m", "venv", "--without-pip", env).ok()
    paths = sysconfig.get_paths("venv", {"base": env, "platbase": env})
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python, phasegate = (os.path.join(paths["scripts"], name) for name in ("python", "phasegate"))
    alone = "--no-deps", "--ignore-installed", "--no-build-isolation", "--no-compile"
    outside.run(python, "-m", "pip", "install", *alone, package).ok("Successfully installed")

    outside.run(phasegate, "demo", "--copy", "project").ok(".gitignore", "customers.csv")
    project = outside / "project"
    project.git("init", "--quiet")
    project.write("split.py", SPLIT)
    project.run(phasegate, "adopt", "--", python, "split.py").ok("from data/customers.csv")
    project.run(phasegate, "run", "030").ok("the splits agree")
    project.run(phasegate, "report", "--format", "html").ok("Not started", "<style>")
    started = Repo.create(tmp_path / "scripts").run(phasegate, "init", "--template", "minimal")
    assert (source.head in started.out) == (kind == "git")
    started.ok("010-problem.py")
