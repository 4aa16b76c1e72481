"""A system call or three for each of very many files, spread over the cores.

Threads would spend longer on handing the interpreter over than on the calls. A worker of
`multiprocessing` would outlive a killed parent, while ours ends with its share.
"""

import gc
import marshal
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple, TypeVar

MOST_NAMES = 1000
FILES_FOR_A_WORKER = 4000
_MOST_WORKERS = 8

_Result = TypeVar("_Result")


class Batch(NamedTuple):
    folder: str
    names: list[str]


def batches(folders: Mapping[str, Iterable[str]]) -> list[Batch]:
    return [
        Batch(folder, names[start : start + MOST_NAMES])
        for folder, names in zip(folders, map(list, folders.values()), strict=True)
        for start in range(0, len(names), MOST_NAMES)
    ]


def spread(work: Callable[[Batch], _Result], given: list[Batch]) -> list[_Result]:
    """`map`, for work whose results `marshal` can write. A share that is lost is done again."""
    workers = _workers(sum(len(batch.names) for batch in given))
    if workers < 2:
        return [*map(work, given)]
    size = -(-len(given) // workers)
    own, *shares = (given[start : start + size] for start in range(0, len(given), size))
    with ExitStack() as running:
        answers = [running.enter_context(_forked(work, share)) for share in shares]
        results = [*map(work, own)]
        for share, answer in zip(shares, answers, strict=True):
            try:
                results += marshal.loads(answer.read())
            except EOFError:
                results += map(work, share)
    return results


def _workers(files: int) -> int:
    # A lock that another thread holds would stay locked in the copy.
    if files < FILES_FOR_A_WORKER or sys.platform == "win32" or threading.active_count() > 1:
        return 1
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS, files // FILES_FOR_A_WORKER)


@contextmanager
def _forked(work: Callable[[Batch], _Result], share: list[Batch]) -> Iterator[IO[bytes]]:
    if sys.platform == "win32":
        raise NotImplementedError
    parent, child = os.getpid(), 0
    reading, writing = os.pipe()
    with open(reading, "rb") as answer, open(writing, "wb") as answering:
        try:
            with suppress(OSError):
                if not (child := os.fork()):
                    gc.disable()  # The finalizers are the parent's to run.
                    answer.close()
                    answering.write(marshal.dumps([*map(work, share)], 2))
                    answering.close()
                    return
            answering.close()
            yield answer
        finally:
            if os.getpid() != parent:
                os._exit(0)
            if child:
                with suppress(OSError):
                    os.kill(child, signal.SIGKILL)
                    os.waitpid(child, 0)
