import json

import pytest


@pytest.mark.parametrize("keeps_output", [True, False])
def test_a_measurement_is_redacted_wherever_it_is_committed(repo, monkeypatch, keeps_output):
    monkeypatch.setenv("API_TOKEN", "hunter2")
    found = [{"name": "f1 hunter2", "value": 1}, {"name": "f1", "value": 1, "slice": "a@b.example"}]
    repo.write("found.json", json.dumps(found))
    repo.flow(["010"])
    repo.check("010", 'cp found.json "$PHASEGATE_MEASUREMENTS"')
    inputs = {"010": {"inputs": ["found.json"]}}
    repo.configure(attestations=True, recordOutput=keeps_output, checks=inputs)
    repo.commit()
    repo.cli("advance").ok()
    published = repo.git("show") + repo.cli("report").text
    assert ("f1 ***" in published, "hunter2" in published) == (True, False)
    assert ("b.example" in published) == keeps_output


def test_a_secret_that_a_check_loads_from_dotenv_is_not_committed(repo):
    repo.write(".gitignore", ".env\n")
    repo.write(".env", "export API_KEY='hunter 2'\nDB_PASSWORD=swordfish # old\nREGION=east\n")
    repo.flow(["010"])
    repo.check("010", '. ./.env; echo "using $API_KEY and $DB_PASSWORD in $REGION"')
    repo.commit()
    repo.cli("advance").ok()
    assert "using *** and *** in east" in repo.git("show")
