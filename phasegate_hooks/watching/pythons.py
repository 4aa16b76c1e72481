"""Getting the probe into each Python of a command, and noticing a Python that has none."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import psutil

from phasegate_hooks.watching.commands import PYTHONS

STARTUP = str(Path(__file__).with_name("startup"))
_NAMES = ("python", "python3", *(f"python3.{minor}" for minor in range(9, 20)))

# It takes itself off PATH, since pyenv's own stand-in would otherwise find it again, without end.
_STAND_IN = """\
#!/bin/sh
folder={folder} startup={startup} rest=":$PATH:"
while case $rest in *":$folder:"*) ;; *) false ;; esac; do
    rest="${{rest%%":$folder:"*}}:${{rest#*":$folder:"}}"
done
rest=${{rest#:}}
PATH=${{rest%:}}
case $PYTHONPATH in
    "$startup" | "$startup":*) ;;
    *) export PYTHONPATH="$startup${{PYTHONPATH:+:$PYTHONPATH}}" ;;
esac
exec {name} "$@"
"""


def with_probe(env: Mapping[str, str], stand_ins: Path) -> dict[str, str]:
    """A Makefile may replace PYTHONPATH, so a stand-in for each Python on PATH puts it back."""
    python_path = os.pathsep.join(filter(None, (STARTUP, env.get("PYTHONPATH"))))
    if os.name == "nt" or os.pathsep in str(stand_ins):
        return {**env, "PYTHONPATH": python_path}
    path = os.pathsep.join(os.get_exec_path(env))
    stand_ins.mkdir(parents=True, exist_ok=True)
    places = {"folder": shlex.quote(str(stand_ins)), "startup": shlex.quote(STARTUP)}
    for name in (name for name in _NAMES if shutil.which(name, path=path)):
        (stand_ins / name).write_bytes(os.fsencode(_STAND_IN.format(name=name, **places)))
        (stand_ins / name).chmod(0o700)
    return {**env, "PYTHONPATH": python_path, "PATH": f"{stand_ins}{os.pathsep}{path}"}


def lookout(found: Callable[[str], None], pid: int) -> Iterator[None]:
    """Tells `found` of the first Python without a probe."""
    earlier: dict[int, str] = {}
    # Tools such as uv start an isolated Python for a moment, to ask it something.
    while not (lasting := (now := dict(_unwatched(pid))).keys() & earlier.keys()):
        earlier = now
        yield
    found(now[min(lasting)])


def _unwatched(pid: int) -> Iterator[tuple[int, str]]:
    with suppress(psutil.Error):
        for process in (command := psutil.Process(pid), *command.children(recursive=True)):
            with suppress(psutil.Error):
                if name := _name_if_unwatched(process):
                    yield process.pid, name


def _name_if_unwatched(process: psutil.Process) -> str | None:
    program, *arguments = process.cmdline() or [""]
    if not PYTHONS.fullmatch(name := os.path.basename(program)):
        return None
    for option in takewhile(lambda word: word.startswith("-") and word != "-c", arguments):
        if re.fullmatch(r"-[a-zBOP]*[IES][A-Za-z]*", option):
            return f"{name} {option}"
    return None if STARTUP in process.environ().get("PYTHONPATH", "") else name
