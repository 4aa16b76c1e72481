"""The inputs and outputs of a run, from what the probe saw and what changed on disk."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from posixpath import dirname

from phasegate_hooks.basics.paths import folders_above, is_within, join, normalised
from phasegate_hooks.contract.captures import CAPTURED_FOLDER
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.inputs.filesystem import is_tool_folder
from phasegate_hooks.inputs.programs import is_program, program_digest
from phasegate_hooks.watching import commands
from phasegate_hooks.watching.litter import (
    belongs_to_system,
    belongs_to_tracker,
    follows_its_source,
    is_hidden,
    is_litter,
    is_result_of_map,
    looks_like_data,
    looks_like_outside_data,
)
from phasegate_hooks.watching.mentions import Mentions
from phasegate_hooks.watching.runs import Run, Stamp, stamp_of

MOST_NAMED = 20
"""More files than this from one folder are recorded as the folder."""
OUTSIDE_FILES = "files outside the repository"
ALSO_WRITTEN = "files that it also writes"
_SETTINGS = (".yml", ".yaml", ".toml", ".ini", ".cfg")
_SETTINGS_OF_TOOLS = r"(.*/)?\.(git|dvc|dsh-ml-phase|coverage|env)"
_SECRETS = r"(?i)secret|credential|token|key|netrc"
_DATABASES = (".db", ".duckdb", ".ddb")
_TEXTS = (*_SETTINGS, ".json", ".sql")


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
        # An editor or a backup may open any file, so the run must also speak of it.
        others = self._run.opened.keys() - self._noted.keys()
        likely = (path for path in others if not is_program(path) and not is_litter(path))
        unnoted = (path for path in likely if str(self._run.top / path) not in self._first_reads)
        data = (path for path in unnoted if not belongs_to_tracker(dirname(path)))
        meant = (path for path in data if self._mentions.may_mean(path))
        return {path: self._run.opened[path] for path in meant} | self._noted

    @cached_property
    def _noted(self) -> dict[str, Stamp]:
        """What the probe saw being read in the repository, apart from libraries' caches."""
        found: dict[str, Stamp] = {}
        for file, stamp in self._first_reads.items():
            path = self._run.relative(file)
            is_cache = self._readers.get(file) == "joblib" or follows_its_source(file)
            if path and not is_cache and not self._is_tools(dirname(path)):
                found.setdefault(path, stamp)
        return found

    @cached_property
    def _first_reads(self) -> dict[str, Stamp]:
        """By absolute path, also outside the repository."""
        found: dict[str, Stamp] = {}
        for file, *stamp in self._run.notes["read"]:
            if file not in found or _mtime(stamp) < _mtime(found[file]):
                found[file] = stamp
        return found

    @cached_property
    def _readers(self) -> dict[str, str]:
        """For whom each file was read. The user's code comes before any other."""
        found: dict[str, str] = {}
        for file, reader in self._run.notes["reader"]:
            if found.get(file) != "user":
                found[file] = reader
        return found

    @cached_property
    def _mentions(self) -> Mentions:
        texts = (path for path in self._noted if path.endswith(_TEXTS) or is_program(path))
        files = {*filter(self._counts, texts), *self._named()}
        words = (word for _, words in self._commands() for word in words)
        return Mentions((self._run.top / path for path in files), words)

    def maybe_read(self) -> list[str]:
        """Data that it names and was not seen to read, where the system cannot tell."""
        if self._run.saw_all_opened:
            return []
        start = normalised(self._root, self._run.start)
        named = (normalised(start, path) for path in self._mentions.quoted_paths())
        data = (path for path in named if looks_like_data(path) and not is_within(path, ".."))
        unread = {*data} - self.read.keys() - self.written
        return sorted(path for path in unread if os.path.isfile(self._run.top / path))

    def older(self, stored: set[str]) -> dict[str, Stamp]:
        """By absolute path, the caches that it read: joblib's, and those that runs `stored`."""
        found = {}
        for file in self._first_reads.keys() & stored.union(
            filter(self.is_memoized, self._readers)
        ):
            path, reader = self._run.relative(file), self._readers.get(file)
            stamp = self._first_reads[file]
            if reader == "joblib":
                may_be_cache = os.path.basename(file) == "output.pkl"
            elif path is None or not self._counts(path):
                may_be_cache = reader == "user" and not follows_its_source(file)
            else:
                may_be_cache = path in self._noted and not self._is_trackers(path)
            if may_be_cache and self._was_kept(file, stamp):
                found[file] = stamp
        return found

    def mapped(self) -> dict[str, Stamp]:
        """By absolute path, the results of `Dataset.map` that it took from an earlier run."""
        reads = self._first_reads.items() if self._run.notes["mapped"] else ()
        results = ((file, stamp) for file, stamp in reads if is_result_of_map(file))
        return {file: stamp for file, stamp in results if _mtime(stamp) < self._run.began}

    def is_memoized(self, file: str) -> bool:
        """Is it known to be a cache, since `joblib.Memory` read it?"""
        return self._readers.get(file) == "joblib"

    def stored(self) -> set[str]:
        """By absolute path, all that it wrote which a later run might take for a cache."""
        run = self._run
        wrote = {file for (file,) in run.notes["wrote"]} - {f for (f,) in run.notes["downloaded"]}
        changed = (f for f in wrote if (stamp := stamp_of(f)) and _mtime(stamp) >= run.began)
        return {*filter(os.path.isfile, changed), *(str(run.top / path) for path in self.written)}

    def _was_kept(self, file: str, stamp: Stamp) -> bool:
        """Is it from before the run, and neither settings nor a history of results?

        Settings that a first run wrote are there to be edited. A history is read and written anew.
        """
        name = self._run.relative(file) or os.path.basename(file)
        is_kept = stamp_of(file) == stamp or bool(re.search("(?i)cache|checkpoint|ckpt", name))
        return _mtime(stamp) < self._run.began and is_kept and not file.endswith(_SETTINGS)

    def _is_trackers(self, path: str) -> bool:
        """Its name is not enough: the user's code may read `optuna_best_params.json`."""
        if not belongs_to_tracker(path):
            return False
        file = str(self._run.top / path)
        if file in self._readers:
            return self._readers[file] == "tracker"
        return os.path.dirname(file) in self._folders_of_trackers

    @cached_property
    def _folders_of_trackers(self) -> set[str]:
        readers = self._readers.items()
        return {os.path.dirname(file) for file, reader in readers if reader == "tracker"}

    @cached_property
    def code(self) -> set[str]:
        return {
            it for it in self._run.paths("code") & self._noted.keys() if self._counts(it)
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
        others = _outside(earlier_outputs, self.read.keys() - earlier_outputs)
        return sorted(
            path
            for path in self.read.keys() - others
            if self._was_kept(str(self._run.top / path), self.read[path])
            and not self._is_trackers(path)
        )

    def inputs(self, made_by_others: set[str], own: set[str]) -> set[str]:
        """Files and folders. `own` are outputs that this run did not write again."""
        files = {it for it in (*self.read, *self._named()) if self._counts(it)} - self.written
        files -= own
        # By name too, since that is how a record is known to come after another.
        made = made_by_others & (files | _folders_with(files))
        files = {path for path in files if not self._is_trackers(path)}
        folders = {*self._listed(files)}
        files = _outside(folders, files)
        folders |= self._crowded(files)
        kept = _outside(folders, files | folders)
        found = {path for path in kept | made if os.path.exists(self._run.top / path)}
        return found | {*self._listed_among_code(found)}

    def unpinned(self, is_pinned: Callable[[str], bool], caches: set[str]) -> list[str]:
        """Where it got data that no digest in the record covers. `caches` are accounted for."""
        run = self._run
        kinds = {kind for (kind,) in run.notes["outside"]}
        if any(map(os.path.exists, self.outside_data(caches))):
            kinds.add(OUTSIDE_FILES)
        older = (path for path, stamp in self.read.items() if stamp[2] < run.began)
        for path in older:
            is_hidden_data = self._is_hidden_data(path)
            if not is_hidden_data and not (path in self.written and looks_like_data(path)):
                continue
            if not (self._is_trackers(path) or str(run.top / path) in caches or is_pinned(path)):
                kinds.add("hidden files" if is_hidden_data else ALSO_WRITTEN)
        return sorted(kinds)

    def outside_data(self, caches: set[str]) -> dict[str, Stamp]:
        """By absolute path, what it read outside the repository and did not make itself."""
        others = caches | {file for (file,) in self._run.notes["wrote"]}
        return {
            file: stamp
            for file, stamp in self._first_reads.items()
            if file not in others and _mtime(stamp) < self._run.began
            if self._run.relative(file) is None and self._is_outside_data(file)
        }

    @cached_property
    def databases(self) -> dict[str, Stamp]:
        """Those that were there before, and that it opened and changed, with their stamps then.

        The path of one outside the repository is absolute.
        """
        run, found = self._run, {}
        for file, stamp in self._first_reads.items():
            if not self._is_database(file) or _mtime(stamp) >= run.began:
                continue
            if (path := run.relative(file)) is None:
                is_changed = (now := stamp_of(file)) and run.began <= _mtime(now) <= run.ended
                if is_changed and self._is_outside_data(file):
                    found[file] = stamp
            elif path in self.written and not self._is_trackers(path):
                found[path] = stamp
        return found

    def _is_database(self, file: str) -> bool:
        return file in self._opened_by_sqlite or file.endswith(_DATABASES)

    @cached_property
    def _opened_by_sqlite(self) -> set[str]:
        return {file for (file,) in self._run.notes["database"]}

    def _is_outside_data(self, file: str) -> bool:
        reader, path = self._readers.get(file), file.replace(os.sep, "/")
        if reader in ("tracker", "joblib") or follows_its_source(file):
            return False
        if reader == "user":
            is_private = is_hidden(path) or re.search(_SECRETS, os.path.basename(file))
            return looks_like_data(file) or not (is_private or belongs_to_system(file))
        # A library keeps its state in a hidden folder, as IPython does its history.
        is_state = belongs_to_tracker(path) or (is_hidden(path) and self._is_database(file))
        return not is_state and (looks_like_outside_data(file) or self._is_database(file))

    def unseen(self) -> list[str]:
        """The programs that may have read files which the probe did not see."""
        programs = {it for _, words in self._commands() for it in commands.unwatched(words)}
        # A command such as `inspect` or `torchrun` is a Python script, and the probe ran in it.
        scripts = {os.path.basename(it) for note in self._run.notes["process"] for it in note}
        return sorted((programs - scripts).union(self._run.unwatched))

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
        with_read, with_written = _folders_with(read), _folders_with(self.written)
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
        return _folders_with(self.code)

    def _counts(self, path: str) -> bool:
        """Of hidden files, only data and what git has: the others hold secrets and tools' state."""
        if not is_litter(path):
            return True
        if is_hidden(path):
            if re.match(_SETTINGS_OF_TOOLS, path):
                return False
            is_data = looks_like_data(path) and not re.search(f"{_SECRETS}|cache", path)
            return self._disk.base.exists(path) or (is_data and self._is_read_by_user(path))
        return self._is_read_by_user(path)

    def _is_hidden_data(self, path: str) -> bool:
        if self._counts(path) or re.match(_SETTINGS_OF_TOOLS, path):
            return False
        is_secret = re.search(_SECRETS, path)
        return looks_like_data(path) or (self._is_read_by_user(path) and not is_secret)

    def _is_read_by_user(self, path: str) -> bool:
        return self._readers.get(str(self._run.top / path)) == "user"

    def _is_same_notebook(self, path: str) -> bool:
        before = self._run.notebooks.get(path)
        return bool(before) and before == program_digest(path, (self._run.top / path).read_bytes())

    def _is_in_tool_folder(self, folder: str) -> bool:
        is_tool = bool(folder) and is_tool_folder(f"{self._run.top}/{folder}")
        return is_tool or (bool(folder) and self._is_tools(dirname(folder)))


def _folders_with(paths: Iterable[str]) -> set[str]:
    """At any depth. A data set has many files, but few folders."""
    nearest = {path.rpartition("/")[0] for path in paths}
    return nearest.union(*map(folders_above, nearest))


def _outside(folders: set[str], paths: set[str]) -> set[str]:
    """The paths that lie in none of the folders."""
    inside = {own for own in _folders_with(paths) if folders & {own, *folders_above(own)}}
    return {path for path in paths if path.rpartition("/")[0] not in inside}


def _mtime(stamp: Stamp) -> int:
    return stamp[2]


def _has_files(folder: os.PathLike[str]) -> bool:
    return any(not name.startswith(".") for _, _, names in os.walk(folder) for name in names)
