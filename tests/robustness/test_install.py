import os
import sys
import sysconfig

from tests.support import Repo


def test_it_runs_from_a_wheel_an_sdist_and_a_git_url(source, tmp_path):
    source.run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist").ok()
    (wheel,), (sdist,) = (tmp_path.glob(f"dist/*.{kind}") for kind in ("whl", "tar.gz"))
    outside = Repo(tmp_path)
    outside.run(sys.executable, "-m", "venv", "--without-pip", "env").ok()
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "env", "platbase": tmp_path / "env"})
    phasegate = os.path.join(paths["scripts"], "phasegate")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env"]
    for kind, package in {
        "wheel": wheel,
        "sdist": sdist,
        "git": f"git+{source.path.as_uri()}",
    }.items():
        outside.run(*pip, "install", "--no-compile", package).ok("Successfully installed")
        outside.run(phasegate, "demo", "--copy", f"{kind}-demo").ok(".gitignore", "customers.csv")
        if kind == "wheel":
            outside.run(phasegate, "demo").ok("commit blocked", "Signed-off-by")
        project = Repo.create(tmp_path / kind)
        assert (source.head in project.run(phasegate, "init").ok().out) == (kind == "git")
        project.run(phasegate, "report", "--format", "html").ok("needs &#34;metrics&#34;")
        outside.run(*pip, "uninstall", "--yes", "phasegate-hooks").ok()
