"""The demo runs from each kind of installation, outside the checkout."""

import os
import sys
import sysconfig

import pytest

from tests.support import Repo


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_the_demo_runs(source, once, tmp_path, kind):
    def build(folder):
        source.run(sys.executable, "-m", "build", "--outdir", folder).ok()

    if kind == "git":
        package = f"git+{source.path.as_uri()}"
    else:
        (package,) = once("dist", build).glob("*.whl" if kind == "wheel" else "*.tar.gz")
    outside = Repo(tmp_path)
    outside.run(sys.executable, "-m", "venv", "--without-pip", "env").ok()
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "env", "platbase": tmp_path / "env"})
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env"]
    outside.run(*pip, "install", "--quiet", "--no-compile", package).ok()
    phasegate = os.path.join(paths["scripts"], "phasegate")
    outside.run(phasegate, "demo").ok("commit blocked", "Signed-off-by")
    project = Repo.create(tmp_path / "project")
    started = project.run(phasegate, "init").ok()
    assert (source.head in started.out) == (kind == "git")
    project.run(phasegate, "report", "--format", "html").ok("needs &#34;metrics&#34;")
