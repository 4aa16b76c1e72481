"""One check, from the cache or from a process."""

import time
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from phasegate_hooks.contract.results import Artifact, CheckRun, Place
from phasegate_hooks.contract.state import CheckResult, Status, now
from phasegate_hooks.evidence import artifacts
from phasegate_hooks.evidence.cache import Cache
from phasegate_hooks.evidence.command import Commands
from phasegate_hooks.evidence.environment import in_checkout, python_name, user_environment, which
from phasegate_hooks.evidence.fingerprint import Fingerprint
from phasegate_hooks.evidence.ledger import Ledger, Record, Scene
from phasegate_hooks.evidence.placement import Placement
from phasegate_hooks.evidence.request import Check, Options, Scope
from phasegate_hooks.evidence.stamps import Witness
from phasegate_hooks.evidence.store import Store
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.rules.evaluation import last_words

if TYPE_CHECKING:
    from phasegate_hooks.evidence.process import Child


class _Plan(NamedTuple):
    root: Path
    env: dict[str, str]
    apart: str | None
    """Why it runs in the private checkout, if it does."""
    why: str
    fingerprint: Fingerprint | None
    witness: Witness | None
    """None if the result cannot be tied to the fingerprint."""
    scene: Scene
    started_ns: int


class Runner:
    """Safe for threads: only the processes run side by side."""

    def __init__(self, scope: Scope, options: Options, store: Store, disk: Disk) -> None:
        repo = scope.subject.repo
        self._scope = scope
        self._options = options
        self._disk = disk
        self._lock = Lock()
        self._env = user_environment(repo, scope.root)
        self._commands = Commands(scope, self._env)
        self._cache = Cache(store, scope, self._env)
        self._ledger = Ledger(repo, scope.root)
        self._placement = Placement(scope, options, store, disk)

    def close(self) -> None:
        self._placement.close()

    def look_at(self, artifact: str) -> Artifact:
        with self._lock:
            return artifacts.look_at(self._scope, artifact, self._placement.disks)

    def cached(self, check: Check) -> CheckRun | None:
        with self._lock:
            fingerprint = self._fingerprint(check)
            if not fingerprint or self._why_uncached(check, fingerprint):
                return None
            if not (result := self._cache.find(check.stage, fingerprint)):
                return None
            if self._ledger.is_failing(check.prefix):
                self._record(result, fingerprint.key, self._scene(fingerprint))
            why = f"it passed on the same inputs at {result.ran_at}"
            return CheckRun(result, self._commands.script(check.prefix), Place.CACHE, why)

    def run(self, check: Check, child: "Child") -> CheckRun:
        with self._lock:
            script = self._commands.script(check.prefix)
            invocation = self._commands.invocation(check)
            plan = self._plan(check)
        self._options.progress.started(check.prefix, script)
        folder = plan.root / self._scope.root
        try:
            result = child.run(invocation, folder, plan.env, self._options.progress.output)
        finally:
            self._options.progress.finished(check.prefix)
        ended_ns = time.perf_counter_ns()
        with self._lock:
            self._placement.check_has_run(ended_ns, private=bool(plan.apart))
            if not child.cancelled:
                self._remember(check, plan, result)
        place = Place.CHECKOUT if plan.apart else Place.WORKING_TREE
        absent = () if result.status is Status.PASS else self._absent_data(plan.fingerprint)
        return CheckRun(result, script, place, plan.why, self._python, plan.apart, absent)

    @cached_property
    def _python(self) -> str | None:
        return which(python_name(self._env), self._env)

    def _fingerprint(self, check: Check) -> Fingerprint | None:
        if not self._scope.settings.for_check(check.prefix).inputs:
            return None
        facts = self._cache.facts(check.prefix)
        return Fingerprint(self._placement.survey, self._scope, check.prefix, facts)

    def _why_uncached(self, check: Check, fingerprint: Fingerprint) -> str | None:
        if not self._options.use_cache:
            return "the cache is not used here"
        if check.prefix in self._options.fresh:
            return "the phase being declared always runs afresh"
        if self._placement.has_drifted(fingerprint):
            return "an earlier check changed its inputs"
        return fingerprint.doubt()

    def _plan(self, check: Check) -> _Plan:
        fingerprint = self._fingerprint(check)
        why = "it declares no inputs"
        if fingerprint:
            why = self._why_uncached(check, fingerprint) or ""
            why = why or self._cache.why_missed(check, fingerprint)
        root, env = self._scope.subject.repo.root, self._env
        if apart := self._placement.why_private(fingerprint):
            checkout = self._placement.checkout().root
            root, env = checkout, in_checkout(env, root, checkout)
        witness = None
        if fingerprint and not fingerprint.doubt():
            witness = Witness(root, fingerprint.patterns)
        scene = self._scene(fingerprint)
        return _Plan(root, env, apart, why, fingerprint, witness, scene, time.time_ns())

    def _remember(self, check: Check, plan: _Plan, result: CheckResult) -> None:
        steady = self._steady_fingerprint(check, plan)
        if plan.fingerprint and result.status is not Status.PASS:
            self._cache.take_back(check.stage, plan.fingerprint)
        elif steady:
            from phasegate_hooks.evidence.outputs import read_after, written

            disk = self._placement.checkout().disk if plan.apart else self._disk
            watched = read_after(self._scope, check.prefix)
            outputs = written(disk, self._placement.tree.oid, watched, plan.started_ns)
            self._cache.keep(result, steady, outputs)
        self._record(result, steady.key if steady else None, plan.scene)

    def _steady_fingerprint(self, check: Check, plan: _Plan) -> Fingerprint | None:
        """None unless the inputs were the subject's from before the run until after it."""
        if not plan.fingerprint or not plan.witness or not (after := self._fingerprint(check)):
            return None
        # The witness looks last, so that it also covers the time that these two take.
        is_steady = (
            after.key == plan.fingerprint.key
            and self._placement.matches_subject(after, private=bool(plan.apart))
            and not plan.witness.saw_change()
        )
        return after if is_steady else None

    def _absent_data(self, fingerprint: Fingerprint | None) -> tuple[str, ...]:
        idle = fingerprint.idle_inputs if fingerprint else {}
        ignored_among = self._scope.subject.repo.ignored_among
        # One at a time, since git gives up on the rest at a path that is beyond a link.
        return tuple(text for text, p in idle.items() if ignored_among([p.prefix, f"{p.prefix}/"]))

    def _scene(self, fingerprint: Fingerprint | None) -> Scene:
        placement = self._placement
        differing = placement.differing if placement.as_on_disk else ()
        return Scene.of(placement.tree, differing, fingerprint.stamps if fingerprint else ())

    def _record(self, result: CheckResult, key: str | None, scene: Scene) -> None:
        if self._options.remember:
            passed = result.status is Status.PASS
            record = Record(passed, now(), last_words(result), self._commit, key, scene)
            self._ledger.add(result.check, record)

    @cached_property
    def _commit(self) -> str | None:
        tree = self._placement.tree
        return tree.commit or (head.oid if (head := tree.repo.head()) else None)
