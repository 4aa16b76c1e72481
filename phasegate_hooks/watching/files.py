"""The inputs and outputs of a run, from what the probe saw and what changed on disk."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from posixpath import dirname

from phasegate_hooks.contract.captures import CAPTURED_FOLDER
from phasegate_hooks.contract.layout import folders_above, is_within, join, normalised
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.inputs.files import is_tool_folder
from phasegate_hooks.inputs.programs import program_digest
from phasegate_hooks.watching import commands
from phasegate_hooks.watching.litter import (
    belongs_to_tracker,
    is_litter,
    looks_like_data,
    looks_like_outside_data,
)
from phasegate_hooks.watching.runs import Run, Stamp

MOST_NAMED = 20
"""More files than this from one folder are recorded as the folder."""
_SETTINGS = (".yml", ".yaml", ".toml", ".ini", ".cfg")
_SETTINGS_OF_TOOLS = r"(.*/)?\.(git|dvc|dsh-ml-phase|coverage|env)"


class RunFiles:
    """Every path here starts at the top of the repository."""

    def __init__(self, run: Run, disk: WorkingTree, root: str) -> None:
        self._run = run
        self._disk = disk
        self._root = root
        self._is_tools = cache(self._is_in_tool_folder)

    @property
    def saw_python(self) -> bool:
        return bool(self._run.notes["process"])

    @cached_property
    def written(self) -> set[str]:
        """A notebook that only got new outputs does not count."""
        run, captured = self._run, join(self._root, CAPTURED_FOLDER)
        changed = {it for it in run.written if not is_within(it, captured)}
        # An editor may have saved a module or a setting before the run came to read it.
        edited = run.paths("code") | {it for it in self.read if it.endswith(_SETTINGS)}
        changed -= edited - run.paths("wrote")
        return {it for it in changed - self.executed_notebooks if not self._is_tools(dirname(it))}

    @cached_property
    def executed_notebooks(self) -> set[str]:
        return {*filter(self._is_same_notebook, self._run.written)}

    @cached_property
    def read(self) -> dict[str, Stamp]:
        """Each with its stamp at the time of the first reading."""
        found: dict[str, Stamp] = {}
        for file, *stamp in self._run.notes["read"]:
            path = self._run.relative(file)
            is_earlier = path and (path not in found or stamp[2] < found[path][2])
            if path and is_earlier and not self._is_tools(dirname(path)):
                found[path] = stamp
        return found

    @cached_property
    def code(self) -> set[str]:
        return {
            it for it in self._run.paths("code") & self.read.keys() if self._counts(it)
        } - self.written

    def moved(self, expected: Iterable[str]) -> list[str]:
        """Those that changed after they were read, although it was not seen to write them."""
        run = self._run
        own = {*run.paths("wrote"), *run.paths("database"), *self.executed_notebooks, *expected}
        changed = (it for it in self.read.keys() & run.written.keys() if not is_litter(it))
        return sorted(
            path
            for path in changed
            if not {path, *folders_above(path)} & own and run.written[path] != self.read[path]
        )

    def changed_since(self) -> list[str]:
        run = self._run
        then = {
            path: stamp for path, stamp in self.read.items() if self._counts(path)
        } | run.written
        gone = then.keys() - run.written.keys()
        now = ((path, run.stamp(path)) for path in then)
        return sorted(p for p, stamp in now if stamp != then[p] and (stamp or p not in gone))

    def reused(self, earlier_outputs: set[str]) -> list[str]:
        """What it read of its own earlier outputs, as from a cache."""
        found = []
        for path, stamp in self.read.items():
            is_earlier = {path, *folders_above(path)} & earlier_outputs and stamp[
                2
            ] < self._run.began
            # A file that is read and then written anew is mostly a history of results.
            is_kept = self._run.stamp(path) == stamp or re.search("(?i)cache|checkpoint|ckpt", path)
            # Settings that a first run wrote are there to be edited.
            if (
                is_earlier
                and is_kept
                and not belongs_to_tracker(path)
                and not path.endswith(_SETTINGS)
            ):
                found.append(path)
        return sorted(found)

    def inputs(self, made_by_others: set[str], own: Sequence[str]) -> set[str]:
        """Files and folders. `own` are outputs that this run did not write again."""
        files = {it for it in (*self.read, *self._named()) if self._counts(it)} - self.written
        files -= {*own}
        # By name too, since that is how a record is known to come after another.
        made = (
            made_by_others and {it for f in files for it in (f, *folders_above(f))} & made_by_others
        )
        files = {it for it in files if not belongs_to_tracker(it)}
        folders = {*self._listed(files)}
        folders |= self._crowded(
            {it for it in files if not folders.intersection(folders_above(it))}
        )
        kept = (it for it in (*files, *folders) if not folders.intersection(folders_above(it)))
        found = {it for it in (*kept, *made) if os.path.exists(self._run.top / it)}
        return found | {*self._listed_among_code(found)}

    def unpinned(self, is_pinned: Callable[[str], bool]) -> list[str]:
        """Where it got data that no digest in the record covers."""
        run = self._run
        wrote, kinds = (
            {file for (file,) in run.notes["wrote"]},
            {kind for (kind,) in run.notes["outside"]},
        )
        read = (
            file
            for file, *_ in run.notes["read"]
            if file not in wrote and run.relative(file) is None
        )
        if any(looks_like_outside_data(file) and os.path.exists(file) for file in read):
            kinds.add("files outside the repository")
        older = (path for path, stamp in self.read.items() if stamp[2] < run.began)
        for path in (it for it in older if looks_like_data(it) and not belongs_to_tracker(it)):
            is_hidden = not self._counts(path) and not re.match(_SETTINGS_OF_TOOLS, path)
            if (is_hidden or path in self.written) and not is_pinned(path):
                kinds.add("hidden files" if is_hidden else "files that it also writes")
        return sorted(kinds)

    def unseen(self) -> list[str]:
        """The programs that may have read files which the probe did not see."""
        programs = {it for _, words in self._commands() for it in commands.unwatched(words)}
        # A command such as `inspect` or `torchrun` is a Python script, and the probe ran in it.
        scripts = {os.path.basename(it) for note in self._run.notes["process"] for it in note}
        return sorted(programs - scripts)

    def _commands(self) -> Iterator[tuple[str, list[str]]]:
        """Each with its working directory."""
        run = self._run
        yield normalised(self._root, run.start), run.command
        for folder, words in run.notes["started"]:
            if words and (path := run.relative(folder)) is not None:
                yield path, words if words[1:] else ["sh", "-c", *words]

    def _listed_among_code(self, read: set[str]) -> Iterator[str]:
        """Globs for data that lies among code, so that a new file of that kind counts."""
        listed = self._run.paths("listed")
        for path in read:
            folder, is_data = dirname(path), looks_like_data(path) and not is_litter(path)
            if (
                is_data
                and folder in listed
                and (folder in self._above_code or folder == self._root)
            ):
                yield join(folder, f"*.{path.rpartition('.')[2]}")

    def _named(self) -> Iterator[str]:
        for folder, words in self._commands():
            for word in commands.file_names(words):
                path = normalised(folder, word.replace(os.sep, "/"))
                is_inside = not os.path.isabs(word) and not is_within(path, "..")
                if (
                    is_inside
                    and os.path.isfile(self._run.top / path)
                    and not self._is_tools(dirname(path))
                ):
                    yield path

    def _listed(self, read: set[str]) -> Iterator[str]:
        listed = self._run.paths("listed")
        with_read, with_written = (
            {it for p in paths for it in folders_above(p)} for paths in (read, self.written)
        )
        walks_everything = any(is_within(self._root, folder) for folder in listed)
        for folder in filter(self.may_be_data, listed):
            is_unused = (
                folder in with_written or walks_everything or not _has_files(self._run.top / folder)
            )
            if folder in with_read or not is_unused:
                yield folder

    def _crowded(self, files: set[str]) -> set[str]:
        """Ignored folders from which it read several things, and any from which it read many."""
        found: set[str] = set()
        while counts := Counter(it for it in map(dirname, files) if self.may_be_data(it)):
            several = [folder for folder, count in counts.items() if count > 1]
            # A rule such as `data/*` ignores all that is in a folder, but not the folder.
            ignored = self._disk.repo.ignored_among([f"{folder}/x" for folder in several])
            files = {it for it in several if f"{it}/x" in ignored or counts[it] > MOST_NAMED}
            found |= files
        return found

    def may_be_data(self, folder: str) -> bool:
        is_above_code = folder in self._above_code or is_within(self._root, folder)
        return not (
            is_above_code
            or is_litter(folder)
            or belongs_to_tracker(folder)
            or self._is_tools(folder)
        )

    @cached_property
    def _above_code(self) -> set[str]:
        return {folder for path in self.code for folder in folders_above(path)}

    def _counts(self, path: str) -> bool:
        """Of hidden files, only those that git has: the others hold secrets and tools' state."""
        if not is_litter(path):
            return True
        is_hidden = "/." in f"/{path}" and not re.match(_SETTINGS_OF_TOOLS, path)
        return is_hidden and self._disk.base.exists(path)

    def _is_same_notebook(self, path: str) -> bool:
        before = self._run.notebooks.get(path)
        return bool(before) and before == program_digest(path, (self._run.top / path).read_bytes())

    def _is_in_tool_folder(self, folder: str) -> bool:
        is_tool = bool(folder) and is_tool_folder(f"{self._run.top}/{folder}")
        return is_tool or (bool(folder) and self._is_tools(dirname(folder)))


def _has_files(folder: os.PathLike[str]) -> bool:
    return any(not name.startswith(".") for _, _, names in os.walk(folder) for name in names)
