"""Ranges of commits, and what they touch."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.contract.layout import FOLDER
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.git import process
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree, roots_among

SEARCHED_COMMITS = 2000


class Range(NamedTuple):
    tip: Commit
    excluded: tuple[str, ...] = ()
    """Commits, or rev-list options that stand for some, whose history is not in the range."""

    @property
    def arguments(self) -> list[str]:
        return [self.tip.oid, "--not", *self.excluded]


class CommitSummary(NamedTuple):
    author: str
    date: str
    subject: str
    signed_off: bool


def parse_range(repo: Repository, text: str | None) -> Range:
    """`A..B` and `A...B` both start at the merge base. One revision is its whole history."""
    base, dots, tip = (text or "HEAD").replace("...", "..").rpartition("..")
    if dots and not base.strip("0"):
        # git reads an empty base as HEAD, so a variable that CI left unset would hide every commit.
        raise GitError(Why.RANGE_WITHOUT_BASE(range=text))
    excluded = (repo.commit(base).oid,) if dots else ()
    return Range(repo.commit(tip or "HEAD"), excluded)


def bases(repo: Repository, span: Range) -> list[Commit]:
    """The newest commits outside the range that it builds on. An empty range builds on its tip."""
    if not span.excluded:
        return []
    listed = repo.text("rev-list", "--boundary", *span.arguments).split()
    if not listed:
        return [span.tip]
    boundary = [line[1:] for line in listed if line.startswith("-")]
    if len(boundary) > 1:
        boundary = repo.text("merge-base", "--independent", *boundary).split()
    return [*map(repo.commit, boundary)]


def parents(repo: Repository, commit: Commit) -> list[Commit]:
    """Those that this clone has: a shallow one ends somewhere."""
    return [*filter(None, map(repo.objects.commit, commit.parents))]


def merge_base(repo: Repository, one: Commit, other: Commit) -> Commit | None:
    oid = repo.text("merge-base", one.oid, other.oid, ok=(0, 1))
    return repo.commit(oid) if oid else None


def is_empty(repo: Repository, span: Range) -> bool:
    return not repo.text("rev-list", "-1", *span.arguments)


def has_merges(repo: Repository, span: Range) -> bool:
    return bool(repo.text("rev-list", "-1", "--merges", *span.arguments))


def is_cut_short(repo: Repository, span: Range) -> bool:
    if not (shallow := repo.shallow_commits()):
        return False
    ends = repo.text("rev-list", "--max-parents=0", *span.arguments).split()
    return any(oid in shallow and repo.commit(oid).parents for oid in ends)


def require_whole(repo: Repository, span: Range) -> None:
    if is_cut_short(repo, span):
        raise GitError(
            "this clone is shallow, and ends before the range does",
            WayOn("Fetch the rest", "git fetch --unshallow"),
            WayOn("Or set, for actions/checkout", "fetch-depth: 0"),
            WayOn("Or set, in GitLab CI", "GIT_DEPTH: 0"),
        )


def touching(repo: Repository, span: Range, paths: Iterable[str]) -> dict[str, set[str]]:
    """Newest first, each commit that differs from any parent in the paths, with those that differ.

    `git log -- PATH` would not do: it hides a merge that takes one side whole.
    """
    pathspecs = [*map(process.literal, paths)]
    if span.excluded:
        # With the paths, rev-list would overlook a merge that differs only from an excluded parent.
        return _changes(repo, span.arguments, pathspecs)
    # rev-list passes over the other commits in a third of the time that diff-tree takes.
    return _changes(repo, ["--full-history", span.tip.oid, "--", *pathspecs], pathspecs)


def project_roots(repo: Repository, span: Range) -> set[str]:
    """The projects that the range starts with, and those that its newest commits touch.

    Looking for a project anywhere takes several times as long as following one that is known.
    """
    newest = [f"--max-count={SEARCHED_COMMITS}", *span.arguments]
    changes = _changes(repo, newest, [f":(glob)**/{FOLDER}/**"]).values()
    at_first = (root for base in bases(repo, span) for root in Tree.of(repo, base).project_roots())
    return {*at_first, *roots_among([path for changed in changes for path in changed])}


def _changes(
    repo: Repository, revisions: Iterable[str], pathspecs: Iterable[str]
) -> dict[str, set[str]]:
    options = ["--stdin", "--root", "-m", "-r", "-z", "--raw", "--no-renames"]
    with repo.start("rev-list", *revisions) as listing:
        assert listing.stdout
        assert listing.stderr
        diffs = repo.start("diff-tree", *options, "--", *pathspecs, stdin=listing.stdout)
        fields = iter(process.split(process.finish(diffs)))
        errors = listing.stderr.read()
    if listing.returncode:
        raise process.failure(listing, errors)
    touched: dict[str, set[str]] = {}
    changed: set[str] = set()
    for field in fields:
        if field.startswith(":"):
            changed.add(next(fields))
        else:
            changed = touched.setdefault(field, set())
    return touched


def summaries(repo: Repository, commits: Iterable[str]) -> dict[str, CommitSummary]:
    if not (asked := "".join(f"{oid}\n" for oid in commits)):
        return {}
    fields = "%H%x00%an <%ae>%x00%aI%x00%s%x00%(trailers:key=Signed-off-by,valueonly)"
    options = ["--stdin", "--no-walk", "--no-show-signature", "--encoding=UTF-8", "-z"]
    output = repo.run("log", *options, f"--format={fields}", stdin=asked.encode())
    values = iter(output.decode(errors="replace").split("\0")[:-1])
    return {
        oid: CommitSummary(author, date, subject, bool(sign_off.strip()))
        for oid, author, date, subject, sign_off in zip(*[values] * 5, strict=True)
    }


def is_ancestor(repo: Repository, commit: str, of: str) -> bool:
    return bool(repo.objects.commit(commit)) and not repo.text("rev-list", "-1", commit, f"^{of}")


def bisection_order(repo: Repository, bad: str, good: Sequence[str]) -> list[str]:
    """The commits that may be the first bad one, the most telling first. No ref is touched."""
    listed = repo.text("rev-list", "--bisect-all", bad, "--not", *good)
    return [line.split()[0] for line in listed.splitlines()]


def origin_url(repo: Repository) -> str:
    return os.fsdecode(repo.run("config", "--get", "remote.origin.url", ok=(0, 1))).strip()


def last_changes(repo: Repository, tip: Commit, path: str, most: int) -> list[Commit]:
    """The newest commits that changed the path, on any side of a merge."""
    options = [f"--max-count={most}", "--full-history", "--topo-order", tip.oid]
    listed = repo.text("rev-list", *options, "--", process.literal(path))
    return [*map(repo.commit, listed.split())]


def commit_time(repo: Repository, commit: str) -> str:
    return repo.text("log", "-1", "--no-show-signature", "--format=%cI", commit)


def versions(repo: Repository, tips: Sequence[str], folder: str, suffix: str) -> list[str]:
    """The id of every version of the folder's files that the history of those commits has."""
    options = ("--objects", "--full-history", *tips, "--", process.literal(folder))
    listed = (
        (line.partition(" ") for line in repo.text("rev-list", *options).split("\n"))
        if tips
        else ()
    )
    return [
        oid for oid, _, path in listed if path.startswith(f"{folder}/") and path.endswith(suffix)
    ]
