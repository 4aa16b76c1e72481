import json
import shutil

import pytest

from phasegate_hooks.lineage.pins import dvc_resource, pins
from tests.inputs.test_contents import ask

MADE_BY_DVC = {
    "data/labels.csv": "data/labels.csv.dvc",
    "data/raw": "data/raw.dvc",
    "data/test.csv": "dvc.lock",
    "data/train.csv": "dvc.lock",
    "features/x1.csv": "dvc.lock",
    "models/model": "dvc.lock",
    "report.txt": "dvc.lock",
    "outputs/test.csv": "scoring/dvc.lock",
}


def pins_of(repo, ml=None, root="", staged=True):
    return ask(repo, lambda it: pins(it.subject, root, ml or {}), staged)


def differing(repo):
    found = pins_of(repo)
    now = ask(repo, lambda it: [dvc_resource(it, "", pin) for pin in found])
    return {pin.resource.name: it for pin, it in zip(found, now, strict=True) if it != pin.resource}


@pytest.mark.parametrize("staged", [True, False])
def test_a_clone_without_data_knows_what_dvc_pins(piped, staged):
    found = pins_of(piped.clone("clone"), staged=staged)
    assert {pin.resource.name: pin.file for pin in found} == MADE_BY_DVC
    assert {(pin.resource.algorithm, pin.is_input) for pin in found} == {("dvc", False)}


def test_names_start_at_the_projects_root(piped):
    assert {"../models/model", "raw"} < {it.resource.name for it in pins_of(piped, root="data")}


def test_our_hashes_are_dvcs_until_the_bytes_change(piped):
    piped.write("data/raw/more.tmp")
    piped.write("data/raw/deep/logs/more")
    assert differing(piped) == {}
    piped.write("data/raw/.hidden", "other")
    piped.write("data/train.csv", "other")
    shutil.rmtree(piped.path / "models")
    found = differing(piped)
    assert found.keys() == {"data/raw", "data/train.csv", "models/model"}
    assert found["models/model"] is None
    assert found["data/raw"].files == 4


def test_records_and_sources_pin_too_and_what_is_unreadable_is_left_out(repo):
    def entry(name, digit):
        return {"name": name, "digest": {"sha256": digit * 64, "gitBlob": "0" * 40}}

    record = {
        "version": 1,
        "command": [],
        "inputs": [entry("a", "1")],
        "outputs": [entry("b", "2")],
    }
    repo.write("ml/.dsh-ml-phase/runs/train.json", json.dumps(record))
    for broken in (".dsh-ml-phase/runs/other.json", "dvc.lock", "x.dvc"):
        repo.write(f"ml/{broken}", "{")
    repo.commit()
    ml = {"sources": [{"path": "./raw/", "sha256": "A" * 64}, {"path": "other"}, None]}
    assert [(*it.resource[:3], it.file, it.is_input) for it in pins_of(repo, ml, "ml")] == [
        ("a", "sha256", "1" * 64, "ml/.dsh-ml-phase/runs/train.json", True),
        ("b", "sha256", "2" * 64, "ml/.dsh-ml-phase/runs/train.json", False),
        ("raw", "sha256", "a" * 64, "ml/.dsh-ml-phase/ml.yml", False),
    ]
