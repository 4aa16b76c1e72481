"""The evidence of phases, in order, however many checks run at once."""

import os
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Self

from phasegate_hooks.contract.flow import Phase
from phasegate_hooks.contract.results import CheckRun, PhaseEvidence, Place
from phasegate_hooks.evidence.request import Check, Options, Scope
from phasegate_hooks.evidence.runner import Runner
from phasegate_hooks.evidence.store import Store
from phasegate_hooks.git.disk import Disk

if TYPE_CHECKING:
    from phasegate_hooks.evidence.pool import Pool


class Examiner:
    """Examines `phases` on request. With several jobs, it starts on all of them at once."""

    def __init__(
        self, scope: Scope, phases: Sequence[Phase], options: Options, store: Store, disk: Disk
    ) -> None:
        self._phases = phases
        self._options = options
        self._runner = Runner(scope, options, store, disk)
        jobs = options.jobs or scope.settings.jobs
        self._jobs = (os.cpu_count() or 1) if jobs == "auto" else jobs
        self._hits: dict[Check, CheckRun] = {}
        self._pool: Pool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._pool:
                self._pool.close()
        finally:
            self._runner.close()

    def examine(self, phase: Phase) -> PhaseEvidence:
        if self._jobs > 1 and phase is self._phases[0]:
            self._start_all()
        runs = [self._result(check) for check in self._checks(phase)]
        artifacts = [*map(self._runner.look_at, phase.artifacts)]
        if any(artifact.fault for artifact in artifacts):
            # A check that the cache answered for may be the one that makes the artifact.
            runs = [
                self._run(check) if run.place is Place.CACHE else run
                for check, run in zip(self._checks(phase), runs, strict=True)
            ]
            artifacts = [*map(self._runner.look_at, phase.artifacts)]
        return PhaseEvidence(phase, tuple(runs), tuple(artifacts))

    def _checks(self, phase: Phase) -> list[Check]:
        return [Check(phase.id, p) for p in phase.checks if p not in self._options.skip]

    def _start_all(self) -> None:
        rounds = [self._checks(phase) for phase in self._phases]
        self._hits = {
            c: hit for checks in rounds for c in checks if (hit := self._runner.cached(c))
        }
        rounds = [[check for check in checks if check not in self._hits] for checks in rounds]
        if any(rounds):
            from phasegate_hooks.evidence.pool import Pool

            self._pool = Pool(self._runner, self._jobs)
            self._pool.submit([[*chain(*rounds)]] if self._options.keep_going else rounds)

    def _result(self, check: Check) -> CheckRun:
        if check in self._hits:
            return self._hits[check]
        if self._pool:
            return self._pool.result(check)
        return self._runner.cached(check) or self._run(check)

    def _run(self, check: Check) -> CheckRun:
        from phasegate_hooks.evidence.process import Child

        return self._runner.run(check, Child())
