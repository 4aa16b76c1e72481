"""Carrying out a plan: the evidence of its phases, in order, however many checks run at once."""

import os
from collections.abc import Generator
from contextlib import ExitStack, closing
from itertools import chain
from typing import TYPE_CHECKING

from phasegate_hooks.basics.paths import join
from phasegate_hooks.contract.layout import CHECKS_FOLDER, VERIFY_ENTRIES
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.results import Artifact, CheckRun, PhaseEvidence
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Subject
from phasegate_hooks.rules.plan import Plan, Task

if TYPE_CHECKING:
    from phasegate_hooks.running.runner import Runner


def gather(subject: Subject, root: str, plan: Plan, progress: Progress) -> Generator[PhaseEvidence]:
    """Ends after the first phase that does not pass, unless the plan keeps going."""
    disk = _disk_for(subject, root, plan)
    try:
        if any(task.check.has_inputs for phase in plan.phases for task in plan.tasks_of(phase)):
            disk.ask_ahead()
        yield from _gather(disk, subject, root, plan, progress)
    finally:
        disk.forget()


def _gather(
    disk: Disk, subject: Subject, root: str, plan: Plan, progress: Progress
) -> Generator[PhaseEvidence]:
    # These are imported while git looks for the ignored files.
    from phasegate_hooks.checkout.placement import Placement
    from phasegate_hooks.inputs.artifacts import look_at

    placement = Placement(disk, subject, plan.isolation, progress)
    runner = _runner_for(plan)(placement, root, plan, progress)

    def run(task: Task) -> CheckRun:
        from phasegate_hooks.running.child import Child

        return runner.run(task, Child())

    def artifact(path: str) -> Artifact:
        with placement.lock:
            return look_at(subject, root, path, placement.disks)

    with closing(placement), closing(runner), ExitStack() as cleanup:
        reused, pool = {}, None
        if (jobs := (os.cpu_count() or 1) if plan.jobs == "auto" else plan.jobs) > 1:
            rounds = [*map(plan.tasks_of, plan.phases)]
            reused = {task: runner.reused(task) for task in chain(*rounds)}
            if any(rounds := [[task for task in tasks if not reused[task]] for tasks in rounds]):
                from phasegate_hooks.running.pool import Pool

                pool = cleanup.enter_context(closing(Pool(runner, jobs)))
                pool.submit([[*chain(*rounds)]] if plan.keep_going else rounds)
        for phase in plan.phases:
            tasks = plan.tasks_of(phase)
            runs = [
                reused.get(task)
                or (pool.result(task) if pool else runner.reused(task) or run(task))
                for task in tasks
            ]
            artifacts = [*map(artifact, phase.artifacts)]
            if missing := _missing(artifacts):
                # A check that the cache answered for may be the one that makes the artifact.
                pairs = zip(tasks, runs, strict=True)
                runs = [run(task) if runner.may_make(was, missing) else was for task, was in pairs]
                artifacts = [*map(artifact, phase.artifacts)]
                runner.note_unmade(runs, _missing(artifacts))
            evidence = runner.completed(PhaseEvidence(phase, tuple(runs), tuple(artifacts)))
            yield evidence
            if not evidence.passed and not plan.keep_going:
                return


def _runner_for(plan: Plan) -> "type[Runner]":
    if not plan.attestations:
        from phasegate_hooks.running.runner import Runner

        return Runner
    from phasegate_hooks.attestations.runner import AttestingRunner

    return AttestingRunner


def _missing(artifacts: list[Artifact]) -> set[str]:
    return {repr((found.path, found.problem.kind)) for found in artifacts if found.problem}


def _disk_for(subject: Subject, root: str, plan: Plan) -> Disk:
    """One that knows wherever ignored files can matter, so that git is asked only once."""
    artifacts = (path for phase in plan.phases for path in phase.artifacts)
    places = (join(root, path) for path in (CHECKS_FOLDER, *VERIFY_ENTRIES, *artifacts))
    checks = (task.check for phase in plan.phases for task in plan.tasks_of(phase))
    inputs = [pattern.prefix for check in checks for pattern in check.patterns.values()]
    return Disk(subject.repo, [*places, *inputs])
