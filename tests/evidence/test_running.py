"""The protocol, the statuses and the process of a single check."""

import os
import shutil
import sys

import pytest

from phasegate_hooks.evidence.command import Commands
from phasegate_hooks.evidence.process import OUTPUT_LIMIT
from phasegate_hooks.evidence.request import Check
from phasegate_hooks.project.workspace import open_workspace
from tests.support import TOP, is_alive, needs, posix_only


def result(repo, *options, **more):
    return repo.cli("run", "010", "--json", *options, **more).json["results"][0]


@pytest.mark.parametrize(
    ("body", "status", "exit_code"),
    [
        ("exit 0", "pass", 0),
        ("echo PASS; exit 1", "fail", 1),
        ("exit 2", "skip", 2),
        ("exit 7", "error", 7),
        ("kill -9 $$", "error", -1),
    ],
)
def test_only_the_exit_code_counts(repo, body, status, exit_code):
    found = result(repo.single_check(body))
    assert (found["status"], found["exitCode"], found["stage"]) == (status, exit_code, "M0")
    assert repo.evidenced() == ("M0" if status == "pass" else None)


ENTRIES = [
    pytest.param("verify.sh", 'echo "$1|$2"; exit 1'),
    pytest.param(
        "verify.mjs",
        'console.log(process.argv.slice(2).join("|")); process.exit(1)',
        marks=needs("node"),
    ),
    pytest.param(
        "verify.ps1",
        'param([string]$Only)\nWrite-Output "-Only|$Only"\nexit 1',
        marks=needs("pwsh"),
    ),
    pytest.param("verify.cmd", "@echo %1^|%2\r\n@exit /b 1", marks=needs("cmd")),
]


@pytest.mark.parametrize(("name", "script"), ENTRIES)
def test_each_kind_of_entry_gets_the_prefix(repo, name, script):
    repo.single_check("exit 0").write(f"work/{name}", script)
    found = result(repo)
    assert (found["stdout"].strip(), found["exitCode"]) == ("-Only|010-", 1)


@posix_only
def test_the_entry_is_the_first_that_this_machine_can_run(repo):
    repo.single_check("exit 0").write("work/verify.cmd")
    assert "runs only on Windows" in result(repo)["stderr"]
    repo.write("work/verify.sh", "exit 0")
    assert result(repo)["command"] == "sh work/verify.sh -Only 010-"
    repo.configure(verifyCommand="-my tools/go.py")
    assert "correct verifyCommand" in result(repo)["stderr"]
    repo.write("-my tools/go.py", "pass")
    assert result(repo)["command"] == "python3 './-my tools/go.py' -Only 010-"


def test_the_windows_commands(repo):
    def command():
        with open_workspace(repo.path) as workspace:
            commands = Commands(workspace.on_disk("").scope, {"PATH": ""}, windows=True)
            return commands.invocation(Check("M0", "010")).command[1:]

    repo.single_check("exit 0", launcher=["launcher"]).write("work/verify.ps1")
    assert (command()[0], command()[-4:]) == (
        "powershell",
        ["-File", "work/verify.ps1", "-Only", "010-"],
    )
    repo.write("work/verify.cmd")
    assert command() == ["cmd", "/d", "/c", "work\\verify.cmd", "-Only", "010-"]


@posix_only
@pytest.mark.parametrize(
    ("name", "script", "answer"),
    [
        ("010-a.py", "print('by extension')", "by extension"),
        ("010-a", "#!/usr/bin/env python3\r\nprint('by shebang')\r\n", "by shebang"),
        ("010-a.sh", "\ufeff#!/usr/bin/env -S python3 -u\nprint('shebang first')", "shebang first"),
        ("010-a", "#!/moved/away/sh\necho by name", "by name"),
        ("010-a", "#!/bin/sh\necho by path", "by path"),
        ("010-a.txt", "hello", "no shebang and no known extension"),
        ("010-a", "#!/usr/bin/env nonesuch", "needs nonesuch, which is not on PATH"),
    ],
)
def test_a_check_file_runs_by_itself_without_a_run_bit(repo, name, script, answer):
    repo.flow(["010"])
    repo.write(f"work/checks/{name}", script)
    assert answer in repo.cli("run", "010").text


@posix_only
def test_a_compiled_check_runs_as_it_is(repo):
    repo.flow(["010"])
    repo.write("work/checks/010-a", b"")
    shutil.copy(shutil.which("true"), repo.path / "work/checks/010-a")
    assert result(repo)["command"] == "./work/checks/010-a"


def test_of_files_for_several_platforms_the_runnable_one_is_taken(repo):
    repo.single_check("echo mine").write("work/checks/010-check.other")
    repo.cli("run", "010").ok("mine", "010-check.sh")


def test_output_is_bounded_with_the_cut_marked(repo):
    found = result(
        repo.single_check(
            "echo first; seq 100000; echo last; head -c 60000 /dev/zero | tr '\\0' '\\377' >&2"
        )
    )
    assert found["stdout"].startswith("first\n1\n")
    assert found["stdout"].endswith("100000\nlast\n")
    for stream in (found["stdout"], found["stderr"]):
        assert "bytes truncated" in stream
        assert OUTPUT_LIMIT - 100 < len(stream.encode()) <= OUTPUT_LIMIT


def test_run_shows_output_as_text_and_runs_every_check(ready):
    ready.check("010", r"printf '\033[31mred\033[0m \033c half'; exit 1")
    shown = ready.cli("run", "010-", "020", "--jobs", "2").refused(
        "red \\x1bc half\nfail  010", "pass  020"
    )
    assert "\x1b" not in shown.text
    ready.cli("run", "10").refused("E_UNKNOWN_CHECK", "it has 010, 020")


STUBBORN = """
trap '' INT TERM
sleep 300 & echo $! >> pids
python3 -c 'import os, time
if os.fork() == 0:
    os.setsid()
    print(os.getpid(), file=open("pids", "a"), flush=True)
    time.sleep(300)'
echo $$ >> pids
echo started
sleep 300
"""


@posix_only
def test_a_timeout_ends_the_whole_tree_even_a_daemon(repo):
    repo.single_check(STUBBORN, checks={"010": {"timeoutMs": 2000}})
    repo.cli("status").ok("E_CHECK_TIMEOUT", "started", "its limit is 2000 ms")
    assert [*map(is_alive, repo.read("pids").split())] == [False] * 3


@posix_only
def test_a_child_left_holding_the_pipes_does_not_hang_us(repo):
    found = result(repo.single_check("sleep 300 & echo $!"))
    assert found["status"] == "pass"
    assert not is_alive(found["stdout"])


def test_a_launcher_comes_from_the_check_then_the_clone_then_the_settings(repo):
    repo.single_check('echo "$VIA"', launcher=["env", "VIA=settings"])
    assert result(repo)["stdout"] == "settings\n"
    repo.git("config", "phasegate.launcher", "env 'VIA=the clone'")
    assert result(repo)["stdout"] == "the clone\n"
    repo.configure(checks={"010": {"launcher": ["env", "VIA=check"]}})
    assert result(repo)["stdout"] == "check\n"
    repo.configure(checks={"010": {"launcher": ["nonesuch"]}})
    repo.cli("run", "010").refused("cannot start nonesuch")
    repo.git("config", "phasegate.launcher", "env 'open")
    repo.cli("status").refused("E_CONFIG_INVALID", "phasegate.launcher")


def test_a_check_gets_no_stdin_and_none_of_gits_variables(repo):
    repo.single_check("cat; env")
    env = {"GIT_INDEX_FILE": ".git/index", "GIT_DIR": ".git", "GIT_AUTHOR_NAME": "x", "MINE": "1"}
    seen = repo.run("phasegate", "run", "010", env=env, stdin="typed").ok("MINE=1").out
    assert {"PHASEGATE_PHASE=M0", "PHASEGATE_CHECK=010"} <= set(seen.split())
    assert not any(word in seen for word in ("GIT_INDEX_FILE=", "GIT_DIR=", "GIT_AUTHOR_", "typed"))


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
    (site / "sitecustomize.py").write_text("import sys; sys.mine = 'still runs'")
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
    repo.write("src/model/__init__.py", "GOOD = True  # but not staged")
    repo.cli("run", "010", env=env).ok("still runs")
    repo.cli("run", "010", "--staged", env=env).refused("still runs", "in a private checkout")
    repo.git("rm", "--cached", "-r", "--quiet", "src")
    assert "No module named 'model'" in result(repo, "--staged", env=env)["stderr"]


def test_the_templates_entry_runs_one_check_and_no_unbound_one(repo):
    repo.single_check("echo ran")
    shutil.copy(TOP / "phasegate_hooks/templates/common/work/verify.sh", repo.path / "work")
    repo.run("sh", "work/verify.sh", "-Only", "010-").ok("ran")
    repo.run("sh", "work/verify.sh", "-Only", "020-").expect(3)
    repo.run("sh", "work/verify.sh").expect(3, "usage")


def test_a_long_check_is_announced_on_stderr(repo):
    shown = repo.single_check("sleep 1.5").cli("status", "--json")
    assert (shown.json["evidenced"], shown.err) == (
        "M0",
        "phasegate: running 010  work/checks/010-check.sh\n",
    )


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
