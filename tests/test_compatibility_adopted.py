"""A project that commit 8b652a3 adopted, attested and approved still counts as such.

These tests and their fixtures do not change: a failure here is a break for those who upgrade.
"""

import json
import re
import shutil

import jsonschema
import pytest
import yaml

from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.contract.keys import COUNT, Key
from tests.support import TOP, posix_only, skip_without_ssh_signing
from tests.test_compatibility import differences, run

pytestmark = posix_only

RELEASE = TOP / "fixtures/release-0.1.0-8b652a3"
# A check's words, the method of an interval and a retrained model's bytes are not promised.
UNPROMISED = ("stdout", "low", "high", "sha256", "versions")


@pytest.fixture(params=["files", "command"])
def project(request, repo):
    """A clone without the data."""
    if request.param == "files":
        skip_without_ssh_signing()
    folder = RELEASE / "projects" / request.param
    repo.git("fast-import", "--quiet", stdin=(folder / "history.fast-export").read_text("utf-8"))
    repo.git("reset", "--quiet", "--hard")
    repo.data = folder / "ignored"
    return repo


def verified(repo, *options):
    (project,) = repo.cli("verify", "--json", *options).ok().json["projects"]
    assert project["evaluation"]["evidenced"] == "M8"
    return project["outcome"]


def promised(value):
    if isinstance(value, list):
        return [*map(promised, value)]
    if isinstance(value, dict):
        return {key: promised(item) for key, item in value.items() if key not in UNPROMISED}
    return round(value, 9) if isinstance(value, float) else value


def test_a_clone_without_the_data_is_attested_and_approved(project):
    assert verified(project, "--attested") == "attested"


def test_with_the_data_it_is_verified_and_nothing_is_due(project):
    shutil.copytree(project.data, project.path, dirs_exist_ok=True)
    head = project.head
    assert verified(project) == "verified"
    project.cli("attest").ok()
    project.gate().silent()
    assert project.head == head


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("ml", ".dsh-ml-phase/ml.yml"),
        ("check", "work/checks/*.check.yml"),
        ("run", ".dsh-ml-phase/runs/*.json"),
        ("attestation", ".dsh-ml-phase/evidence/*.json"),
        ("review", ".dsh-ml-phase/reviews/*.json"),
    ],
)
def test_the_printed_schemas_accept_the_files(project, name, pattern):
    validator = jsonschema.Draft202012Validator(project.cli("schema", name).ok().json)
    documents = [yaml.safe_load(file.read_bytes()) for file in project.path.glob(pattern)]
    assert documents
    assert [error.message for item in documents for error in validator.iter_errors(item)] == []


@pytest.mark.parametrize("session", ["adopting", "retraining", "reviewing"])
def test_commands_answer_as_they_did(repo, session):
    skip_without_ssh_signing()
    for step in json.loads((RELEASE / f"sessions/{session}.json").read_bytes()):
        result = run(repo, step["run"].replace("$RELEASE", str(RELEASE)))
        assert result.code == step["exit"], f"{step['run']}\n{result.text}"
        if "json" in step:
            old, new = promised(step["json"]), promised(result.json)
            if "measurements" in old:  # A later release may measure more.
                assert all(it in new["measurements"] for it in old.pop("measurements"))
            for written in ("record", "review"):
                if written in old:  # A new file has a version of its own.
                    assert new[written].pop("version") >= old[written].pop("version")
            assert list(differences(old, new)) == [], step["run"]


def test_every_command_keeps_its_flags(repo):
    for command, flags in json.loads((RELEASE / "flags.json").read_bytes()).items():
        offered = re.findall(r"(?<![\w-])--?\w[\w-]*", run(repo, f"{command} --help").ok().out)
        assert set(flags) <= set(offered), command


def test_a_new_option_at_its_default_leaves_attestations_current(project, monkeypatch):
    for uses, builtin in BUILTINS.items():
        options = {**builtin.options, "new": Key(COUNT, default=3)}
        monkeypatch.setitem(BUILTINS, uses, builtin._replace(options=options))
    assert verified(project, "--attested") == "attested"
