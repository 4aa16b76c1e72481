"""A command, made fit to stay in git: without secrets, and without this machine's paths."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from phasegate_hooks.running.privacy.secrets import (
    HIDDEN,
    SECRET_NAME,
    secrets_in,
    without_credentials,
    without_named_secrets,
)

_ABSOLUTE_PATH = r"""(?:(?<=file://)|(?<=^-\w)|(?<=\s-\w)|(?<![\w.*/\\~)\]}-])(?!//))(?:/|[A-Za-z]:[\\/])[^\s'":,;]+"""


def masked(command: Sequence[str], folder: Path, top: Path) -> tuple[tuple[str, ...], bool]:
    """With whether it lost something that it needs to run again from `folder`."""
    portable = [_relative(word, folder, top) for word in command]
    if portable and os.path.isabs(portable[0]):
        portable[0] = os.path.basename(portable[0])  # To be found on PATH.
    words = tuple(map(_word, portable, ["", *portable]))
    return words, words != tuple(portable)


def without_private(text: str) -> str:
    for secret in secrets_in(os.environ):
        text = text.replace(secret, HIDDEN)
    return re.sub(_ABSOLUTE_PATH, _shortened, without_credentials(without_named_secrets(text)))


def _word(word: str, before: str) -> str:
    is_secret = re.fullmatch(rf"(?i)-{SECRET_NAME}", before) and not word.startswith("-")
    return HIDDEN if is_secret else without_private(word)


def _relative(word: str, folder: Path, top: Path) -> str:
    for place in (folder, top):
        way = os.path.relpath(place, folder)
        word = re.sub(
            rf"(?:(?<=^-\w)|(?<![\w./-])){re.escape(str(place))}(?![^/\\\s'\":,;])", way, word
        )
    return word


def _shortened(match: re.Match[str]) -> str:
    """Text such as sed's /x/d only looks like a path."""
    path = Path(match[0])
    top = path.parts[:2]
    if len(top) < 2 or top[1] == "dev" or not os.path.isdir(Path(*top)):
        return match[0]
    return "..." if path == Path(os.path.expanduser("~")) else f".../{path.name}"
