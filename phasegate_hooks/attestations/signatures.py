"""Signatures, made and checked by `ssh-keygen -Y` with the key that git signs with."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from phasegate_hooks.basics.paths import join
from phasegate_hooks.contract.attestation import Person, canonical
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import MIB, SIGNERS_FILE
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.state import parse_time
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Subject
from phasegate_hooks.running.environment import which
from phasegate_hooks.store import Store

NAMESPACE = "phasegate"
_SIGNER = r"(\"[^\"]*\"|\S+)\s+(\S.*\s)?(ssh|ecdsa|sk)-\S+\s+AAAA[\w+/]{40,}=*(\s.*)?"


class Signers:
    """The people who may attest and review, in OpenSSH's allowed-signers format."""

    def __init__(self, text: str | None) -> None:
        self.text = text
        """None where there is no list."""

    @classmethod
    def of(cls, subject: Subject, root: str) -> "Signers":
        path = join(root, SIGNERS_FILE)
        if not subject.exists(path):
            return cls(None)
        # A link or a folder in its place must not be taken for an empty list.
        data = subject.read(path, MIB) if subject.link_target(path) is None else None
        return cls("(not a file)") if data is None else cls.parse(data)

    @classmethod
    def parse(cls, data: bytes) -> "Signers":
        return cls(data.decode("utf-8-sig", "replace").replace("\r\n", "\n"))

    @property
    def are_required(self) -> bool:
        return any(self._lines())

    def admits(self, public_key: str) -> bool:
        """As far as the list alone shows: an authority may have certified any key."""
        lines = [line for _, line in self._lines()]
        return not lines or any(public_key in it.split() or "cert-authority" in it for it in lines)

    def in_any_namespace(self) -> "Signers":
        """A list that was copied from git's allows its keys only the namespace `git`."""
        return Signers(self.text and re.sub(r'namespaces="[^"]*"', 'namespaces="*"', self.text))

    def bars_namespace(self, public_key: str) -> bool:
        lines = [line for _, line in self._lines() if public_key in line.split()]
        allowed = [re.search(r'namespaces="([^"]*)"|$', line) for line in lines]
        patterns = (it for found in allowed if found for it in (found[1] or "*").split(","))
        return bool(lines) and not any(fnmatchcase(NAMESPACE, pattern) for pattern in patterns)

    def malformed_lines(self) -> list[int]:
        return [number for number, line in self._lines() if not re.fullmatch(_SIGNER, line)]

    def person(self, data: bytes, signature: bytes | None, by: str, at: str) -> Person | None:
        """Who vouches for the data. `by` is taken on trust where no signature is required."""
        if not self.are_required:
            return Person(by, frozenset({_address(by).casefold()}))
        if not signature or not self.text:
            return None
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "signers").write_bytes(self.text.encode())
            Path(folder, "signature").write_bytes(signature.replace(b"\r\n", b"\n"))
            options = ["-f", f"{folder}/signers", "-s", f"{folder}/signature", *_as_of(at)]
            listed = _keygen("find-principals", *options).stdout.decode(errors="replace")
            return self._verified(listed.splitlines(), by, options, data)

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

    def _verified(
        self, principals: list[str], by: str, options: list[str], data: bytes
    ) -> Person | None:
        for principal in principals:
            done = _keygen("verify", "-n", NAMESPACE, "-I", principal, *options, stdin=data)
            if done.returncode:
                continue
            key = done.stdout.decode(errors="replace").split()[-1]
            # A pattern or an authority stands for many people, and a plain line for one.
            names = next((it for it in self._names() if principal in it), principals)
            names = [_address(by) if re.search(r"[*?]", name) else name for name in names]
            name = principal if principal in names else _address(by)
            return Person(name, frozenset({key, *map(str.casefold, filter(None, names))}), True)
        return None

    def _names(self) -> Iterator[list[str]]:
        matches = (re.fullmatch(_SIGNER, line) for _, line in self._lines())
        return (
            match[1].strip('"').split(",")
            for match in matches
            if match and "cert-authority" not in match[0]
        )

    def _lines(self) -> Iterator[tuple[int, str]]:
        numbered = enumerate(map(str.strip, (self.text or "").split("\n")), start=1)
        return ((number, line) for number, line in numbered if line and line[0] != "#")


def has_program() -> bool:
    import shutil

    return shutil.which("ssh-keygen") is not None


def signing_key(repo: Repository) -> Path | str | None:
    """A file, or a public key whose other half an agent has. By default, git's own SSH key."""
    key = _setting(repo, "phasegate.signingkey")
    if not key and _setting(repo, "gpg.format") == "ssh":
        key = _setting(repo, "user.signingkey") or _default_key(repo)
    if not key:
        return None
    is_literal = key.startswith(("key::", "ssh-"))
    return key.removeprefix("key::") if is_literal else repo.root / os.path.expanduser(key)


def _default_key(repo: Repository) -> str:
    if not (command := _setting(repo, "gpg.ssh.defaultkeycommand")):
        return ""
    try:
        listed = subprocess.check_output(shlex.split(command), cwd=repo.root, text=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        said = f"gpg.ssh.defaultKeyCommand gave no key: {error}"
        raise RefusalError(Code.SIGNATURE, Why.CANNOT_SIGN(said=said)) from None
    first = listed.partition("\n")[0].removeprefix("key::")
    return first and f"key::{first}"


def _setting(repo: Repository, name: str) -> str:
    return repo.config.get(name, [""])[-1]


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
        # A stand-in for ssh-keygen, such as 1Password's, takes one file at a time, as git gives it.
        program = os.path.expanduser(_setting(repo, "gpg.ssh.program"))
        for some in [[file] for file in files] if program else [files]:
            arguments = ("sign", "-n", NAMESPACE, *options, *map(str, some))
            done = _keygen(*arguments, stdin=None, program=program or "ssh-keygen")
            if done.returncode:
                said = done.stderr.decode(errors="replace").strip()
                raise RefusalError(Code.SIGNATURE, Why.CANNOT_SIGN(said=said))
        return [file.with_suffix(".sig").read_bytes() for file in files]


def _address(identity: str) -> str:
    return (match[1] if (match := re.search(r"<(.+)>", identity)) else identity).strip()


def _as_of(at: str) -> list[str]:
    """As git does, so that `valid-before` spares what a key signed in its time."""
    try:
        return [f"-Overify-time={(parse_time(at) or datetime.now(UTC)).astimezone():%Y%m%d%H%M%S}"]
    except (OverflowError, ValueError):
        return []


def _keygen(
    *arguments: str, stdin: bytes | None = b"", program: str = "ssh-keygen"
) -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run([program, "-Y", *arguments], input=stdin, capture_output=True)
    except FileNotFoundError:
        absent = Why.CANNOT_SIGN(said=f"gpg.ssh.program names {program}, which does not exist")
        why = Why.NO_SSH_KEYGEN() if program == "ssh-keygen" else absent
        raise RefusalError(Code.SIGNATURE, why) from None
