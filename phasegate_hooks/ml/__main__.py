"""Runs the check that the file named by PHASEGATE_JOB describes."""

import gc
import json
import os
import sys
from pathlib import Path

from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.contract.measurements import VARIABLE
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.running import run


def main() -> Exit:
    try:
        report = run(Job.of(json.loads(Path(os.environ["PHASEGATE_JOB"]).read_bytes())))
        measurements = json.dumps(report.measurements, allow_nan=False)
        Path(os.environ[VARIABLE]).write_text(measurements, "utf-8")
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
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if frame.filename.startswith(os.path.dirname(__file__))]
    place = " < ".join(f"{Path(it.filename).name}:{it.lineno}" for it in ours[:-4:-1])
    return f"{type(error).__name__} at {place}; please report this as a bug in phasegate"


def _say(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode())


if __name__ == "__main__":
    code = main()
    gc.freeze()  # The last collection would take a fifth of a small check's time.
    sys.exit(code)
