"""A process of the user's Python that has loaded a function, for as long as a check runs."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Lock

import numpy as np

from phasegate_hooks.basics.text import shortened
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.predicting import SHOWN_BYTES, user_environment
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.stats.metrics import Array

MOST_SECONDS = 30.0
"""For one call. An interval takes a thousand."""
_SECONDS_TO_END = 2
_LONGEST_ERROR = 400
_SCRIPT = str(Path(__file__).with_name("serving.py"))


class Caller:
    def __init__(self, job: Job, metric: Metric) -> None:
        self.error = ""
        """What the function raised in the last request, for rows on which it is undefined."""
        self._job, self._metric, self._lock = job, metric, Lock()
        self._log = job.scratch / f"{metric.name}.log"
        names = ("python",) if os.name == "nt" else ("python3", "python")
        if not (python := next(filter(None, map(shutil.which, names)), None)):
            raise self._failure("needs a Python on PATH", "activate the project's environment")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [python, _SCRIPT, metric.function, str(MOST_SECONDS)],
                env=user_environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        job.at_end.callback(self._close)

    def values(self, **arrays: Array) -> Array:
        """The arrays are those that `serving.py` expects."""
        request = {name: (it.dtype.str, it.shape, it.tobytes()) for name, it in arrays.items()}
        requests, answers = self._process.stdin, self._process.stdout
        assert requests
        assert answers
        with self._lock:
            self._job.show(f"calling {self._metric.function}")
            with suppress(OSError):  # It has ended, and its log tells why.
                pickle.dump(request, requests, protocol=4)
                requests.flush()
            if not (line := answers.readline()):
                raise self._ended()
        if "failure" in (answer := json.loads(line)):
            raise self._failure(answer["failure"])
        self.error = shortened(answer["error"], _LONGEST_ERROR)
        return np.array(answer["values"], float)

    def _ended(self) -> Finding:
        code, log = self._process.wait(), self._log.read_bytes()[-SHOWN_BYTES:]
        # It may hold local paths. Unlike stdout, a built-in check's stderr is never stored.
        sys.stderr.buffer.write(log)
        if b"Timeout (" in self._log.read_bytes():
            return self._failure(f"did not return within {MOST_SECONDS:g} seconds")
        return self._failure(f"ended its Python with the exit code {code}")

    def _failure(self, what: str, fix: str = "") -> Finding:
        metric = self._metric
        if "ModuleNotFoundError" in what:
            fix = f"install it in the project's environment, or correct metrics in {ML_FILE}"
        usual = f"mend the function, or metrics.{metric.name} in {ML_FILE}. It gets the labels and "
        usual += f"the {'scores' if metric.takes_score else 'predictions'}, and returns a number"
        cause = f"{metric.name} ({metric.function}) {shortened(what, _LONGEST_ERROR)}"
        return Finding(cause, fix or usual)

    def _close(self) -> None:
        """It ends by itself when its input does, unless the function has left a thread behind."""
        try:
            self._process.communicate(timeout=_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            with self._process:
                self._process.kill()
