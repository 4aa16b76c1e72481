"""The entry point of the hooks. Until the memo has been asked, it imports next to nothing."""

import os
import sys

from phasegate_hooks.hooks.memo import recall


def main() -> None:
    if sys.argv[1:2] == ["commit"] and os.name == "posix" and (memo := recall()):
        if memo.lines:
            from phasegate_hooks.views.terminal import Line, Span, Terminal

            said = (Line((*map(Span._make, spans),), *layout) for spans, layout in memo.lines)
            Terminal.stderr().print(said)
        sys.exit(0)
    from phasegate_hooks.hooks.dispatch import dispatch

    sys.exit(dispatch(sys.argv[1:]))
