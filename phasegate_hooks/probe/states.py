"""A model's state: a digest that survives a copy or a pickle, and changes with its weights."""

from __future__ import annotations

import hashlib
import weakref
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

CONTENTS: list[Callable[[Any], Any]] = []
"""Each adapter adds a function that gives what one of its objects consists of, or else None."""
_PLAIN = (bool, int, float, str, bytes, type(None))
# Beyond this, a digest would take longer than a prediction for a few rows.
_LARGE_BYTES, _BYTES_PER_OBJECT = 50_000, 2000


class ByIdentity:
    """A `WeakKeyDictionary` would call the key's `__hash__`, which may be the user's."""

    def __init__(self) -> None:
        self._values: dict[int, tuple[Any, Any]] = {}

    def set(self, key: Any, value: Any) -> None:
        number = id(key)
        if hasattr(type(key), "__weakref__") or type(key).__weakrefoffset__:
            reference = weakref.ref(key, lambda _: self._values.pop(number, None))
            self._values[number] = reference, value

    def clear(self) -> None:
        self._values.clear()

    def get(self, key: Any) -> Any:
        reference, value = self._values.get(id(key), (None, None))
        return value if reference and reference() is key else None


class Same(NamedTuple):
    """As the contents of a wrapper that only hands calls on: its state is the inner model's."""

    inner: Any


class Digests:
    """Of a model and of the objects in it, each of which is read once."""

    def __init__(self) -> None:
        self.objects: dict[int, tuple[Any, str]] = {}
        self.size = 0

    def of(self, value: Any) -> str:
        kind = type(value)
        if kind in _PLAIN:
            return self._of_bytes(value) if kind is bytes else repr(value)
        if isinstance(value, (np.ndarray, np.generic)):
            return self._of_array(value)
        if isinstance(value, (list, tuple)):
            return f"[{','.join(map(self.of, value))}]"
        if isinstance(value, dict):
            pairs = (f"{self.of(key)}:{self.of(item)}" for key, item in value.items())
            return f"{{{','.join(sorted(pairs))}}}"
        if kind in (set, frozenset):
            return f"{{{','.join(sorted(map(self.of, value)))}}}"
        if id(value) not in self.objects:
            self.objects[id(value)] = value, ""  # An object may refer to itself.
            self.objects[id(value)] = value, self._of_object(value)
        return self.objects[id(value)][1]

    def _of_object(self, value: Any) -> str:
        self.size += _BYTES_PER_OBJECT
        found = (contents_of(value) for contents_of in CONTENTS)
        contents = next((contents for contents in found if contents is not None), None)
        if isinstance(contents, Same):
            return self.of(contents.inner)
        text = f"{type(value).__name__}({self.of(contents)})"
        self.size += len(text)
        return hashlib.sha1(text.encode(errors="replace")).hexdigest()[:20]

    def _of_array(self, values: Any) -> str:
        if values.dtype.names:
            # The padding between fields holds whatever was in memory.
            return self.of([values[name] for name in values.dtype.names])
        if values.dtype.kind == "O" or not values.shape:
            return self.of(values.tolist())
        return f"{values.shape}{self._of_bytes(values.tobytes())}"

    def _of_bytes(self, data: bytes) -> str:
        self.size += len(data)
        return f"{zlib.crc32(data)}.{zlib.adler32(data)}"


_large = ByIdentity()


def quick_state(model: Any, outline: Callable[[Any], Any]) -> str:
    """A large model is read again only if its `outline` has changed.

    That misses an edit deep inside it. Saving reads it anew, so such a model is refused.
    """
    known = _large.get(model)
    if known and known[0] == outline(model):
        return str(known[1])
    digests = Digests()
    state = digests.of(model)
    if digests.size > _LARGE_BYTES:
        _large.set(model, (outline(model), state))
    return state
