"""The user's ignored files for a look at the past, where old code must not reach them.

Permissions would not stop root, and a hard link shares them. So nothing here is shared: files are
copied, and so is whatever a link leads to outside the repository.
"""

import os
import shlex
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from phasegate_hooks.basics.patterns import NEVER_AN_INPUT
from phasegate_hooks.checkout import budgets
from phasegate_hooks.checkout.budgets import TooLargeError, UndeclaredBudget
from phasegate_hooks.checkout.links import Links, versions
from phasegate_hooks.checkout.required import RequiredFiles
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.inputs.ctimes import Ctimes
from phasegate_hooks.inputs.filesystem import entries, is_environment, is_tool_folder, make_folder


class Copies(Links):
    """Files are counted first and copied last, so that too much is refused at once."""

    def __init__(self, source: Path, target: Path, ctimes: Ctimes, required: RequiredFiles) -> None:
        super().__init__(source, target, ctimes, required)
        self._undeclared = UndeclaredBudget(counts_bytes=True)
        self._due: list[tuple[int, Path, Path]] = []
        self._seen: set[Path] = set()
        self._laid: dict[Path, object] = {}

    def update(self, ignored: Iterable[str]) -> None:
        for path in ignored:
            target = self._target / path
            if target.name != NEVER_AN_INPUT and make_folder(target.parent):
                self._lay(self._source / path, target)
        self._due.sort()
        to_come = sum(size for size, _, _ in self._due)
        while self._due:
            size, source, target = self._due.pop()
            to_come -= size
            with suppress(FileExistsError, FileNotFoundError, PermissionError):
                if not self._copier.copy(str(source), str(target), along_with=to_come):
                    raise TooLargeError(Why.PAST_TOO_LARGE, self._required.shown(str(source)))
                self._laid[target] = versions(source, target)

    def stands_for(self, path: str) -> bool:
        """What was left out stands for the user's file too, until a check makes one there."""
        if (target := self._target / path) in self._laid:
            return self._laid[target] == versions(self._source / path, target)
        return not os.path.lexists(target)

    def link_tracked(self, path: str) -> None:
        source = self._source / path
        self._lay(source, self._target / path, is_wanted=self._required.tracked(str(source)))

    def retarget(self, path: str, link: str) -> str:
        destination = self._source / path
        is_inside = Path(os.path.normpath(destination.parent / link)).is_relative_to(self._source)
        return super().retarget(path, link) if is_inside else self._mirror(destination, link)

    def _mirror(self, source: Path, link: str) -> str:
        real = Path(os.path.realpath(source.parent / link))
        if real.is_relative_to(self._source):
            return str(self._target / real.relative_to(self._source))
        if real.is_char_device():
            return str(real)
        target = self._target.joinpath(".git", "outside", real.drive.strip(":"), *real.parts[1:])
        target.parent.mkdir(parents=True, exist_ok=True)
        self._lay(real, target)
        return str(target)

    def _lay(self, source: Path, target: Path, *, is_wanted: bool = False) -> None:
        if source in self._seen or not os.path.lexists(source):
            return
        self._seen.add(source)
        if len(self._seen) > budgets.MOST_COPIED_FILES:
            raise TooLargeError(Why.PAST_TOO_LARGE, self._required.shown(str(source.parent)))
        status = source.lstat()
        if stat.S_ISLNK(status.st_mode) or source == self._source:
            with suppress(FileExistsError):
                target.symlink_to(self._link_for(source), source.is_dir())
        elif is_environment(source):
            _forward(source, target)
        elif (
            is_wanted or self._is_data(source) or (is_wanted := self._undeclared.takes(str(source)))
        ):
            if stat.S_ISREG(status.st_mode):
                self._due.append((status.st_size, source, target))
            elif stat.S_ISDIR(status.st_mode) and make_folder(target):
                for name in sorted({e.name for e in entries(str(source))} - {NEVER_AN_INPUT}):
                    self._lay(source / name, target / name, is_wanted=is_wanted)

    def _link_for(self, source: Path) -> str:
        if source == self._source:
            return str(self._target)
        if source.is_relative_to(self._source):
            return self.retarget(source.relative_to(self._source).as_posix(), os.readlink(source))
        return self._mirror(source, os.readlink(source))

    def _is_data(self, source: Path) -> bool:
        # DVC can keep the data in its cache, with only links to it outside.
        is_tool = is_tool_folder(str(source)) and not source.match(".dvc/cache")
        return self._required.holds_input(str(source)) or (
            self._required.everything and not is_tool
        )


def _forward(environment: Path, target: Path) -> None:
    """An environment is too large to copy. Its programs start the real ones, as PATH does."""
    if not make_folder(target / "bin"):
        return
    for source in [*environment.glob("bin/*"), *environment.glob("pyvenv.cfg")]:
        file = target / source.relative_to(environment)
        with suppress(OSError), open(file, "xb", opener=_as_program) as stream:
            forwarding = os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(source))} "$@"\n')
            is_read = source.name == "pyvenv.cfg" or source.name.startswith("activate")
            stream.write(source.read_bytes() if is_read else forwarding)


def _as_program(path: str, flags: int) -> int:
    return os.open(path, flags, 0o777)
