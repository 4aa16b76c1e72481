"""Where a check runs: in the user's tree where that is as good, else in the private checkout."""

import os
import time
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from phasegate_hooks.contract.layout import CHECKS_FOLDER
from phasegate_hooks.contract.text import some_of
from phasegate_hooks.evidence.fingerprint import Fingerprint, Survey
from phasegate_hooks.evidence.request import Options, Scope
from phasegate_hooks.evidence.stamps import Stamp, stamp, walk
from phasegate_hooks.evidence.store import Store
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Tree, WorkingTree

if TYPE_CHECKING:
    from phasegate_hooks.git.checkout import Checkout


class Placement:
    def __init__(self, scope: Scope, options: Options, store: Store, disk: Disk) -> None:
        self._scope = scope
        self._options = options
        self._store = store
        self._disk = disk
        self._cleanup = ExitStack()
        self._checkout: Checkout | None = None
        self._links_are_stale = False
        self._has_warned = False
        self._survey: Survey | None = None
        self._forgotten_ns = 0
        isolates = scope.settings.isolation != "off" or options.always_private
        self.as_on_disk = not (isinstance(scope.subject, Tree) and isolates)
        """Checks see the disk as it is, whatever differs."""

    def close(self) -> None:
        self._cleanup.close()

    @property
    def tree(self) -> Tree:
        subject = self._scope.subject
        assert isinstance(subject, Tree | WorkingTree)
        return subject if isinstance(subject, Tree) else subject.base

    @property
    def survey(self) -> Survey:
        if not self._survey:
            self._survey = Survey(self.tree, self._disk, self._store, as_on_disk=self.as_on_disk)
        return self._survey

    @property
    def disks(self) -> list[Disk]:
        """Where a check may have left an ignored file."""
        return [self.checkout().disk, self._disk] if self._checkout else [self._disk]

    @cached_property
    def differing(self) -> list[str]:
        """What keeps a check without `inputs` from running in place. Asked once for all of them."""
        tree = self.tree
        if self._options.hook != "commit" or self._scope.settings.isolation == "strict":
            return sorted(self._disk.differences(tree.oid).all)
        # Of the untracked files, a commit counts those that it takes out of git, and stray checks.
        head, checks = tree.repo.head(), self._scope.path(CHECKS_FOLDER)
        on_disk = (f"{checks}/{file.name}" for file in (tree.repo.root / checks).glob("[0-9]*-*"))
        candidates = (*on_disk, *(tree.changed_from(head.tree) if head else ()))
        counted = {path for path in candidates if not tree.exists(path)}
        tracked, untracked = self._disk.compare(tree.oid, with_untracked=bool(counted))
        return sorted(tracked | (untracked & counted))

    def why_private(self, fingerprint: Fingerprint | None) -> str | None:
        """None for a check that can run in place."""
        subject = self._scope.subject
        if isinstance(subject, WorkingTree):
            return None
        if self._options.always_private:
            return f"{subject.label} is looked at apart"
        differing = self._differing_for(fingerprint)
        differ = "differs" if len(differing) == 1 else "differ"
        cause = f"{some_of(differing)} on disk {differ} from {subject.label}" if differing else None
        if self.as_on_disk:
            if cause and not self._has_warned:
                self._has_warned = True
                self._options.progress.note(f"isolation is off, and {cause}")
            return None
        if not cause and self._checkout and (not fingerprint or self.has_drifted(fingerprint)):
            return "it may depend on what an earlier check did there"
        return cause

    def has_drifted(self, fingerprint: Fingerprint) -> bool:
        """Have checks left the inputs in the private checkout other than the subject has them?"""
        if not self._checkout:
            return False
        checkout = self.checkout()
        is_altered = bool(fingerprint.affected_by(checkout.altered()))
        return is_altered or _ignored(checkout.disk, fingerprint) != _ignored(
            self._disk, fingerprint
        )

    def matches_subject(self, fingerprint: Fingerprint, *, private: bool) -> bool:
        if private:
            return not self.has_drifted(fingerprint)
        return self.as_on_disk or not self._differing_for(fingerprint)

    def checkout(self) -> "Checkout":
        if not self._checkout:
            from phasegate_hooks.git.checkout import private_checkout

            waiting = "waiting for another run to finish with the private checkout"
            opening = private_checkout(self.tree, lambda: self._options.progress.note(waiting))
            self._checkout = self._cleanup.enter_context(opening)
        elif self._links_are_stale:
            self._checkout.link_ignored()
        self._links_are_stale = False
        return self._checkout

    def check_has_run(self, ended_ns: int, *, private: bool) -> None:
        """Anything on disk may have changed. Checks that end together share one new look."""
        self._links_are_stale |= bool(self._checkout) and not private
        if ended_ns < self._forgotten_ns:
            return
        self._forgotten_ns = time.perf_counter_ns()
        self._survey = None
        self._disk.forget()
        if self._checkout:
            self._checkout.disk.forget()

    def _differing_for(self, fingerprint: Fingerprint | None) -> list[str]:
        if not fingerprint:
            return self.differing
        return fingerprint.affected_by(self._disk.differences(self.tree.oid).all)


def _ignored(disk: Disk, fingerprint: Fingerprint) -> dict[str, Stamp]:
    """A hard link has the stamp of its original, so two disks can be compared."""
    root = disk.repo.root
    paths = (
        path
        for pattern in fingerprint.patterns
        for start in disk.ignored(pattern.prefix)
        for path, _ in walk(root, start, pattern)
    )
    return {
        path: stamp(os.stat(root / path))
        for path in paths
        if os.path.isfile(root / path) and not os.path.islink(root / path)
    }
