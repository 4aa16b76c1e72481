"""Signatures, made and checked by `ssh-keygen -Y` with the key that git signs with."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from phasegate_hooks.contract.attestation import Person, canonical
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import MIB, SIGNERS_FILE, join
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.state import parse_time
from phasegate_hooks.evidence.environment import which
from phasegate_hooks.evidence.store import Store
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Subject

NAMESPACE = "phasegate"
_SIGNER = r"(\"[^\"]*\"|\S+)\s+(\S.*\s)?(ssh|ecdsa|sk)-\S+\s+AAAA[\w+/]{40,}=*(\s.*)?"


class Signers:
    """The people who may attest and review, in OpenSSH's allowed-signers format."""

    def __init__(self, text: str | None) -> None:
        self.text = text
        """None where there is no list."""
        self._principals: dict[bytes, list[str]] = {}

    @classmethod
    def of(cls, subject: Subject, root: str) -> "Signers":
        path = join(root, SIGNERS_FILE)
        if not subject.exists(path):
            return cls(None)
        # A link or a folder in its place must not be taken for an empty list.
        data = subject.read(path, MIB) if subject.link_target(path) is None else None
        text = "(not a file)" if data is None else data.decode("utf-8-sig", "replace")
        return cls(text.replace("\r\n", "\n"))

    @property
    def are_required(self) -> bool:
        return any(self._lines())

    def admits(self, public_key: str) -> bool:
        """As far as the list alone shows: an authority may have certified any key."""
        lines = [line for _, line in self._lines()]
        return not lines or any(public_key in it.split() or "cert-authority" in it for it in lines)

    def malformed_lines(self) -> list[int]:
        return [number for number, line in self._lines() if not re.fullmatch(_SIGNER, line)]

    def person(self, data: bytes, signature: bytes | None, by: str, at: str) -> Person | None:
        """Who vouches for the data. `by` is taken on trust where no signature is required."""
        if not self.are_required:
            address = re.search(r"<(.+)>", by)
            return Person(by, frozenset({(address[1] if address else by).strip().casefold()}))
        if not signature or not self.text:
            return None
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "signers").write_bytes(self.text.encode())
            Path(folder, "signature").write_bytes(signature.replace(b"\r\n", b"\n"))
            options = ["-f", f"{folder}/signers", "-s", f"{folder}/signature", *_as_of(at)]
            # A signature starts with its public key, so most need only one call.
            guess = self._verified(self._principals.get(signature[:110], []), options, data)
            if guess:
                return guess
            listed = _keygen("find-principals", *options).stdout.decode(errors="replace")
            self._principals[signature[:110]] = listed.splitlines()
            return self._verified(listed.splitlines(), options, data)

    def person_for(
        self, value: object, signature: bytes | None, by: str, at: str, store: Store
    ) -> Person | None:
        """`person` for a JSON document. A good signature is remembered."""
        if not self.are_required:
            return self.person(b"", None, by, at)
        key = "signer", self.text, value, signature, _as_of(at), self._program
        if known := store.get(*key):
            return Person(known[0], frozenset(known[1]), True)
        if person := self.person(canonical(value), signature, by, at):
            store.put(*key, value=[person.name, [*person.aliases]])
        return person

    @cached_property
    def _program(self) -> str | None:
        return which("ssh-keygen", os.environ)

    def _verified(self, principals: list[str], options: list[str], data: bytes) -> Person | None:
        for principal in principals:
            done = _keygen("verify", "-n", NAMESPACE, "-I", principal, *options, stdin=data)
            if done.returncode == 0:
                key = done.stdout.decode(errors="replace").split()[-1]
                names = next((it for it in self._names() if principal in it), [principal])
                return Person(principal, frozenset({key, *map(str.casefold, names)}), True)
        return None

    def _names(self) -> Iterator[list[str]]:
        matches = (re.fullmatch(_SIGNER, line) for _, line in self._lines())
        return (match[1].strip('"').split(",") for match in matches if match)

    def _lines(self) -> Iterator[tuple[int, str]]:
        numbered = enumerate(map(str.strip, (self.text or "").split("\n")), start=1)
        return ((number, line) for number, line in numbered if line and line[0] != "#")


def has_program() -> bool:
    return shutil.which("ssh-keygen") is not None


def signing_key(repo: Repository) -> Path | str | None:
    """The SSH key that git signs with: a file, or a public key whose other half an agent has."""
    format, key = (repo.config.get(name, [""])[-1] for name in ("gpg.format", "user.signingkey"))
    if format != "ssh" or not key:
        return None
    is_literal = key.startswith(("key::", "ssh-"))
    return key.removeprefix("key::") if is_literal else repo.root / os.path.expanduser(key)


def public_half(key: Path | str) -> str | None:
    """In Base64. None where only the private half is at hand, which is not read."""
    if isinstance(key, Path):
        file = key if key.suffix == ".pub" else Path(f"{key}.pub")
        key = file.read_text("utf-8", "replace") if file.is_file() else ""
    return next((word for word in key.split() if word.startswith("AAAA")), None)


def sign(repo: Repository, messages: Sequence[bytes]) -> list[bytes | None]:
    """None for each where git has no SSH key. One call signs all, so a passphrase is asked once."""
    if not (key := signing_key(repo)) or not messages:
        return [None] * len(messages)
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(len(messages))]
        for file, message in zip(files, messages, strict=True):
            file.write_bytes(message)
        if isinstance(key, str):
            (public := Path(folder, "key")).write_text(key, "utf-8")
            options = ["-f", str(public), "-U"]
        else:
            options = ["-f", str(key)]
        done = _keygen("sign", "-q", "-n", NAMESPACE, *options, *map(str, files), stdin=None)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise RefusalError(Code.SIGNATURE, Why.CANNOT_SIGN(said=said))
        return [file.with_suffix(".sig").read_bytes() for file in files]


def _as_of(at: str) -> list[str]:
    """As git does, so that `valid-before` spares what a key signed in its time."""
    try:
        return [f"-Overify-time={(parse_time(at) or datetime.now(UTC)).astimezone():%Y%m%d%H%M%S}"]
    except (OverflowError, ValueError):
        return []


def _keygen(*arguments: str, stdin: bytes | None = b"") -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run(["ssh-keygen", "-Y", *arguments], input=stdin, capture_output=True)
    except FileNotFoundError:
        raise RefusalError(Code.SIGNATURE, Why.NO_SSH_KEYGEN()) from None
