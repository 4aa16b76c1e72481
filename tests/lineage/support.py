"""A project whose model real DVC has made, and one that `phasegate record` has."""

import json
import os
import shutil
import sys

from phasegate_hooks.project.gate import checks_of
from phasegate_hooks.project.workspace import open_workspace
from tests.support import Repo

# Writes each output, a file or a folder/, from the inputs: make.py INPUT... : OUTPUT...
MAKE = """\
import pathlib, sys
words = sys.argv[1:]
inputs, outputs = words[: words.index(":")], words[words.index(":") + 1 :]
paths = [p for it in map(pathlib.Path, inputs) for p in (it, *sorted(it.glob("*")))]
data = b"".join(path.read_bytes() for path in paths if path.is_file())
for output in outputs:
    for file in ["a.bin", "sub/\\xe9 b.bin", "sub.bin", ".meta"] if output[-1] == "/" else [""]:
        path = pathlib.Path(output, file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data + str(path).encode())
"""

PIPELINE = """\
vars:
  - {splits: [train, test]}
  - conf/more.json:seed
stages:
  split:
    foreach: ${splits}
    do:
      cmd: python -S make.py data/raw/a.csv data/labels.csv ":" data/${item}.csv
      deps: [data/raw, data/labels.csv, make.py]
      outs: ["data/${item}.csv"]
  features:
    matrix: {size: [1], kind: [{name: x}]}
    cmd: python -S make.py data/train.csv ":" features/${item.kind.name}${item.size}.csv
    deps: [data/train.csv, make.py]
    outs: ["features/${item.kind.name}${item.size}.csv"]
  train:
    wdir: src
    cmd: python -S ../make.py ../features/x1.csv --seed=${seed} ${options} ":" ../models/model/
    deps: [../features, lib, ../make.py]
    params:
      - ../params.yaml: [train.rate, train.steps, train.since, "layers.1"]
      - ../conf/whole.toml:
      - ../conf/settings.py: [DEPTH, Net.width]
    outs: [../models/model]
  unrelated:
    cmd: python -S make.py notes.txt ":" report.txt
    deps: [notes.txt, make.py]
    outs: [report.txt]
"""
SCORING = """\
stages:
  predict:
    foreach: {test: {file: test.csv}}
    do:
      cmd: python -S ../make.py ../data/${item.file} ":" ../outputs/${key}.csv
      deps: [../models/model, "../data/${item.file}", ../make.py]
      outs:
        - ../outputs/${key}.csv: {cache: false}
"""
PARAMS = """\
train: {rate: 1e-3, steps: 1_000, since: no, unused: 1}
layers: [8, 16]
options: {fast: true, slow: false, name: a b, sizes: [1, 2], deep: {er: 0.5}}
"""
DVC_FILES = {
    "make.py": MAKE,
    "dvc.yaml": PIPELINE,
    "scoring/dvc.yaml": SCORING,
    "params.yaml": PARAMS,
    "conf/more.json": '{"seed": 7, "other": 1}',
    "conf/whole.toml": "[a]\nb = 1\n",
    "conf/settings.py": "DEPTH = (1, 2)\nOTHER = len('')\nclass Net:\n"
    "    def __init__(self):\n        self.width: int = 3\n        local = 1\n",
    "src/lib/util.py": "one = 1\n",
    "notes.txt": "notes\n",
    "data/raw/a.csv": "x,y\r\n1,2\r\n",
    "data/raw/deep/b [1].csv": "x,y\n3,4\n",
    "data/raw/.hidden": "counts\n",
    "data/raw/scratch.tmp": "does not count\n",
    "data/raw/keep.tmp": "counts\n",
    "data/raw/logs/today": "does not count\n",
}


def dvc_command(script):
    """Python with DVC's command line as `dvc(...)`: each start of DVC takes a second."""
    prelude = (
        "import json, os\nfrom dvc.cli import main\n"
        "def dvc(*words):\n    assert main(list(words)) == 0, words\n"
    )
    return [sys.executable, "-c", prelude + script]


def dvc_environment():
    cache = f"{os.environ['HOME']}/dvc"
    return {**os.environ, "DVC_NO_ANALYTICS": "1", "DVC_SITE_CACHE_DIR": cache}


def dvc(repo, script):
    repo.run(*dvc_command(script), env=dvc_environment()).ok()


def gated(repo, **ml):
    """010 is provenance, and 020 is fresh."""
    repo.flow(["010"], ["020"])
    repo.builtin("010", "provenance")
    repo.builtin("020", "fresh")
    data = {"train": "data/train.csv", "test": "data/test.csv"}
    known = {"data": data, "model": "models/model", "predictions": {"test": "outputs/test.csv"}}
    repo.describe(**known | ml)
    return repo


def source(path, **more):
    return {"path": path, "from": "an export", "licence": "CC0", **more}


def build_dvc_project(folder):
    registry = Repo.create(folder / "registry")
    registry.write("labels.csv", "y\n1\n")
    registry.commit()
    repo = Repo.create(folder / "repo")
    for path, content in DVC_FILES.items():
        repo.write(path, content)
    gated(repo, sources=[source("data/raw"), source("data/labels.csv")])
    dvc(
        repo,
        "from dvc.repo import Repo\n"
        "Repo.init().close()\n"
        "open('.dvc/config', 'w').write('[core]\\ncheck_update = false\\nanalytics = false\\n')\n"
        "open('.dvcignore', 'w').write('*.tmp\\n!keep.tmp\\nlogs/\\n')\n"
        "dvc('add', 'data/raw')\n"
        "dvc('import', os.path.abspath('../registry'), 'labels.csv', '-o', 'data/labels.csv')\n"
        "dvc('repro', '--all-pipelines')\n",
    )
    repo.commit()


def copy_of(folder, target):
    unused = shutil.ignore_patterns("*.sample", "tmp")  # Hooks' samples and DVC's locks.
    return Repo(shutil.copytree(folder, target, ignore=unused))


def verdict(repo, prefix, *options):
    """Whether the check passes, and what it says."""
    result = json.loads(repo.cli("run", prefix, "--json", *options).out)["results"][0]
    return result["status"] == "pass", result["stdout"]


def make(repo, name, inputs, outputs, *options):
    """Records make.py. A folder among the outputs ends in a slash."""
    flags = [word for path in inputs.split() for word in ("--in", path)]
    flags += [word for path in outputs.split() for word in ("--out", path)]
    command = ["python", "-S", "make.py", *inputs.split(), ":", *outputs.split()]
    return repo.cli("record", name, *flags, *options, "--", *command)


def build_recorded_project(folder):
    repo = gated(Repo.create(folder))
    repo.write(".gitignore", "/data\n/models\n__pycache__\n")
    repo.write("make.py", MAKE)
    for path in ("data/raw/a.csv", "data/raw/b.csv", "src/model.py", "notes.txt"):
        repo.write(path, f"{path}\n")
    make(repo, "split", "data/raw", "data/train.csv data/test.csv").ok()
    make(repo, "train", "data/train.csv make.py src/*.py", "models/model/ logs/train.log").ok()
    make(repo, "predict", "data/test.csv models/model", "outputs/test.csv").ok()
    make(repo, "unrelated", "notes.txt", "report.txt").ok()
    repo.commit()


def inputs_of(repo, prefix, root=""):
    """The required and the optional ones, at HEAD."""
    with open_workspace(repo.path) as workspace:
        check = checks_of(workspace.at_head(root))[prefix]
    return {*check.inputs} - {*check.optional}, {*check.optional}
