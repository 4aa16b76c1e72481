"""Imports the libraries under the probe once, and then runs each script in a fork of itself."""

import contextlib
import importlib
import json
import os
import runpy
import sys
import tempfile
import traceback


def run(request):
    from _phasegate_probe import frames, log, plan

    os.environ.update(request["env"])
    tempfile.tempdir = None
    log.folder, frames.TOP = os.environ[log.FOLDER], os.path.join(os.environ[log.TOP], "")
    os.chdir(request["folder"])
    sys.argv, sys.path[0] = ["train.py"], request["folder"]
    plan.plan.update(plan.read())
    if plan.plan:
        confinement = importlib.import_module("_phasegate_probe.confinement")
        confinement.confine()
        for name, module in [*sys.modules.items()]:
            if patch := confinement.patch(name):
                patch(module)
    for module in ("random", "numpy.random"):
        sys.modules[module].seed()
    output = os.open(request["output"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    for stream in (1, 2):
        os.dup2(output, stream)
    runpy.run_path(os.path.abspath("train.py"), run_name="__main__")


def serve():
    for name in sys.argv[1:]:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    for line in sys.stdin:
        if not (child := os.fork()):
            try:
                run(json.loads(line))
            except Exception:
                traceback.print_exc()
                sys.exit(1)
            sys.exit(0)
        print(os.waitpid(child, 0)[1], flush=True)


if __name__ == "__main__":
    serve()
