"""The one error boundary: whatever happens, the user gets words and an exit code."""

import _thread
import os
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial

from phasegate_hooks.contract.errors import Code, Exit, RefusalError, WayOn
from phasegate_hooks.views.terminal import Terminal


def show_refusal(error: RefusalError) -> None:
    from phasegate_hooks.views import refusals

    Terminal.stderr().print(refusals.refusal(error))


def as_refusal(error: OSError) -> RefusalError:
    """The system said no: a full disk, a missing right."""
    place = f"{error.filename}: " if error.filename else ""
    step = WayOn("Mend that and try again; to see where things stand", "git status")
    return RefusalError(Code.SYSTEM, f"{place}{error.strerror or error}", step)


def guarded(main: Callable[[], int], show: Callable[[RefusalError], None] = show_refusal) -> int:
    # These would end us without the clean-up that an interrupt gets.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    sys.unraisablehook = partial(_repeat_lost_interrupt, sys.unraisablehook)
    try:
        return main()
    except RefusalError as error:
        show(error)
    except BrokenPipeError:
        # The reader has gone, and Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        show(as_refusal(error))
    except KeyboardInterrupt:
        print("phasegate: interrupted", file=sys.stderr)
        return Exit.INTERRUPTED
    except Exception:
        _report_bug()
        return Exit.BUG
    return Exit.REFUSED


def _repeat_lost_interrupt(report: Callable[..., object], lost: "sys.UnraisableHookArgs") -> None:
    """Python drops whatever is raised inside a finalizer, and would do so inside this hook too."""
    if lost.exc_type is KeyboardInterrupt:
        # SIGTERM, because a shell has its background jobs ignore SIGINT.
        again = threading.Timer(0.05, _thread.interrupt_main, [signal.SIGTERM])
        again.daemon = True
        again.start()
    else:
        report(lost)


def _report_bug() -> None:
    import traceback

    cause = traceback.format_exc() if os.environ.get("PHASEGATE_DEBUG") else repr(sys.exception())
    advice = "please report it, with what PHASEGATE_DEBUG=1 prints"
    print(f"phasegate: this is a bug in phasegate; {advice}\n{cause}", file=sys.stderr)
