"""How long work reports back while it goes on."""

from phasegate_hooks.contract.reasons import Reason


class Progress:
    """Hears nothing. Calls may come from several threads."""

    def started(self, prefix: str, script: str) -> None: ...

    def output(self, stream: str, data: bytes) -> None: ...

    def finished(self, prefix: str) -> None: ...

    def note(self, reason: Reason) -> None: ...
