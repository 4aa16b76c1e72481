"""Starting git without `subprocess`, whose import takes longer than most answers. POSIX only."""

import os
import sys


class Spawned:
    """A command that changes nothing. git works on it while we do something else."""

    def __init__(self, args: list[str], env: dict[str, str], stdin: bytes = b"") -> None:
        """`stdin` must fit into a pipe."""
        self._pid: int
        self._output: int
        if sys.platform == "win32":
            raise NotImplementedError
        source, feed = os.pipe()
        os.write(feed, stdin)
        os.close(feed)
        self._output, sink = os.pipe()
        streams = (
            (os.POSIX_SPAWN_DUP2, source, 0),
            (os.POSIX_SPAWN_DUP2, sink, 1),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        )
        try:
            self._pid = os.posix_spawnp("git", ["git", *args], env, file_actions=streams)
        finally:
            os.close(source)
            os.close(sink)

    def finish(self) -> tuple[int, bytes]:
        """The exit code and the output."""
        with open(self._output, "rb") as stream:
            output = stream.read()
        return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1]), output
