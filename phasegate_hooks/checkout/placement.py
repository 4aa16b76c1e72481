"""Where a check runs: in the user's tree where that is as good, else in the private checkout."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from threading import Lock
from typing import TYPE_CHECKING

from phasegate_hooks.basics.paths import join
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.checkout.required import RequiredFiles
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import CHECKS_FOLDER
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Subject, Tree, WorkingTree
from phasegate_hooks.inputs.fingerprint import Fingerprint
from phasegate_hooks.inputs.listings import listings
from phasegate_hooks.inputs.scanner import Scanner
from phasegate_hooks.inputs.stamps import ChangeDetector, Stamps
from phasegate_hooks.rules.plan import Isolation
from phasegate_hooks.supervision.watcher import watcher

if TYPE_CHECKING:
    from phasegate_hooks.checkout.private import Checkout


class Placement:
    """Whoever looks at the disk through this holds `lock`, since checks end on any thread."""

    def __init__(
        self, disk: Disk, subject: Subject, isolation: Isolation, progress: Progress
    ) -> None:
        self.lock = Lock()
        self.disk = disk
        self.subject = subject
        self.stamps = Stamps(subject.repo)
        self._isolation = isolation
        self._progress = progress
        self._cleanup = ExitStack()
        self._checkout: Checkout | None = None
        self._required = RequiredFiles(subject.repo.root)
        self._links_are_stale = False
        self._has_warned = False
        self._scanner: Scanner | None = None
        self._differing: list[str] | None = None
        self._forgotten_ns = 0
        self.as_on_disk = not isinstance(subject, Tree) or isolation is Isolation.NEVER
        """Checks see the disk as it is, whatever differs."""

    def close(self) -> None:
        self._cleanup.close()

    @property
    def tree(self) -> Tree:
        subject = self.subject
        assert isinstance(subject, Tree | WorkingTree)
        return subject if isinstance(subject, Tree) else subject.base

    @property
    def scanner(self) -> Scanner:
        if not self._scanner:
            self._scanner = Scanner(self.tree, self.disk, self.stamps, as_on_disk=self.as_on_disk)
        return self._scanner

    @property
    def has_checkout(self) -> bool:
        return self._checkout is not None

    @property
    def disks(self) -> list[Disk]:
        """Where a check may have left an ignored file."""
        return [self.checkout().disk, self.disk] if self._checkout else [self.disk]

    def differing(self, check: Check) -> list[str]:
        """What keeps a check without `inputs` from running in place. Asked once for all of them."""
        if self._differing is None:
            is_quick = self._isolation is Isolation.IF_TRACKED_FILES_DIFFER
            found = self._tracked(check) if is_quick else self.disk.differences(self.tree.oid).all
            self._differing = sorted(found)
        return self._differing

    def why_private(self, check: Check, fingerprint: Fingerprint | None) -> Reason | None:
        """None for a check that can run in place."""
        if isinstance(self.subject, WorkingTree):
            return None
        if self._isolation is Isolation.ALWAYS and check.runs_project_code:
            return Why.LOOK_AT_PAST(label=self.subject.label)
        paths = self._differing_inputs(fingerprint) if fingerprint else self.differing(check)
        cause = Why.DISK_DIFFERS(paths=paths, label=self.subject.label) if paths else None
        if self.as_on_disk:
            if cause and not self._has_warned:
                self._has_warned = True
                self._progress.note(Why.ISOLATION_OFF(why=cause))
            return None
        if not cause and self._checkout and (not fingerprint or self.has_drifted(fingerprint)):
            return Why.FOLLOWS_PRIVATE_CHECK()
        return cause

    def has_drifted(self, fingerprint: Fingerprint) -> bool:
        """Have checks left the inputs in the private checkout other than the subject has them?"""
        if not self._checkout:
            return False
        checkout = self.checkout()
        if fingerprint.affected_by(checkout.altered()):
            return True
        differing = _differing_ignored(checkout.disk, self.disk, fingerprint.patterns)
        return not all(map(checkout.links.stands_for, differing))

    def matches_subject(self, fingerprint: Fingerprint, *, private: bool) -> bool:
        if private:
            # The past lacks the large data that a check does not declare, so it proves nothing.
            return self._isolation is not Isolation.ALWAYS and not self.has_drifted(fingerprint)
        return self.as_on_disk or not self._differing_inputs(fingerprint)

    def detector(self, fingerprint: Fingerprint, *, private: bool) -> ChangeDetector:
        """For the inputs where the check reads them, apart from what the fingerprint would show."""
        root, watched = self.subject.repo.root, {*fingerprint.files}
        if private:
            root, watched = self.checkout().root, watched & self.checkout().links.hard
        return ChangeDetector(root, fingerprint.patterns, self.stamps, watched)

    def checkout_for(self, fingerprint: Fingerprint | None) -> "Checkout":
        """With all that a check may walk into. Without a fingerprint, that is everything."""
        if fingerprint:
            self._required.add(fingerprint.patterns, fingerprint.paths_on_disk)
        self._required.everything |= not fingerprint
        if self._checkout:
            self._checkout.provide(is_stale=self._links_are_stale)
            self._links_are_stale = False
        return self.checkout()

    def checkout(self) -> "Checkout":
        if not self._checkout:
            self._checkout = self._cleanup.enter_context(self._open())
        elif self._links_are_stale:
            self._checkout.provide(is_stale=True)
        self._links_are_stale = False
        return self._checkout

    def check_has_run(self, ended_ns: int, *, private: bool) -> None:
        """Anything on disk may have changed. Checks that end together share one new look."""
        self._links_are_stale |= bool(self._checkout) and not private
        if ended_ns < self._forgotten_ns:
            return
        self._forgotten_ns = time.perf_counter_ns()
        self._scanner = None
        self.disk.forget()
        if self._checkout:
            self._checkout.disk.forget()

    def _open(self) -> "AbstractContextManager[Checkout]":
        from phasegate_hooks.checkout import copies, links, private

        kind = copies.Copies if self._isolation is Isolation.ALWAYS else links.Links
        sharing = private.Sharing(kind, self.stamps.ctimes, self._required)
        root = private.checkout_folder(repo := self.subject.repo)
        self._cleanup.enter_context(watcher.guarding(root, private.lock_file(repo)))
        return private.private_checkout(
            self.tree, root, sharing, lambda: self._progress.note(Why.CHECKOUT_BUSY())
        )

    def _differing_inputs(self, fingerprint: Fingerprint) -> list[str]:
        return fingerprint.affected_by(self.disk.differences(self.tree.oid).all)

    def _tracked(self, check: Check) -> frozenset[str]:
        """Of the untracked files, only stray checks count, and those just taken out of git."""
        tree, checks = self.tree, join(check.root, CHECKS_FOLDER)
        head = tree.repo.head()
        on_disk = (f"{checks}/{file.name}" for file in (tree.repo.root / checks).glob("[0-9]*-*"))
        candidates = (*on_disk, *(tree.changed_from(head.tree) if head else ()))
        counted = {path for path in candidates if not tree.exists(path)}
        tracked, untracked = self.disk.compare(tree.oid, with_untracked=bool(counted))
        return tracked | (untracked & counted)


def _differing_ignored(one: Disk, other: Disk, patterns: list[Pattern]) -> Iterator[str]:
    """The files that only one disk has. A hard link has the inode of its original."""
    ours, theirs = _inodes(one, patterns), _inodes(other, patterns)
    for folder in ours.keys() | theirs.keys():
        here, there = ours.get(folder, {}), theirs.get(folder, {})
        if here != there:
            yield from (join(folder, name) for name, _ in here.items() ^ there.items())


def _inodes(disk: Disk, patterns: list[Pattern]) -> dict[str, dict[str, int]]:
    """Of the ignored files, by folder and name."""
    found: dict[str, dict[str, int]] = {}
    for pattern in patterns:
        for listing in listings(disk.repo.root, disk.ignored(pattern.prefix), pattern):
            inodes = {name: entry.inode() for name, entry in listing.files.items()}
            found.setdefault(listing.folder, {}).update(inodes)
    return found
