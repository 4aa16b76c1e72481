"""Runs the check that the file named by PHASEGATE_JOB describes.

With PHASEGATE_END_MARK, it then writes that mark and stays. Each line on stdin is the environment
of another check, which need not start Python or read the tables again.
"""

import gc
import json
import os
import sys
import traceback
from pathlib import Path

from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.contract.measurements import VARIABLE
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.running import run


def main() -> Exit:
    # Nearly all that it would look at is modules, or arrays that need no collector.
    gc.set_threshold(100_000)
    # Our matrices are small, and OpenBLAS's idle threads spin on the cores that DuckDB needs.
    # It stays out of os.environ, from which the user's own commands get their variables.
    os.putenv("OPENBLAS_NUM_THREADS", "1")
    end_mark = os.environ.pop("PHASEGATE_END_MARK", "")
    # After a bug, nothing in this process can be trusted with another check.
    while (code := _run_next()) in (Exit.DONE, Exit.REFUSED) and end_mark:
        for stream in (sys.stdout, sys.stderr):
            stream.write(end_mark)
            stream.flush()
        if not (line := sys.stdin.readline()):
            break
        os.environ.update(json.loads(line))
        # A private checkout may have been made anew in the same place.
        os.chdir(os.environ["PWD"])
    gc.freeze()
    return code


def _run_next() -> Exit:
    given = json.loads(Path(os.environ["PHASEGATE_JOB"]).read_bytes())
    code = _run(Job.of(given), Path(given["sighting"]))
    # A launcher may lose the exit code.
    Path(given["verdict"]).write_text(str(code.value), "ascii")
    return code


def _run(job: Job, sighting: Path) -> Exit:
    try:
        report = run(job)
        measurements = json.dumps(report.measurements, allow_nan=False)
        Path(os.environ[VARIABLE]).write_text(measurements, "utf-8")
        sighting.write_text(json.dumps(report.sighting), "ascii")
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except Exception as error:
        _say(f"the built-in check broke: {_described(error)}")
        return Exit.BUG
    _say(str(report))
    return Exit.REFUSED if report.findings else Exit.DONE


def _described(error: Exception) -> str:
    """An error's own message may quote a cell or a local path, so give its kind and place."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}; mend that, and run it again"
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if frame.filename.startswith(os.path.dirname(__file__))]
    place = " < ".join(f"{Path(it.filename).name}:{it.lineno}" for it in ours[:-4:-1])
    return f"{type(error).__name__} at {place}; please report this as a bug in phasegate"


def _say(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode())


if __name__ == "__main__":
    sys.exit(main())
