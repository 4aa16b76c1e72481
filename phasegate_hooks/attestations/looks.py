"""How many different predictions this clone has scored on a test set. It is a lower bound."""

from collections.abc import Iterable

from phasegate_hooks.contract.state import now
from phasegate_hooks.store import Store


def note(store: Store, root: str, test_set: str, predictions: Iterable[str]) -> None:
    known = store.get("looks", root, test_set) or {}
    store.put("looks", root, test_set, value=dict.fromkeys(predictions, now()) | known)


def since(store: Store, root: str, test_set: str, at: str) -> int:
    return sum(first > at for first in (store.get("looks", root, test_set) or {}).values())
