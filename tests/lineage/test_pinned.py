import json
import sys

import pytest

from phasegate_hooks.lineage.locks import Locked, in_lock
from phasegate_hooks.lineage.requirements import Requirements, conda_packages
from tests.lineage.support import inputs_of
from tests.team import clone_for, outcome

PINS = f"""\ufeff# made by hand
--index-url https://example.org/simple
-e .
a[x]==1.0 ; python_version < "3.12"  # why
b == 2.0+cpu \\
    --hash=sha256:ab
c @ git+https://example.org/c@{"a" * 40}
"""

EXPORT = """name: e
channels:
  - conda-forge
dependencies:
  - python=3.11.7=h955ad1f_0
  - conda-forge::tk=8.6
  - pip:
      - torch==2.1.0
prefix: /opt/e
"""
EXPLICIT = "# platform: linux-64\n@EXPLICIT\nhttps://example.org/linux-64/a-1.0-h0.conda#abc\n"
WHEELS = """-e libs/core
./libs/other
https://example.org/a-1.0-py3-none-any.whl
b @ https://example.org/b-2.1.0%2Bcpu-cp311-cp311-linux_x86_64.whl
"""


def pinned(repo, files, root=""):
    project = repo / root
    project.flow(["010"])
    project.builtin("010", "pinned")
    for path, content in files.items():
        repo.write(path, content)
    return project


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"uv.lock": "version = 1", "requirements.txt": "a"}, None),
        ({"pylock.gpu.toml": "lock-version = '1.0'"}, None),
        ({"requirements.txt": PINS, "requirements-dev.txt": "pytest"}, None),
        ({"requirements/a.txt": "-r b.txt", "requirements/b.txt": "-r a.txt\nb==1"}, None),
        ({}, "there is no lock file"),
        ({"poetry.lock": "# nothing\n"}, "poetry.lock is empty"),
        ({"pixi.lock": "<<<<<<< HEAD\n"}, "conflict markers"),
        ({"requirements.txt": "-e ."}, "names no package"),
        ({"requirements.txt": "a==1".encode("utf-16")}, "not UTF-8"),
        ({"requirements.txt": "-r env/base.in", "env/base.in": "a==1"}, None),
        ({"requirements.txt": "-r base.txt"}, "line 1 includes a file"),
        ({"requirements.txt": "-r https://example.org/r.txt"}, "line 1 includes a file"),
        (
            {"requirements.txt": "-c c.txt\nScikit_Learn>=1", "c.txt": "scikit-learn==1.7\nz<2"},
            None,
        ),
        ({"requirements.txt": "-c c.txt\na\nb", "c.txt": "a==1\nb<2"}, "(requirements.txt line 3)"),
        ({"requirements.txt": WHEELS}, None),
        ({"requirements.txt": "https://example.org/a/archive/main.zip"}, "unpinned"),
        ({"Pipfile.lock": "{}"}, None),
        ({"pdm.lock": "[metadata]"}, None),
        ({"environment.yml": EXPORT, "requirements.txt": "torch"}, None),
        ({"environment.yml": EXPORT.replace("==2.1.0", ">=2")}, "(environment.yml line 8)"),
        ({"environment.yml": "dependencies:\n- python=3.11\n- numpy\n- a=1.2.3"}, "2 requirements"),
        ({"spec-file.txt": EXPLICIT}, None),
        ({"requirements.txt": "# platform: linux-64\na=1.0=py_0\n"}, None),
        ({"requirements.txt": "-r requirements-a.txt", "requirements-a.txt": "a"}, "unpinned"),
        (
            {"requirements.txt": PINS + 'd>=1\ne==1.*\nf; os_name=="nt"\n-e git+https://h/g@main'},
            "leaves 4 requirements unpinned",
        ),
    ],
)
def test_pinned(repo, files, cause):
    result = pinned(repo, files).cli("run", "010")
    assert result.refused(cause) if cause else result.ok("is pinned by")


def test_a_nested_project_is_pinned_by_the_lock_above_it_unless_it_has_its_own(repo):
    project = pinned(repo, {"uv.lock": "version = 1"}, "packages/model")
    repo.commit()
    project.cli("advance").ok()
    project.cli("run", "010").ok("pinned by ../../uv.lock")
    repo.write("uv.lock", "")
    repo.gate().refused("../../uv.lock is empty")
    repo.write("uv.lock", "version = 1")
    project.write("requirements.txt", "numpy")
    repo.gate().refused("unpinned")


def test_an_ignored_lock_counts_by_its_attestation(repo):
    pinned(repo, {"pdm.lock": "[metadata]", ".gitignore": "*.lock"}).configure(attestations=True)
    repo.commit()
    repo.cli("advance").ok()
    assert outcome(clone_for(repo, "ci"), "--attested") == "attested"


def test_a_named_file_is_the_only_one_that_counts(repo):
    pinned(repo, {"uv.lock": "version = 1", "env/gpu.txt": "a>=1", "env/pdm.lock": "[metadata]"})
    for file, cause in (("env/gpu.txt", "unpinned"), ("gone.txt", "does not exist")):
        repo.builtin("010", "pinned", file=file)
        repo.cli("run", "010").refused(cause)
    repo.builtin("010", "pinned", file="env/pdm.lock")
    repo.cli("run", "010").ok("pinned by env/pdm.lock")


@pytest.mark.parametrize(
    ("line", "by_hand", "in_export"),
    [
        ("numpy=1", False, False),
        ("numpy=1.26", False, True),
        ("numpy=1.26.*", False, False),
        ("numpy >=1.26.4", False, False),
        ("numpy 1.26.4 *", False, False),
        ("fonts-conda-forge=1", False, True),
        ("numpy ==1.26.4", True, True),
        ("numpy = 1.26.4", True, True),
        ("numpy==1.26", True, True),
        ("python 3.11.7 h955ad1f_0", True, True),
    ],
)
def test_what_conda_takes_for_an_exact_version(line, by_hand, in_export):
    for others, is_pinned in (("", by_hand), ("- openssl=3.0.12\n", in_export)):
        text = f"dependencies:\n- python=3.11.7\n{others}- {line}\n"
        conda_packages(listed := Requirements(), "e.yml", text)
        assert (not listed.unpinned()) == is_pinned


OLD, NEW = 'python_version < "3.12"', "python_version >= '3.12'"


@pytest.mark.parametrize(
    ("lines", "loose"),
    [
        ([f"a==1; {OLD}", f"a; {NEW}"], ["1"]),
        ([f"a==1; {OLD}", "a>=1"], ["1"]),
        ([f"a==1 ;{OLD} --hash=sha256:ab", f"a>=1; {OLD}"], []),
        ([f"a==1; {OLD}", f"a==2; {NEW}", "a"], []),
        (["a==1", f"a; {NEW}"], []),
    ],
)
def test_a_pin_holds_only_under_its_marker(lines, loose):
    listed = Requirements()
    for number, line in enumerate(lines):
        listed.add_pip(str(number), line, is_constraint=False)
    assert listed.unpinned() == loose


OWN = '[[package]]\nname = "own"\nversion = "1"\nsource = {editable = "."}\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", f'{OWN}[[package]]\nname = "Torch"\nversion = "2.1.0"\n'),
        ("pylock.toml", '[[packages]]\nname = "torch"\nversion = "2.1.0"\n'),
        ("Pipfile.lock", '{"_meta": {"a": 6}, "default": {"torch": {"version": "==2.1.0"}}}'),
        ("pixi.lock", "- conda: https://example.org/linux-64/pytorch-2.1.0-cpu_0.conda\n"),
        ("pixi.lock", "- pypi: https://example.org/t.whl\n  name: torch\n  version: 2.1.0\n"),
        ("conda-lock.yml", "package:\n- name: torch\n  version: '2.1.0'\n  manager: pip\n"),
    ],
)
def test_the_versions_in_each_kind_of_lock(name, text):
    (entry,) = in_lock(name, text)
    assert ("torch" in entry.libraries, entry.version) == (True, "2.1.0")


@pytest.mark.parametrize(
    ("locked", "imported", "is_allowed"),
    [
        (Locked("a", "2.1"), "2.1.0+cpu", True),
        (Locked("a", "2024.02.02"), "2024.2.2", True),
        (Locked("a", "2.9.0", is_conda=True), "2.9.0.post0", True),
        (Locked("a", "2.9.0"), "2.9.0.post0", False),
        (Locked("a", "2.1"), "2.10", False),
        (Locked("a", "2.1.0"), "2.1.0rc1", False),
        (Locked("a", "2.1.0+cu121"), "2.1.0+cpu", False),
    ],
)
def test_equal_versions(locked, imported, is_allowed):
    assert locked.allows(imported) == is_allowed


def test_the_lock_must_have_the_versions_that_a_run_imported(repo):
    script = "import yaml; open('out.txt', 'w').write('a')"
    pinned(repo, {"requirements.txt": "PyYAML==0.1\nother==1\n", "make.py": script})
    repo.commit()
    repo.cli("run", "010").ok()
    before = inputs_of(repo, "010")
    repo.cli("record", "make", "--", sys.executable, "make.py").ok()
    record = json.loads(repo.read(path := ".dsh-ml-phase/runs/make.json"))
    version = record["libraries"]["pyyaml"]
    repo.cli("run", "010").refused(f"pyyaml {version}, not 0.1", "phasegate record make")
    repo.write("requirements.txt", f"PyYAML==0.1; {OLD}\nPyYAML=={version}; {NEW}\n")
    repo.cli("run", "010").ok()
    repo.write("uv.lock", "[[package]]\nname = ")
    repo.cli("run", "010").refused("uv.lock is damaged")
    del record["libraries"]
    repo.write(path, json.dumps(record))
    repo.cli("run", "010").ok()
    assert inputs_of(repo, "010") == before
