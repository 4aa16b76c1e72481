"""Checks side by side. A failure stops those of later phases, which can no longer matter."""

from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from threading import Event

from phasegate_hooks.contract.results import CheckRun
from phasegate_hooks.rules.plan import Task
from phasegate_hooks.running.child import NAP_MS, Child
from phasegate_hooks.running.runner import Runner


class Pool:
    def __init__(self, runner: Runner, jobs: int) -> None:
        self._runner = runner
        self._executor = ThreadPoolExecutor(jobs)
        self._children: list[dict[Task, Child]] = []
        self._futures: dict[Task, Future[CheckRun]] = {}
        # An interrupt in `submit` can leave a worker that the executor does not know to wait for.
        self._may_start = Event()

    def submit(self, phases: Sequence[Sequence[Task]]) -> None:
        self._children = [{task: Child() for task in tasks} for tasks in phases]
        for position, children in enumerate(self._children):
            for task, child in children.items():
                self._futures[task] = self._executor.submit(self._run, position, task, child)
        self._may_start.set()

    def result(self, task: Task) -> CheckRun:
        future = self._futures[task]
        while not future.done():
            wait([future], NAP_MS / 1000)
        return future.result()

    def close(self) -> None:
        self._cancel_from(0)
        self._may_start.set()
        self._executor.shutdown(cancel_futures=True)

    def _run(self, position: int, task: Task, child: Child) -> CheckRun:
        self._may_start.wait()
        if child.cancelled:
            raise CancelledError
        run = self._runner.run(task, child)
        if not run.passed:
            self._cancel_from(position + 1)
        return run

    def _cancel_from(self, position: int) -> None:
        for children in self._children[position:]:
            for child in children.values():
                child.cancel()
