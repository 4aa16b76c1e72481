"""One check's result, from the first source that has it: the cache, or else a process."""

import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from phasegate_hooks.checkout.placement import Placement
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.measurements import Measured
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import CheckRun, PhaseEvidence, Source
from phasegate_hooks.contract.state import CheckResult, Status, now
from phasegate_hooks.inputs.fingerprint import Fingerprint
from phasegate_hooks.inputs.stamps import ChangeDetector
from phasegate_hooks.lineage import checks as lineage_checks
from phasegate_hooks.rules.plan import Plan, Policy, Task
from phasegate_hooks.running.cache import Cache
from phasegate_hooks.running.command import Commands
from phasegate_hooks.running.environment import in_checkout, python_name, user_environment, which
from phasegate_hooks.running.ledger import Attempt, FileVersions, Ledger
from phasegate_hooks.running.outputs import read_after, written
from phasegate_hooks.running.scratch import Scratch
from phasegate_hooks.running.workers import Workers

if TYPE_CHECKING:
    from phasegate_hooks.inputs.contents import Contents
    from phasegate_hooks.running.child import Child


class _Launch(NamedTuple):
    """How things stood when a check was started."""

    top: Path
    env: dict[str, str]
    apart: Reason | None
    """Why it runs in the private checkout, if it does."""
    why: Reason
    fingerprint: Fingerprint | None
    detector: ChangeDetector | None
    """None if the result cannot be tied to the fingerprint."""
    files: FileVersions
    started_ns: int


class Runner:
    """Safe for threads: only the processes run side by side."""

    def __init__(self, placement: Placement, root: str, plan: Plan, progress: Progress) -> None:
        self._repo = repo = placement.subject.repo
        self._placement = placement
        self._plan = plan
        self._progress = progress
        self._env = user_environment(repo, root)
        self._commands = Commands(placement.subject, root, self._env)
        self._cache = Cache(placement, self._env)
        self._ledger = Ledger(repo, root)
        self._scratch = Scratch(repo)
        self._workers = Workers()
        self._faithful: set[tuple[str, ...]] = set()
        """The launchers that have been seen to pass a failure on."""
        self._contents: tuple[object, Contents] | None = None

    def close(self) -> None:
        self._workers.dismiss()
        self._scratch.close()

    def reused(self, task: Task) -> CheckRun | None:
        """The result from a source that needs no process."""
        check = task.check
        with self._placement.lock:
            fingerprint = self._cache.fingerprint(check) if task.policy is Policy.REUSE else None
            if not fingerprint or not (found := self._cache.find(check, fingerprint)):
                return None
            result, measurements, sighting = found
            if self._ledger.is_failing(check.prefix):
                self._note(result, fingerprint.key, self._files(check, fingerprint))
            why = Why.CACHED(at=result.ran_at)
            script = self._commands.script(check)
            run = CheckRun(check, result, script, Source.CACHE, why)
            return run._replace(measurements=measurements, sighting=sighting)

    def run(self, task: Task, child: "Child") -> CheckRun:
        check = task.check
        if check.traits.reads_records:
            return self._read_records(task)
        with self._placement.lock:
            script, invocation = self._commands.script(check), self._commands.invocation(check)
            launch = self._launch(task)
            env = launch.env | self._scratch.variables(check)
        folder = launch.top / check.root
        workers = self._workers if check.builtin and not check.launcher else None
        if not workers:
            # It may rewrite a table so soon that the file's times do not show it.
            self._workers.dismiss()
        doing = Why.RUNNING(prefix=check.prefix, script=script)
        with (
            self._progress.working(doing, lambda: self._scratch.step(check)),
            self._progress.stoppable(child.cancel),
        ):
            result = child.run(invocation, folder, env, self._progress.output, workers)
            result, aside = self._trusted(check, result, launch)
        ended_ns = time.perf_counter_ns()
        result, measurements, sighting = found = self._scratch.collect(check, result)
        with self._placement.lock:
            self._placement.check_has_run(ended_ns, private=bool(launch.apart))
            is_steady = not child.cancelled and self._remember(check, launch, found)
        place = Source.CHECKOUT if launch.apart else Source.WORKING_TREE
        absent = () if result.status is Status.PASS else self._absent_data(launch.fingerprint)
        run = CheckRun(check, result, script, place, launch.why, self._python, launch.apart, absent)
        return run._replace(
            has_started=child.has_started,
            measurements=measurements,
            is_steady=is_steady,
            aside=aside,
            sighting=sighting,
        )

    def may_make(self, run: CheckRun, missing: set[str]) -> bool:
        """Was it skipped, without ever having run and left those artifacts missing?"""
        with self._placement.lock:
            return run.source is Source.CACHE and not missing <= self._cache.unmade(run.check)

    def note_unmade(self, runs: list[CheckRun], missing: set[str]) -> None:
        with self._placement.lock:
            for run in runs:
                if missing and run.passed and run.has_started and run.source is not Source.CACHE:
                    self._cache.note_unmade(run.check, missing)

    def _read_records(self, task: Task) -> CheckRun:
        check = task.check
        with self._placement.lock:
            result = lineage_checks.run(check, self.contents())
            fingerprint = self._cache.fingerprint(check)
            self._note(result, None, self._files(check, fingerprint))
            absent = () if result.status is Status.PASS else self._absent_data(fingerprint)
        assert task.why
        self._progress.output("stdout", result.stdout.encode(errors="replace"))
        return CheckRun(check, result, check.files[0], Source.RECORDS, task.why, absent=absent)

    def contents(self) -> "Contents":
        """As the files are now: a check that has run ends a look at them."""
        from phasegate_hooks.inputs.contents import Contents

        placement = self._placement
        if not self._contents or self._contents[0] is not placement.scanner:
            contents = Contents(placement.subject, placement.disk, self._progress)
            self._contents = placement.scanner, contents
        return self._contents[1]

    def was_made_privately(self, check: Check) -> bool:
        """Has an earlier check in the private checkout changed this one's inputs?"""
        if not self._placement.has_checkout:
            return False
        fingerprint = self._cache.fingerprint(check)
        return bool(fingerprint and self._placement.has_drifted(fingerprint))

    def completed(self, evidence: PhaseEvidence) -> PhaseEvidence:
        """A source that knows more of a phase's artifacts than the disk does adds it here."""
        return evidence

    @cached_property
    def _python(self) -> str | None:
        return which(python_name(self._env), self._env)

    def _launch(self, task: Task) -> _Launch:
        check, fingerprint = task.check, self._cache.fingerprint(task.check)
        why = task.why or (fingerprint and self._cache.why_missed(check, fingerprint))
        top, env = self._repo.root, self._env
        if apart := self._placement.why_private(check, fingerprint):
            checkout = self._placement.checkout_for(fingerprint).root
            top, env = checkout, in_checkout(env, top, checkout)
        detector = None
        if fingerprint and not fingerprint.doubt():
            detector = self._placement.detector(fingerprint, private=bool(apart))
        assert why
        files = self._files(check, fingerprint)
        return _Launch(top, env, apart, why, fingerprint, detector, files, time.time_ns())

    def _trusted(
        self, check: Check, result: CheckResult, launch: _Launch
    ) -> tuple[CheckResult, str]:
        """The result as far as it is the check's own, and what others said beside a built-in."""
        from phasegate_hooks.running import launchers

        if check.builtin:
            if (verdict := self._scratch.verdict(check)) is None:
                return launchers.with_verdict(check, result, None), ""
            return launchers.with_verdict(check, result._replace(stderr=""), verdict), result.stderr
        if check.launcher and result.status is Status.PASS and check.launcher not in self._faithful:
            if launchers.loses_failures(check, launch.top / check.root, launch.env):
                return launchers.distrusted(check, result), ""
            self._faithful.add(check.launcher)
        return result, ""

    def _remember(self, check: Check, launch: _Launch, found: Measured) -> bool:
        """Tells whether the result belongs to the fingerprint."""
        result = found.result
        steady = self._steady_fingerprint(check, launch)
        if launch.fingerprint and result.status is not Status.PASS:
            self._cache.take_back(check, launch.fingerprint)
        elif steady:
            watched = read_after(self._plan, check)
            outputs = written(
                self._placement, watched, launch.started_ns, private=bool(launch.apart)
            )
            self._cache.keep(check, steady, found, outputs)
        self._note(result, steady.key if steady else None, launch.files)
        return bool(steady)

    def _steady_fingerprint(self, check: Check, launch: _Launch) -> Fingerprint | None:
        """None unless the inputs were the subject's from before the run until after it."""
        before, detector = launch.fingerprint, launch.detector
        if not before or not detector or not (after := self._cache.fingerprint(check)):
            return None
        # The detector looks last, so that it also covers the time that these two take.
        is_steady = (
            after.key == before.key
            and self._placement.matches_subject(after, private=bool(launch.apart))
            and not detector.saw_change()
        )
        return after if is_steady else None

    def _absent_data(self, fingerprint: Fingerprint | None) -> tuple[str, ...]:
        idle = fingerprint.idle_inputs if fingerprint else {}
        ignored_among = self._repo.ignored_among
        # One at a time, since git gives up on the rest at a path that is beyond a link.
        return tuple(text for text, p in idle.items() if ignored_among([p.prefix, f"{p.prefix}/"]))

    def _files(self, check: Check, fingerprint: Fingerprint | None) -> FileVersions:
        placement = self._placement
        differing = placement.differing(check) if placement.as_on_disk else ()
        ignored = fingerprint.files if fingerprint else {}
        return FileVersions.of(placement.tree, differing, ignored)

    def _note(self, result: CheckResult, key: str | None, files: FileVersions) -> None:
        if self._plan.is_present:
            passed = result.status is Status.PASS
            attempt = Attempt(passed, now(), result.last_line, self._commit, key, files)
            self._ledger.add(result.check, attempt)

    @cached_property
    def _commit(self) -> str | None:
        return self._placement.tree.commit or (head.oid if (head := self._repo.head()) else None)
