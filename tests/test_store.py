import os
import shutil
import sys
import time
from unittest import mock

import pytest

from phasegate_hooks import store
from phasegate_hooks.store import Store
from tests.support import LONG_AGO, TOP, Repo, posix_only, started, wait_for


def opened(folder):
    started.callback((kept := Store(folder)).close)
    return kept


def test_it_keeps_what_was_written_last(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 100_000)
    kept = opened(tmp_path / "s")
    for n in range(100):
        kept.put(n, value="x" * 10_000)
    assert (kept.get(0), kept.get(99)) == (None, "x" * 10_000)
    assert sum(file.stat().st_size for file in (tmp_path / "s").iterdir()) < 200_000


def test_where_nothing_can_be_written_all_is_a_miss(tmp_path):
    (tmp_path / "s").touch()
    kept = opened(tmp_path / "s")
    kept.put("key", value=1)
    assert kept.get("key") is None


class TestEditions:
    @pytest.fixture
    def install(self, tmp_path, monkeypatch):
        """Unpack a package with fixed dates, and start a process on it some time later."""

        def unpack(folder, code, *, restart=True):
            clock = Repo(tmp_path)
            before = clock.write("clock").stat().st_ctime_ns
            wait_for(lambda: clock.write("clock").stat().st_ctime_ns > before)
            os.utime(Repo(tmp_path / folder).write("rules/a.py", code), (LONG_AGO, LONG_AGO))
            monkeypatch.setattr(store, "PACKAGE", tmp_path / folder)
            monkeypatch.setattr(store, "_LOADED_NS", time.time_ns() + 10**10 if restart else 0)
            monkeypatch.setattr(store, "edition", edition)
            return opened(tmp_path / "cache")

        edition = store.edition.__wrapped__
        return unpack

    def test_values_go_by_the_content_of_the_code(self, install):
        install("a", "one").put("key", value=1)
        assert install("b", "one").get("key") == 1
        assert install("a", "two").get("key") is None
        assert install("a", "one").get("key") == 1

    def test_a_process_that_was_upgraded_as_it_ran_keeps_its_values_to_itself(self, install):
        install("a", "two", restart=False).put("key", value=1)
        assert install("a", "two").get("key") is None

    def test_the_file_of_an_edition_that_is_no_longer_used_is_removed(self, install, tmp_path):
        install("a", "one").put("key", value=1)
        install("a", "one")
        for file in (old := [*(tmp_path / "cache").iterdir()]):
            os.utime(file, (LONG_AGO, LONG_AGO))
        install("a", "two").put("key", value=2)
        assert not any(file.exists() for file in old)

    @posix_only
    def test_the_code_is_read_again_only_when_it_changes(self, install, tmp_path, monkeypatch):
        install("a", "one").put("key", value=1)
        install("a", "one")
        monkeypatch.setattr(store, "open", reading := mock.Mock(wraps=open), raising=False)
        assert opened(tmp_path / "cache").get("key") == 1
        assert not reading.called
        for note in tmp_path.glob("cache/edition-*"):
            note.write_text("../damaged")
        assert opened(tmp_path / "cache").get("key") == 1

    def test_a_stricter_schema_under_the_same_version_is_applied(self, at_m2, tmp_path):
        copy = Repo(shutil.copytree(TOP / "phasegate_hooks", tmp_path / "pin/phasegate_hooks"))
        hook = (sys.executable, "-m", "phasegate_hooks.hooks", "validate")
        env = {"PYTHONPATH": str(copy.path.parent)}
        at_m2.run(*hook, env=env).silent()
        schema = next(copy.path.rglob("phases.json"))
        copy.edit(schema, '"const": 1', '"const": 2')
        at_m2.run(*hook, env=env).refused("E_PHASES_INVALID")
