"""`advance`, `defer`, `commit`, `resolve` and `log` as text."""

from collections.abc import Iterator, Sequence

from phasegate_hooks.actions.advance import Advance
from phasegate_hooks.actions.commit import Committed
from phasegate_hooks.actions.log import Logged
from phasegate_hooks.actions.resolve import Resolution
from phasegate_hooks.actions.transition import Transition
from phasegate_hooks.basics.text import counted, one_line, seconds, some_of
from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.project.messages import headline
from phasegate_hooks.views import commands, refusals
from phasegate_hooks.views.attestations import draft_warnings
from phasegate_hooks.views.rail import gap_of, rail
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps
from phasegate_hooks.views.verdicts import verdicts
from phasegate_hooks.views.wording import attested_by, say


def written(transition: "Transition", otherwise: str, *, dry_run: bool = False) -> Iterator[Line]:
    """`otherwise` is said if there was nothing to record."""
    project, state, made, evaluation = transition
    if not made:
        yield line(otherwise)
    for entry, commit, _ in made:
        where = "would" if dry_run else f"{commit[:7]}" if commit else "staged"
        yield line(
            Span(f"{where} ", "yellow"), Span(headline(entry, project.flow or Flow(())), "bold")
        )
    if evaluation and made and not dry_run:
        yield from (BLANK, rail(project, evaluation))
    yield from refusals.defer_warnings(state)
    if made and not made[-1].commit and not dry_run:
        yield from (BLANK, *steps([_finish(made[-1].operation)]))


def remarks(advance: "Advance") -> Iterator[Line]:
    project, _, _, evaluation = advance.transition
    yield from (line(text, indent=2) for text in (attested_by(evaluation) if evaluation else ()))
    for remark in advance.remarks:
        notes = [remark] if isinstance(remark, Reason) else draft_warnings(remark)
        yield from (refusals.warning(say(note, project.location)) for note in notes)


def refused_advance(advance: "Advance") -> Iterator[Line]:
    project, _, _, evaluation = advance.transition
    if not evaluation or not advance.blockers:
        assert advance.error
        yield from refusals.refusal(advance.error)
        return
    cause = (
        f"{advance.error.code}: {say(advance.error.reason)}"
        if advance.error
        else "its exit does not pass"
    )
    if evaluation.is_unavailable:
        cause = f"{evaluation.next} cannot be checked here"
    yield refusals.headline(f"cannot advance to {advance.to}: {cause}")
    yield from (BLANK, rail(project, evaluation, refused=True), BLANK)
    yield from refusals.blockers(evaluation, project.location)
    ways = [refusals.retry(project, evaluation)]
    if project.subject.commit:
        yield from (
            BLANK,
            line("This judged HEAD: work that is not committed does not count.", indent=2),
        )
    assert project.flow
    if gap_of(project, evaluation):
        ways += refusals.steps_back(project, evaluation, needs_staging=advance.needs_staging)[:-1]
    elif evaluation.evidenced and evaluation.evidenced != evaluation.declared:
        onward = commands.advance(project.location, evaluation.evidenced, "--through")
        ways.append(WayOn("Or go as far as it passes", onward))
    yield from (BLANK, *steps(ways))


def committed(result: "Committed") -> Iterator[Line]:
    if not result.verdict or not result.verdict.blocks:
        otherwise = "No transition is waiting to be committed."
        done = result.commit and f"{result.commit[:7]} commit evidence and reviews"
        yield from written(result.transition, done or otherwise)
        return
    yield from verdicts([result.verdict], "commit")
    together = WayOn(
        "If it rests on work that is not committed, stage that too", "git commit --signoff"
    )
    yield from (BLANK, *steps([together]))


def resolution(result: "Resolution") -> Iterator[Line]:
    if result.has_joined_reasons:
        yield line("Joined both sides' reasons in phases.yml, and staged it.")
    yield from (line(f"Kept and staged one side of {path}.") for path in result.records)
    for path, _, holds in result.attestations:
        standing = "it holds" if holds else "it has to be attested again"
        yield line(f"Kept and staged one side of {path}; {standing}.")
    if result.has_joined_signers:
        yield line("Joined the lists of signers, signed the result, and staged it.")
    ways_on = [_finish(result.operation), *_after_the_merge(result)]
    if result.unmerged:
        yield line(f"Still in conflict: {one_line(some_of(result.unmerged))}.")
        ways_on.insert(0, WayOn("Edit and stage those", "git status"))
    if not result.state or not result.changed:
        if result.has_mended_files or result.unmerged:
            yield from (BLANK, *steps(ways_on))
        else:
            yield line("Nothing to resolve: the state holds all of its history.")
        return
    entries = counted(len(result.state.history), "entry", "entries")
    yield line(f"Staged the state: {result.state.declared} is declared, with {entries}.")
    yield from (line(f"New entry: {one_line(str(e.reason))}", indent=2) for e in result.added)
    if result.operation == "revert" and result.is_as_committed:
        yield line("The revert changes nothing in the state, since entries are never taken out.")
        ways_on = [
            WayOn("If it changes nothing else", "git revert --skip"),
            WayOn(
                "To step back", commands.advance(result.project.location, "PHASE", commands.REASON)
            ),
        ]
        yield from (BLANK, *steps(ways_on))
        return
    yield from refusals.defer_warnings(result.state)
    yield from (BLANK, *steps(ways_on))


def _after_the_merge(result: "Resolution") -> Iterator[WayOn]:
    where = result.project.location
    attest = commands.command(where, "attest")
    if result.due_run:
        yield WayOn("Then, with the merged project's data", commands.again(where, result.due_run))
        yield WayOn("Commit its record, and then", attest)
    elif not all(kept.holds for kept in result.attestations):
        yield WayOn("Then", attest)


def log(items: Sequence["Logged"], flow: Flow) -> Iterator[Line]:
    if not items:
        yield line("No transitions.")
    for number, (entry, _, reason, commit, summary) in enumerate(items):
        if number:
            yield BLANK
        where = Span(commit[:7] if commit else "(no commit)", "yellow")
        yield line(
            where, " ", Span(one_line(headline(entry, flow)), "bold"), f"  {one_line(entry.at)}"
        )
        if summary:
            signed = Span("signed off") if summary.signed_off else Span("not signed off", "red")
            yield line(f"{summary.author}, ", signed, indent=4)
        if reason:
            yield line(f"Reason: {one_line(reason)}", indent=4)
        for result in entry.evidence:
            yield line(
                f"{result.status}  {one_line(result.check)}  {seconds(result.duration_ms)}",
                indent=4,
            )


def _finish(operation: str | None) -> WayOn:
    """A commit that is replayed brings its own sign-off. Any other needs one."""
    is_replay = operation in ("rebase", "cherry-pick")
    command = f"git {operation} --continue" if is_replay else "git commit --signoff"
    return WayOn("When all else is staged", command)
