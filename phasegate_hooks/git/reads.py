"""Who hears what a run reads through git. Only the commit hook listens, to write its memo."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext


class Reads:
    """Hears nothing."""

    def tracked(self, path: str) -> None:
        """The result depends on what a tree has at this path, and below it."""

    def only(self, *places: tuple[str, ...]) -> AbstractContextManager[None]:
        """Of all that trees give in this block, only these places matter.

        Each is a folder, then any texts that a regular file below it must have in its path.
        """
        return nullcontext()

    def answered(self, args: Sequence[str], stdin: bytes, code: int, output: bytes) -> None:
        """git has given this answer."""

    def unrepeatable(self) -> None:
        """The result depends on something else, such as the time."""
