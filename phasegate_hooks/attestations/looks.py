"""How many different predictions this clone has scored on a test set. It is a lower bound.

They lie beside the store and not in it, so that every release counts the same looks.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from phasegate_hooks.contract.state import now
from phasegate_hooks.store import Store, digest


def note(store: Store, root: str, test_set: str, predictions: Iterable[str]) -> None:
    file = _file(store, root, test_set)
    new = {*predictions} - _first_seen(file).keys()
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as stream:
            stream.write("".join(f"{now()} {look}\n" for look in sorted(new)).encode())


def since(store: Store, root: str, test_set: str, at: str) -> int:
    return sum(first > at for first in _first_seen(_file(store, root, test_set)).values())


def _file(store: Store, root: str, test_set: str) -> Path:
    return store.folder / "looks" / digest(root, test_set)


def _first_seen(file: Path) -> dict[str, str]:
    """When each digest of predictions was first noted."""
    found: dict[str, str] = {}
    with suppress(OSError):
        for line in file.read_text("utf-8", errors="replace").splitlines():
            at, _, look = line.partition(" ")
            found.setdefault(look, at)
    return found
