"""What release 0.1.0 wrote is still read, and what it answered is still the answer.

These tests and their fixtures do not change: a failure here is a break for those who upgrade.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import jsonschema
import pytest
import yaml

from tests.support import STATE, TOP, Repo, posix_only

pytestmark = posix_only

RELEASE = TOP / "fixtures/release-0.1.0"
HOOKS = ("pre-commit", "pre-merge-commit", "pre-push")

# Under these keys only the form of a text is promised.
PROSE, TIME, OBJECT_ID = r"(?s:.*\S.*)", r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z", r"[0-9a-f]{7,64}"
FORMS = {
    **dict.fromkeys(("message", "systemMessage", "note", "fix", "command"), PROSE),
    **dict.fromkeys(("at", "ranAt", "checkedAt", "updatedAt", "endedAt"), TIME),
    "commit": OBJECT_ID,
}
LISTS_THAT_MAY_GROW = ("warnings", "findings", "hooks", "earlierFailures")
LISTS_OF_TEMPLATE_FILES = ("written", "kept")


def differences(old, new, place="", *, frozen=False):
    """Where `new` breaks a promise that `old` made. Only a frozen object may not gain keys."""
    key = place.rpartition(".")[2]
    if key == "durationMs":
        holds = type(new) in (int, float)
    elif type(old) is not type(new):
        holds = False
    elif isinstance(old, dict):
        frozen = frozen or key == "state"
        holds = list(old) == list(new) if frozen else old.keys() <= new.keys()
        for name in filter(new.__contains__, old):
            yield from differences(old[name], new[name], f"{place}.{name}", frozen=frozen)
    elif key in LISTS_THAT_MAY_GROW:
        holds = all(any(not any(differences(item, other)) for other in new) for item in old)
    elif key in LISTS_OF_TEMPLATE_FILES:
        holds = bool(old) == bool(new) and all(isinstance(path, str) for path in new)
    elif isinstance(old, list):
        holds = len(old) == len(new)
        for index, pair in enumerate(zip(old, new, strict=False)):
            yield from differences(*pair, f"{place}[{index}]", frozen=frozen)
    elif key in FORMS and old:
        holds = re.fullmatch(FORMS[key], new)
    elif key == "reason" and str(old).startswith("merge: "):
        holds = re.fullmatch(f"merge: {PROSE}", new)
    else:
        holds = old == new
    if not holds:
        yield f"{place} was {old!r}, and is {new!r}"


# Passes that were wrong, and what the refusal says now.
CORRECTED = {("hooks", 13): "the launcher `true` exits 0 whether or not a check passes"}


def released(path):
    return json.loads((RELEASE / path).read_bytes())


def names(folder):
    return sorted(file.stem for file in (RELEASE / folder).iterdir())


def run(repo, line, stdin=""):
    program, *arguments = shlex.split(line)
    if entry := {"phasegate": repo.cli, "phasegate-hook": repo.hook}.get(program):
        return entry(*arguments, stdin=stdin)
    return repo.run("sh", "-ec", line, env={"RELEASE": str(RELEASE)})


def start_at(repo, state):
    shutil.copytree(RELEASE / "projects/three-phases", repo.path, dirs_exist_ok=True)
    shutil.copy(RELEASE / f"states/{state}.json", repo.path / STATE)
    repo.commit()
    return repo


@pytest.mark.parametrize("session", names("sessions"))
def test_commands_answer_as_they_did(repo, session):
    for number, step in enumerate(released(f"sessions/{session}.json"), start=1):
        where = f"step {number}: {step['run']}"
        result = run(repo, step["run"], step.get("stdin", ""))
        if (session, number) in CORRECTED:
            result.refused(CORRECTED[session, number])
            continue
        assert result.code == step["exit"], f"{where}\n{result.text}"
        if "json" in step:
            is_state_file = step["run"].startswith("cat ")
            assert list(differences(step["json"], result.json, frozen=is_state_file)) == [], where


def test_every_command_keeps_its_flags(repo):
    for command, flags in released("flags.json").items():
        offered = re.findall(r"(?<![\w-])--?\w[\w-]*", run(repo, f"{command} --help").ok().out)
        assert set(flags) <= set(offered), command


@pytest.mark.parametrize("state", names("states"))
def test_a_state_is_valid_and_is_carried_on(repo, state):
    before = start_at(repo, state).state
    assert repo.cli("validate", "--json").ok().json["problems"] == []
    repo.cli("advance", "M0", "--reason", "back to the start").ok()
    assert repo.state["history"][:-1] == before["history"]
    assert repo.state["history"][-1]["defer"] == before["defer"]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("phases", "projects/*/.dsh-ml-phase/phases.yml"),
        ("config", "projects/*/.dsh-ml-phase/config.yml"),
        ("state", "states/*.json"),
    ],
)
def test_the_printed_schemas_accept_the_files(repo, name, pattern):
    validator = jsonschema.Draft202012Validator(repo.cli("schema", name).ok().json)
    documents = [yaml.safe_load(file.read_bytes()) for file in RELEASE.glob(pattern)]
    assert documents
    assert [error.message for item in documents for error in validator.iter_errors(item)] == []


def install_released_hooks(repo, python):
    for name in HOOKS:
        script = (RELEASE / "hooks" / name).read_text().replace("@PYTHON@", shlex.quote(python))
        repo.write(f".git/hooks/{name}", script).chmod(0o755)


def test_installed_hooks_gate_a_commit_a_merge_and_a_push(repo, tmp_path):
    install_released_hooks(start_at(repo, "advance"), sys.executable)
    push = ("git", "push", Repo.create(tmp_path / "origin.git", "--bare").path, "main")
    repo.try_commit().ok()
    repo.run(*push).ok()
    repo.git("switch", "--create", "broken")
    repo.write("proof/1", "bad")
    repo.try_commit().refused("proof 1 is bad")
    repo.commit()
    repo.git("switch", "main")
    repo.run("git", "merge", "--no-ff", "broken").refused("proof 1 is bad")
    repo.commit()
    repo.run(*push).refused("proof 1 is bad")


def test_installed_hooks_outlive_their_python_and_can_be_uninstalled(repo, tmp_path):
    install_released_hooks(start_at(repo, "advance"), str(tmp_path / "removed/python"))
    earlier = "#!/bin/sh\necho the earlier hook ran\n"
    repo.write(".git/hooks/pre-commit.before-phasegate", earlier).chmod(0o755)
    repo.write("proof/1", "bad")
    repo.try_commit().refused("the earlier hook ran", "proof 1 is bad")
    repo.cli("uninstall").ok()
    assert [name for name in HOOKS if (repo.path / ".git/hooks" / name).exists()] == ["pre-commit"]
    assert repo.read(".git/hooks/pre-commit") == earlier


def test_hook_ids_keep_their_stages_and_their_meaning(repo):
    today = {h["id"]: h for h in yaml.safe_load((TOP / ".pre-commit-hooks.yaml").read_bytes())}
    pushed = {"PRE_COMMIT": "1", "PRE_COMMIT_FROM_REF": start_at(repo, "advance").head}
    repo.write("proof/1", "bad")
    pushed |= {"PRE_COMMIT_TO_REF": repo.commit(), "PRE_COMMIT_REMOTE_BRANCH": "refs/heads/main"}
    exits = {}
    for old in yaml.safe_load((RELEASE / "pre-commit-hooks.yaml").read_bytes()):
        new = today[old["id"]]
        assert set(old["stages"]) <= set(new["stages"])
        assert (new["always_run"], new["pass_filenames"]) == (True, False)
        env = pushed if "pre-push" in old["stages"] else {}
        exits[old["id"]] = repo.run(*shlex.split(new["entry"]), env=env).code
    assert exits == {"phasegate": 1, "phasegate-push": 1, "phasegate-validate": 0}


def first_snapshot(repo):
    """What `status --watch` prints first, and its exit code after Ctrl-C."""
    watcher = repo.start(
        *("phasegate", "status", "--watch", "--json"),
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    snapshot = json.loads(watcher.stdout.readline())
    os.kill(watcher.pid, signal.SIGINT)
    return snapshot, watcher.wait(timeout=60)


def test_a_watch_prints_snapshots_until_it_is_interrupted(repo):
    snapshot, code = first_snapshot(start_at(repo, "rollback"))
    assert (list(differences(released("watch.json"), snapshot)), code) == ([], 130)


def mcp_server(repo):
    """Start `phasegate mcp`, and return a function that sends it a request."""
    server = repo.start("phasegate", "mcp", stdin=subprocess.PIPE, stderr=None)

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    def ask(method, params):
        send(id=1, method=method, params=params)
        return next(reply for reply in map(json.loads, server.stdout) if "id" in reply)["result"]

    client = {"name": "test-agent", "version": "1"}
    ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    send(method="notifications/initialized")
    return ask


def test_mcp_tools_keep_their_arguments_and_answers(repo):
    ask = mcp_server(start_at(repo, "rollback"))
    today = {tool["name"]: tool["inputSchema"] for tool in ask("tools/list", {})["tools"]}
    for name, old in released("mcp.json")["tools"].items():
        assert set(today[name].get("required", [])) <= set(old.get("required", []))
        for argument, schema in old["properties"].items():
            assert today[name]["properties"][argument]["type"] == schema["type"]
    for step in released("mcp.json")["calls"]:
        answer = ask("tools/call", step["call"])
        assert list(differences(step["result"], answer)) == [], step["call"]


@pytest.mark.parametrize(
    ("old", "new", "is_break"),
    [
        ({"ok": True}, {"ok": True, "more": 1}, False),
        ({"message": "old words"}, {"message": "new words"}, False),
        ({"warnings": [{"line": 1}]}, {"warnings": [{"line": 2}, {"line": 1}]}, False),
        ({"warnings": [{"line": 1}]}, {"warnings": [{"line": 2}]}, True),
        ({"next": None}, {}, True),
        ({"ok": True}, {"ok": 1}, True),
        ({"message": "old words"}, {"message": ""}, True),
        ({"at": "2026-01-01T00:00:00.000Z"}, {"at": "2026-01-01"}, True),
        ({"blockers": [{"code": "E_GIT"}]}, {"blockers": [{"code": "E_DEFERRED"}]}, True),
        ({"blockers": []}, {"blockers": [{}]}, True),
        ({"state": {"history": [{}]}}, {"state": {"history": [{"more": 1}]}}, True),
    ],
)
def test_what_counts_as_a_break(old, new, is_break):
    assert any(differences(old, new)) == is_break
