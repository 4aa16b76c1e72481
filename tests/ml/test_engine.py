import pytest

from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables import engine

# One list cannot be spilled.
LARGE = "SELECT len(list(n)) FROM range(3000000) AS numbers(n)"


def test_it_takes_more_memory_only_where_it_must_and_says_when_that_is_not_enough(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(engine, "_MEGABYTES", 8)
    assert engine.Engine(tmp_path).one(LARGE) == (3_000_000,)
    monkeypatch.setattr(engine, "_MOST_MEGABYTES", 16)
    with pytest.raises(Finding, match="within 16 MB"):
        engine.Engine(tmp_path).one(LARGE)


def test_it_fetches_no_extension(tmp_path):
    settings = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
    assert engine.Engine(tmp_path).all(settings) == [("false",), ("false",)]
