import os
import shutil
import sys
import time

import pytest

from phasegate_hooks.evidence import store
from phasegate_hooks.evidence.store import Store
from tests.support import LONG_AGO, TOP, Repo


def test_it_keeps_what_was_used_last(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_FILES", 3)
    for n in range(9):
        Store(tmp_path / "s", "one").put(n, value=[n])
        os.utime(tmp_path / "s" / store.digest("one", n), (n + 1, n + 1))
        assert Store(tmp_path / "s", "one").get(0) == [0]
    assert [n for n in range(9) if Store(tmp_path / "s", "one").get(n)] == [0, 7, 8]


class TestEditions:
    @pytest.fixture
    def install(self, tmp_path, monkeypatch):
        """Unpack a package with fixed dates, and start a process on it some time later."""

        def unpack(folder, code, *, restart=True):
            os.utime(Repo(tmp_path / folder).write("rules/a.py", code), (LONG_AGO, LONG_AGO))
            monkeypatch.setattr(store, "PACKAGE", str(tmp_path / folder))
            monkeypatch.setattr(store, "_LOADED_NS", time.time_ns() + 10**10 if restart else 0)
            return Store(tmp_path / "cache")

        return unpack

    def test_values_go_by_the_content_of_the_code(self, install):
        install("a", "one").put("key", value=1)
        assert install("b", "one").get("key") == 1
        assert install("a", "two").get("key") is None
        assert install("a", "one").get("key") == 1

    def test_lasting_values_outlive_it(self, install):
        install("a", "one").lasting.put("key", value=1)
        upgraded = install("a", "two")
        assert (upgraded.lasting.get("key"), upgraded.get("key")) == (1, None)

    def test_a_process_that_was_upgraded_as_it_ran_keeps_its_values_to_itself(self, install):
        install("a", "two", restart=False).put("key", value=1)
        assert install("a", "two", restart=False).get("key") == 1
        assert install("a", "two").get("key") is None

    def test_a_stricter_schema_under_the_same_version_is_applied(self, at_m2, tmp_path):
        copy = Repo(shutil.copytree(TOP / "phasegate_hooks", tmp_path / "pin/phasegate_hooks"))
        hook = (sys.executable, "-m", "phasegate_hooks.hooks", "validate")
        env = {"PYTHONPATH": str(copy.path.parent)}
        at_m2.run(*hook, env=env).silent()
        schema = next(copy.path.rglob("phases*.json"))
        copy.edit(schema, '"const": 1', '"const": 2')
        at_m2.run(*hook, env=env).refused("E_PHASES_INVALID")
