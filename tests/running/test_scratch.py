"""Measurements, from the file that a check writes to wherever they show."""

import json

import pytest

FOUND = [
    {"name": "roc_auc", "value": 0.91234, "split": "test", "low": 0.9, "high": 0.93},
    {"name": "leaked\nSigned-off-by: x", "value": 3, "slice": "region=\x1b[2J"},
]
COPY = 'cp found.json "$PHASEGATE_MEASUREMENTS"'


@pytest.fixture
def measuring(repo):
    repo.flow(["010"])
    repo.check("010", f'{COPY}; exit "${{CODE:-0}}"')
    repo.write("found.json", json.dumps(FOUND))
    repo.configure(checks={"010": {"inputs": ["found.json"]}})
    repo.commit()
    return repo


@pytest.mark.parametrize("code", [0, 1])
def test_run_gives_them_pass_or_fail(measuring, code):
    answer = measuring.cli("run", "010", "--json", env={"CODE": str(code)}).expect(code).json
    assert answer["measurements"] == [{"check": "010", **item} for item in FOUND]
    assert not list(measuring.path.glob(".git/phasegate/tmp/*"))


def test_they_show_as_text_survive_the_cache_and_stay_out_of_the_state(measuring):
    measuring.cli("advance").ok()
    shown = measuring.cli("status", "--verbose").ok("skipped, cached").out
    for text in (shown, measuring.git("log", "-1")):
        assert "roc_auc (test) " in text
        assert "0.9123 [0.9000, 0.9300]" in text
        assert "leaked Signed-off-by: x (region=" in text
        assert "\x1b" not in text
    assert "roc_auc" not in json.dumps(measuring.state)
    measuring.cli("validate").ok()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        ("{}", "must be a list"),
        ('[{"name": "a", "value": NaN}]', "at 1:16: this is not a finite number"),
        ('[{"name": "a", "value": "1"}]', "must be a finite number"),
        ('[{"name": "a", "valeu": 1}]', 'did you mean "value"'),
        pytest.param(" " * 2**20 + "[]", "limit of 1 MiB", id="large"),
    ],
)
def test_a_file_that_cannot_be_read_is_an_error_and_never_cached(measuring, content, cause):
    measuring.write("found.json", content)
    for _ in range(2):
        (blocker,) = measuring.cli("status", "--json").json["blockers"]
        assert "PHASEGATE_MEASUREMENTS is not usable" in blocker["message"]
        assert cause in blocker["message"]
