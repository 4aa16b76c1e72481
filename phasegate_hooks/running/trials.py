"""Runs that test the set-up of the checks, and are no evidence."""

import os
import shutil
import stat
import tempfile
from contextlib import closing
from pathlib import Path

from phasegate_hooks.checkout.links import Links
from phasegate_hooks.checkout.private import lock_file
from phasegate_hooks.checkout.required import RequiredFiles
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.state import CheckResult
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.inputs.fingerprint import Fingerprint
from phasegate_hooks.inputs.listings import walk
from phasegate_hooks.inputs.scanner import Scanner
from phasegate_hooks.inputs.stamps import Stamps
from phasegate_hooks.running.child import Child
from phasegate_hooks.running.command import Commands, Invocation
from phasegate_hooks.running.environment import in_checkout, user_environment
from phasegate_hooks.running.scratch import Scratch
from phasegate_hooks.supervision.watcher import watcher


class Trials:
    """Trial runs of checks, on the working tree."""

    def __init__(self, repo: Repository, root: str) -> None:
        self._repo = repo
        self.env = user_environment(repo, root)
        self.commands = Commands(WorkingTree(repo), root, self.env)
        self._stamps = Stamps(repo)
        self._scanner = Scanner(WorkingTree(repo).base, Disk(repo), self._stamps, as_on_disk=True)

    def idle_inputs(self, check: Check) -> list[str]:
        return [*Fingerprint(self._scanner, check, {}).idle_inputs]

    def run(self, check: Check) -> CheckResult:
        return self._run(self.commands.invocation(check), self._repo.root, self.env)

    def run_on_inputs_alone(self, check: Check) -> CheckResult:
        origin = self._repo.root
        self._repo.own_dir.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="inputs-", dir=self._repo.own_dir) as folder:
            bare = Path(folder)
            env = in_checkout(self.env, origin, bare) | {
                "GIT_CEILING_DIRECTORIES": str(bare.parent)
            }
            links = Links(origin, bare, self._stamps.ctimes, RequiredFiles(origin))
            with watcher.guarding(bare, lock_file(self._repo)), closing(links):
                for pattern in Fingerprint(self._scanner, check, {}).patterns:
                    for path, status in walk(origin, "", pattern):
                        _provide(links, origin, bare, path, status)
                self._stamps.ctimes.settle()
                return self._run(self.commands.invocation(check), bare, env)

    def _run(self, invocation: Invocation, root: Path, env: dict[str, str]) -> CheckResult:
        with closing(Scratch(self._repo)) as scratch:
            env = env | scratch.variables(invocation.check)
            return Child().run(invocation, root / invocation.check.root, env, Progress().output)


def _provide(links: Links, origin: Path, bare: Path, path: str, status: os.stat_result) -> None:
    source, target = origin / path, bare / path
    if os.path.lexists(target):
        return
    if stat.S_ISDIR(status.st_mode):
        target.mkdir()
    elif stat.S_ISLNK(status.st_mode):
        target.symlink_to(links.retarget(path, os.readlink(source)))
    elif status.st_size > MIB:
        links.link_tracked(path)
    else:
        shutil.copy(source, target)
