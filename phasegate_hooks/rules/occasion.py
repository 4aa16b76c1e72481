"""Who asks for evidence, about what change, and with which flags."""

from collections.abc import Callable
from enum import StrEnum, auto
from typing import NamedTuple

from phasegate_hooks.contract.checks import Check


class Occasion(StrEnum):
    """Who asks. `skipIn` names hooks by these values."""

    COMMIT = auto()
    PUSH = auto()
    STOP = auto()
    VALIDATE = auto()
    ADVANCE = auto()
    VERIFY = auto()
    LOOK = auto()
    """`status` and its kin, which go on past the declared phase."""
    ATTEST = auto()
    REVIEW = auto()
    """`approve` and `resolve`, which ask what holds for a commit, whatever is on this disk."""
    RUN = auto()
    PAST = auto()
    """A check on an old commit, which must not be taken for the present."""


class Change(NamedTuple):
    """What is being judged, against what it builds on."""

    affects_project: bool = True
    moves_forward: bool = False
    is_judged: bool = False
    """The evidence for exactly this commit has been seen already."""
    branch: str | None = None
    declaring: tuple[str, ...] = ()
    """The phases that `advance` is about to declare."""
    chosen: tuple[str, ...] = ()
    """The checks that were asked for by name, in place of the flow's."""
    through: str | None = None
    """The last phase to look at, in place of the declared one."""
    has_moved: bool = False
    """An earlier commit of the push moved forward, and work has gone on since."""
    base: str | None = None
    """The commit that a range starts from."""
    is_old: bool = False
    """It is a commit other than HEAD."""
    leaves_alone: Callable[[Check], bool] | None = None
    """Tells whether all that a check rests on is as it was before the commit or the push."""


class Options(NamedTuple):
    """`--no-cache`, `--jobs`, `--attested` and `--replace`."""

    use_cache: bool = True
    jobs: int | None = None
    attested: bool = False
    replace: bool = False
