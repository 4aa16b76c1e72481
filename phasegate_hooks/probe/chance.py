"""Noting a run's chance, so that a blind run can have the same, also where no seed is set.

The first run draws its entropy from the system as ever, so this changes nothing that it could do.
"""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any

from . import frames, log
from .plan import plan

# A loop that fits in small steps would note more states than data.
_MOST_STATES_PER_LINE = 100
_ENTROPY_BITS = 128


class _Process:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.name = ""
        self.replayed: dict[str, Any] = {}


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Process.__init__(_process))


def patch(name: str) -> Callable[[ModuleType], None] | None:
    return {"random": _watch_random, "numpy.random.bit_generator": _watch_numpy}.get(name)


def name_for(what: str) -> str:
    """The same in both runs: what is done, on which line, and for which time."""
    file, line = frames.line()
    place = f"{what}@{os.path.basename(file)}:{line}"
    _process.counts[place] += 1
    return f"{place}#{_process.counts[place]}"


def entropy(bits: int = _ENTROPY_BITS) -> int:
    fresh = int.from_bytes(os.urandom((bits + 7) // 8), "little") >> (-bits % 8)
    return int(log.guarded(_same_as_before, name_for("entropy"), fresh) or fresh)


def checkpoint(what: str) -> None:
    """Other labels may use up another amount of chance, so the generators are set anew here."""
    name = name_for(what)
    if int(name.rpartition("#")[2]) > _MOST_STATES_PER_LINE:
        return
    if module := sys.modules.get("random"):
        state = _same_as_before(f"{name} python", module.getstate())
        if plan:
            module.setstate(state)
    if module := sys.modules.get("numpy.random"):
        kind, keys, *rest = module.get_state()
        kind, data, *rest = _same_as_before(f"{name} numpy", (kind, keys.tobytes(), *rest))
        if plan:
            module.set_state((kind, sys.modules["numpy"].frombuffer(data, keys.dtype), *rest))


def _same_as_before(name: str, value: Any) -> Any:
    if not _process.name:
        _process.name = _kind_of_process()
        _process.replayed = _claim(_process.name)
    value = _process.replayed.get(name, value)
    log.note_if_room("chance", _process.name, log.process(), name, value)
    return value


def _kind_of_process() -> str:
    """Its script. A worker, or a copy made by `fork`, differs from its parent in how it began."""
    words = [os.path.basename(word) for word in getattr(sys, "argv", [])[:1]]
    return f"{words} {'first' if os.getpid() == _FIRST_PID else 'forked'}"


def _claim(kind: str) -> dict[str, Any]:
    """Processes of one kind take the first run's chance in the order in which they began."""
    for number, (own_kind, values) in enumerate(plan.get("chance", ())):
        if own_kind != kind:
            continue
        try:
            os.mkdir(os.path.join(log.folder, f"chance-{number}"))
        except FileExistsError:
            continue
        return dict(values)
    return {}


def _watch_random(module: Any) -> None:
    original = module.Random.seed

    @wraps(original)
    def seed(self: Any, a: Any = None, *others: Any, **keywords: Any) -> None:
        original(self, entropy() if a is None else a, *others, **keywords)

    module.Random.seed = seed
    module.seed = module._inst.seed
    module.seed()


def _watch_numpy(module: Any) -> None:
    """Every generator without a seed gets its entropy here, the global one too."""
    module.randbits = entropy


_FIRST_PID = os.getpid()
