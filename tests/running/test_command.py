import shutil

import pytest

from phasegate_hooks.project.gate import checks_of
from phasegate_hooks.project.workspace import open_workspace
from phasegate_hooks.running.command import Commands
from tests.inputs.support import result
from tests.support import TOP, needs, posix_only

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
            commands = Commands(
                (project := workspace.on_disk("")).subject, "", {"PATH": ""}, windows=True
            )
            return commands.invocation(checks_of(project)["010"]).command[1:]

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


def test_the_templates_entry_runs_one_check_and_no_unbound_one(repo):
    repo.single_check("echo ran")
    shutil.copy(TOP / "phasegate_hooks/templates/minimal/work/verify.sh", repo.path / "work")
    repo.run("sh", "work/verify.sh", "-Only", "010-").ok("ran")
    repo.run("sh", "work/verify.sh", "-Only", "020-").expect(3)
    repo.run("sh", "work/verify.sh").expect(3, "usage")


@pytest.mark.parametrize(("windows", "encoding"), [(True, "utf-8"), (False, None)])
def test_python_is_asked_for_utf_8_on_windows(repo, windows, encoding):
    with open_workspace(repo.single_check("true").path) as workspace:
        commands = Commands((project := workspace.on_disk("")).subject, "", {}, windows=windows)
        invocation = commands.invocation(checks_of(project)["010"])
    assert invocation.variables.get("PYTHONIOENCODING") == encoding
