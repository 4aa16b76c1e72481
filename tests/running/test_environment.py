import os
import sys

import pytest

from phasegate_hooks.running.environment import in_checkout
from tests.inputs.support import result
from tests.support import git_is_before, posix_only


def test_a_check_gets_no_stdin_and_none_of_gits_variables(repo):
    repo.single_check("cat; env")
    env = {"GIT_INDEX_FILE": ".git/index", "GIT_DIR": ".git", "GIT_AUTHOR_NAME": "x", "MINE": "1"}
    seen = repo.run("phasegate", "run", "010", env=env, stdin="typed").ok("MINE=1").out
    assert {"PHASEGATE_PHASE=M0", "PHASEGATE_CHECK=010"} <= set(seen.split())
    assert not any(word in seen for word in ("GIT_INDEX_FILE=", "GIT_DIR=", "GIT_AUTHOR_", "typed"))


@pytest.mark.skipif(git_is_before(2, 31), reason="GIT_CONFIG_COUNT needs git 2.31")
@pytest.mark.parametrize("untracked", [False, True])
def test_a_check_keeps_gits_settings_from_the_environment(repo, untracked):
    repo.single_check("git config a.one && git config a.two && exit 1", isolation="strict")
    repo.cli("install").ok()
    if untracked:
        repo.write("forces the private checkout")
    env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "a.one", "GIT_CONFIG_VALUE_0": "first"}
    commit = ("git", "-c", "a.two=second", "commit", "--allow-empty", "-m", "x")
    repo.run(*commit, env=env).refused("first", "second")


def test_environments_stay_on_path_and_the_projects_own_folders_move(repo, tmp_path):
    repo.write("env/conda-meta/history")
    stay = ["env", "env/bin", "env/Library/bin", "env/Scripts", "node_modules/.bin"]
    path = os.pathsep.join(str(repo.path / folder) for folder in (*stay, "tools"))
    moved = os.get_exec_path(in_checkout({"PATH": path}, repo.path, tmp_path / "apart"))
    assert moved == [*(str(repo.path / folder) for folder in stay), str(tmp_path / "apart/tools")]


def make_environment(repo, folder):
    repo.run(sys.executable, "-m", "venv", "--without-pip", folder).ok()
    return str(folder)


@posix_only
def test_the_projects_venv_is_used_unless_another_is_active(repo, tmp_path):
    repo.single_check('python3 -c "import sys; print(sys.prefix)"; echo "$VIRTUAL_ENV"')
    local = make_environment(repo, repo.path / ".venv")
    assert result(repo)["stdout"].split() == [local, local]
    active = make_environment(repo, tmp_path / "active")
    env = {"VIRTUAL_ENV": active, "PATH": f"{active}/bin:{os.environ['PATH']}"}
    assert result(repo, env=env)["stdout"].split() == [active, active]


@posix_only
@pytest.mark.parametrize("install", ["path", "hook", "variable"])
def test_imports_resolve_to_the_checkout(repo, install):
    repo.write(".gitignore", ".venv/\n__pycache__/")
    repo.write("src/model/__init__.py", "GOOD = False")
    repo.single_check("python3 -c 'import model, sys; print(sys.mine); sys.exit(not model.GOOD)'")
    make_environment(repo, repo.path / ".venv")
    site = next(repo.path.glob(".venv/lib/*/site-packages"))
    source = repo.path / "src"
    # In site-packages it would be hidden by the one that Debian's Python has.
    own = repo.write("../own/sitecustomize.py", "import sys; sys.mine = 'still runs'").parent
    (site / "finder.py").write_text(
        "import importlib.util, sys\n"
        "class Finder:\n"
        "    def find_spec(name, path, target=None):\n"
        "        if name == 'model':\n"
        f"            file = '{source}/model/__init__.py'\n"
        "            return importlib.util.spec_from_file_location(name, file)\n"
        "sys.meta_path.append(Finder)\n"
    )
    (site / "editable.pth").write_text(
        {"path": str(source), "hook": "import finder"}.get(install, "")
    )
    env = {"PYTHONPATH": str(source)} if install == "variable" else {}
    customized = {"PYTHONPATH": os.pathsep.join([str(own.resolve()), *env.values()])}
    repo.write("src/model/__init__.py", "GOOD = True  # but not staged")
    repo.cli("run", "010", env=customized).ok("still runs")
    repo.cli("run", "010", "--staged", env=customized).refused(
        "still runs", "in a private checkout"
    )
    repo.git("rm", "--cached", "-r", "--quiet", "src")
    assert "No module named 'model'" in result(repo, "--staged", env=env)["stderr"]


@posix_only
def test_imports_resolve_to_the_checkout_in_a_project_inside_pythons_prefix(repo):
    make_environment(repo, repo.path)
    repo.write(".gitignore", "/bin\n/lib*\n/include\n/pyvenv.cfg\n__pycache__")
    (next(repo.path.glob("lib/*/site-packages")) / "own.pth").write_text(str(repo.path / "src"))
    repo.write("src/model.py", "raise SystemExit('the committed one')")
    repo.single_check(f"{repo.path}/bin/python3 -c 'import model'")
    repo.write("src/model.py", "")
    repo.cli("run", "010").ok()
    repo.cli("run", "010", "--staged").refused("the committed one")
