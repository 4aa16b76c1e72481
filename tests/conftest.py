import gc
import os
import shutil
import signal
from functools import wraps
from unittest import mock

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from phasegate_hooks import store
from tests.support import TOP, Repo, isolated_environment, skip_without_ssh_signing, started
from tests.team import attesting_project, make_keys

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell has its background jobs ignore SIGINT, and all that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The workers fill the cores already, and NumPy's idle threads spin.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def one_edition():
    """Or else this process would read the whole package again for each new repository."""
    digest = store.edition()
    with mock.patch.object(store, "edition", wraps(store.edition.__wrapped__)(lambda *_: digest)):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests also wait for processes."""
    return (yield) + 1


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def isolated(tmp_path):
    with mock.patch.dict(os.environ, isolated_environment(tmp_path / "home"), clear=True), started:
        yield


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Build a folder once for all workers: `once(name, build)` calls `build(folder)`."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def provide(name, build):
        with FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                shutil.rmtree(base / name, ignore_errors=True)
                build(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return provide


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo")


@pytest.fixture
def ready(repo):
    """Four phases that all pass, committed, with none declared."""
    repo.standard_project().commit()
    return repo


@pytest.fixture
def at_m2(once, tmp_path):
    def build(folder):
        repo = Repo.create(folder).standard_project()
        repo.commit()
        repo.cli("advance", "M2", "--through").ok()
        repo.runs()

    return Repo(shutil.copytree(once("at-m2", build), tmp_path / "repo"))


@pytest.fixture
def hooked(at_m2):
    at_m2.cli("install").ok()
    return at_m2


@pytest.fixture
def remote(at_m2, tmp_path):
    """The bare origin of `at_m2`."""
    bare = Repo.create(tmp_path / "origin.git", "--bare")
    at_m2.git("remote", "add", "origin", bare.path)
    at_m2.git("push", "--quiet", "--no-verify", "--set-upstream", "origin", "main")
    return bare


@pytest.fixture
def attesting(once, tmp_path):
    """A project with ignored data, at M2 with its attestations. M3 has a review."""
    return Repo(shutil.copytree(once("attesting", attesting_project), tmp_path / "maker"))


@pytest.fixture
def keys(once):
    """A folder of SSH keys, one for each of `ROLES`."""
    skip_without_ssh_signing()
    return once("keys", make_keys)


@pytest.fixture
def signed(once, keys, tmp_path):
    """The same, with a list of signers that holds the maker and the reviewer."""
    built = once("signed", lambda folder: attesting_project(folder, keys))
    return Repo(shutil.copytree(built, tmp_path / "maker"))


@pytest.fixture
def source(once):
    """This checkout as it is now, committed or not, as a repository that can be pinned."""

    def build(folder):
        repo = Repo.create(folder)
        junk = shutil.ignore_patterns("__pycache__")
        shutil.copytree(TOP / "phasegate_hooks", folder / "phasegate_hooks", ignore=junk)
        for name in (
            "pyproject.toml",
            "README.md",
            "LICENSE",
            ".pre-commit-hooks.yaml",
            ".gitattributes",
            ".hatch_build.py",
        ):
            shutil.copy(TOP / name, folder)
        repo.commit()

    return Repo(once("source", build))
