"""A project that release 0.2.0 captured, attested and approved still counts as such.

These tests and their fixtures do not change: a failure here is a break for those who upgrade.
"""

import json
import re
import shutil
from importlib import metadata

import jsonschema
import pytest
import yaml

from tests.support import PHASES, TOP, posix_only, skip_without_ssh_signing
from tests.team import EVIDENCE, SIGNERS, act_as
from tests.test_compatibility import run
from tests.test_compatibility_adopted import verified

pytestmark = posix_only

RELEASE = TOP / "fixtures/release-0.2.0"
PROJECTS = ("held-out", "folds", "evaluation")
FILES = {
    "phases": PHASES,
    "state": ".dsh-ml-phase/state.json",
    "config": ".dsh-ml-phase/config.yml",
    "ml": ".dsh-ml-phase/ml.yml",
    "check": "work/checks/*.check.yml",
    "run": ".dsh-ml-phase/runs/*.json",
    "attestation": f"{EVIDENCE}/*.json",
    "review": ".dsh-ml-phase/reviews/*.json",
}


def clone(repo, name, *, with_data=False):
    folder = RELEASE / "projects" / name
    repo.git("fast-import", "--quiet", stdin=(folder / "history.fast-export").read_text("utf-8"))
    repo.git("reset", "--quiet", "--hard")
    if (repo.path / SIGNERS).exists():
        skip_without_ssh_signing()
    if with_data:
        shutil.copytree(folder / "ignored", repo.path, dirs_exist_ok=True)
    return act_as(repo, "maker")


@pytest.mark.parametrize("name", PROJECTS)
def test_a_clone_without_the_data_is_attested_and_approved(repo, name):
    assert verified(clone(repo, name), "--attested") == "attested"


@pytest.mark.parametrize("name", PROJECTS)
def test_with_the_data_it_is_verified_and_nothing_is_due(repo, name):
    head = clone(repo, name, with_data=True).head
    assert verified(repo) == "verified"
    repo.cli("attest").ok()
    repo.gate().silent()
    assert repo.head == head


@pytest.mark.parametrize(
    "name", [pytest.param("held-out", marks=pytest.mark.libraries), "folds", "evaluation"]
)
def test_a_retrain_on_the_same_data_needs_no_reason(repo, name):
    clone(repo, name, with_data=True)
    before, flow = attested_result(repo), repo.read(PHASES)
    libraries = ["scikit-learn", "numpy", *(["pandas"] if name == "held-out" else [])]
    pins = (f"{library}=={metadata.version(library)}\n" for library in libraries)
    repo.write("requirements.txt", "".join(pins))
    repo.cli("record", "train").ok()
    # The signers' private keys are gone. Without any attestation, each is sure to be made anew.
    repo.git("rm", "-rq", "--ignore-unmatch", EVIDENCE, SIGNERS, f"{SIGNERS}.sig")
    repo.commit()
    repo.cli("attest").ok()
    test_set, figures = attested_result(repo)
    assert (test_set, repo.read(PHASES)) == (before[0], flow)
    assert {key: figures[key] for key in before[1]} == pytest.approx(before[1], abs=1e-4)


def attested_result(repo):
    said = json.loads(repo.read(f"{EVIDENCE}/060-metrics.json"))["predicate"]
    figures = {(each["name"], each.get("split")): each["value"] for each in said["measurements"]}
    return said["testSet"], figures


@pytest.mark.parametrize("name", PROJECTS)
def test_the_printed_schemas_accept_the_files(repo, name):
    clone(repo, name)
    for format, pattern in FILES.items():
        validator = jsonschema.Draft202012Validator(repo.cli("schema", format).ok().json)
        documents = [yaml.safe_load(file.read_bytes()) for file in repo.path.glob(pattern)]
        assert documents
        assert [error.message for each in documents for error in validator.iter_errors(each)] == []


def test_every_command_keeps_its_flags(repo):
    for command, flags in json.loads((RELEASE / "flags.json").read_bytes()).items():
        offered = re.findall(r"(?<![\w-])--?\w[\w-]*", run(repo, f"{command} --help").ok().out)
        assert set(flags) <= set(offered), command


@pytest.mark.parametrize("format", FILES)
def test_a_file_of_a_later_release_is_kept_and_asks_to_move_the_pin(repo, format):
    file = min(clone(repo, "evaluation", with_data=True).path.glob(FILES[format]))
    value = yaml.safe_load(file.read_bytes())
    value.get("predicate", value).update(version=99, invented="later")
    file.write_text(json.dumps(value))
    head = repo.commit()
    for command in ("verify", "attest"):
        told = repo.cli(command).refused("move the pin", "not 99").text
        assert "invented" not in told
        assert "or delete it" not in told
    assert (repo.head, repo.git("status", "--porcelain")) == (head, "")
