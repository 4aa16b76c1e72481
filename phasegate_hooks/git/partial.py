"""A partial clone's missing files. They are fetched into the user's objects, and so only once."""

from collections.abc import Iterable

from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.git import process
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree, TreeEntry

# As git itself fetches for a partial clone.
_FETCH = (
    *("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--stdin", "--filter=blob:none"),
    *("--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--no-auto-gc"),
)


def split_by_presence(tree: Tree) -> tuple[dict[str, TreeEntry], dict[str, TreeEntry]]:
    """The entries that the clone has, and those that it lacks. Both empty for a full clone."""
    present: dict[str, TreeEntry] = {}
    missing: dict[str, TreeEntry] = {}
    if _promisors(repo := tree.repo):
        records = repo.records("ls-tree", "-r", "-z", "--full-tree", tree.oid)
        listed = repo.text(
            "rev-list", "--objects", "--no-object-names", "--missing=print", tree.oid
        )
        lacking = {line[1:] for line in listed.split() if line.startswith("?")}
        for record in records:
            details, _, path = record.partition("\t")
            mode, _, oid = details.split()
            (missing if oid in lacking else present)[path] = TreeEntry(mode.encode(), oid)
    return present, missing


def fetch(repo: Repository, nodes: dict[str, TreeEntry]) -> None:
    asked = "".join(f"{node.oid}\n" for node in nodes.values()).encode()
    cause = None
    for remote in _promisors(repo):
        try:
            repo.run(*_FETCH, "--", remote, stdin=asked)
        except GitError as error:
            cause = error.reason
        else:
            return
    raise GitError(Why.FILES_NOT_FETCHED(paths=sorted(nodes), cause=cause))


def index_info(nodes: dict[str, TreeEntry]) -> bytes:
    return process.nul_joined(f"{n.mode.decode()} {n.oid}\t{path}" for path, n in nodes.items())


def _promisors(repo: Repository) -> Iterable[str]:
    keys = (key for key in repo.config if key.startswith("remote.") and key.endswith(".promisor"))
    named = (key.removeprefix("remote.").removesuffix(".promisor") for key in keys)
    return dict.fromkeys([*named, *repo.config.get("extensions.partialclone", [])])
