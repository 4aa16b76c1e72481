"""The audit hook outlives its recording, and has to disturb nothing that comes after."""

import sys

import pytest

from tests.support import TOP, posix_only

pytestmark = posix_only


def test_the_hook_is_silent_while_python_takes_its_modules_apart(at_m2):
    # At exit Python empties the modules that are still referred to, the last imported first.
    script = """
import os, sys
import phasegate_hooks.hooks.main

class Late:
    def __del__(self, audit=sys.audit):
        audit("late")

os.late, sys.kept = Late(), (os, phasegate_hooks)
phasegate_hooks.hooks.main.main()
"""
    at_m2.run(sys.executable, "-c", script, "commit").silent()


def test_coverage_installs_no_tracer_in_new_threads(repo):
    """See `concurrency` in pyproject.toml."""
    pytest.importorskip("coverage")
    repo.write("probe.py", "import threading\nprint(threading.gettrace())\n")
    options = f"--rcfile={TOP / 'pyproject.toml'}", f"--data-file={repo.path / 'coverage'}"
    assert repo.run(sys.executable, "-m", "coverage", "run", *options, "probe.py").out == "None\n"
