"""The commit message of a transition. Whatever a user wrote stays on one line that we start."""

import json
from collections.abc import Iterator, Sequence

from phasegate_hooks.basics.text import file_size, one_line, seconds
from phasegate_hooks.contract.attestation import Review
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.measurements import table
from phasegate_hooks.contract.results import Draft, PhaseEvidence
from phasegate_hooks.contract.state import Entry
from phasegate_hooks.rules.entries import Action, action_of, stated_reason

MOST_MEASUREMENTS = 40


def headline(entry: Entry, flow: Flow) -> str:
    action = action_of(entry, flow)
    if action in (Action.ADVANCE, Action.ROLLBACK):
        return (
            f"{action} {entry.origin} -> {entry.to}" if entry.origin else f"{action} to {entry.to}"
        )
    return f"{'clear defer' if action is Action.DEFER_CLEAR else action} at {entry.to}"


def commit_message(
    prefix: str,
    flow: Flow,
    entries: Sequence[Entry],
    evidence: PhaseEvidence | None,
    project_root: str,
) -> str:
    last = entries[-1]
    more = f" (the last of {len(entries)} transitions)" if len(entries) > 1 else ""
    about = [_sentence(flow.phase(last.to).name)] if last.to in flow.ids else []
    for entry in entries:
        if more:
            about.append(one_line(f"* {headline(entry, flow)}"))
        if reason := stated_reason(entry, flow):
            about.append(one_line(f"Reason: {reason}"))
    paragraphs = (
        [one_line(f"{prefix}: {headline(last, flow)}{more}")],
        about,
        list(_evidence_lines(evidence)) if evidence else [],
        [one_line(trailer) for trailer in _trailers(flow, entries, project_root)],
    )
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def attest_message(
    prefix: str, phase: str | None, drafts: Sequence[Draft], root: str, reason: str = ""
) -> str:
    """Without a phase, it is the list of signers that is signed."""
    about = [one_line(f"Reason: {reason}")] if reason else []
    for draft in drafts:
        what = draft.check.files[0] if draft.check.files else f"the artifacts of {draft.name}"
        about.append(f"  pass  {draft.check.prefix or '---'}  {one_line(what)}")
        rows = table(draft.attestation.measurements, MOST_MEASUREMENTS)
        about += (f"{'':13}{row}" for row in rows)
    title = f"attest through {phase}" if phase else "change the signers"
    return _message(f"{prefix}: {title}", about, "attest" if phase else "signers", root)


def review_message(prefix: str, review: Review, root: str) -> str:
    about = [one_line(f"Problem: {text}") for text in review.problems]
    about += [one_line(f"Reason: {review.reason}")] if review.reason else []
    return _message(f"{prefix}: {review.verdict} {review.phase}", about, review.verdict, root)


def pending_message(prefix: str, root: str) -> str:
    return _message(f"{prefix}: commit evidence and reviews", [], "attest", root)


def _message(title: str, about: list[str], action: str, root: str) -> str:
    trailers = [f"Evidence-Action: {action}", *([f"Phase-Project: {root}"] if root else [])]
    paragraphs = [one_line(title)], about, [*map(one_line, trailers)]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def _sentence(name: str) -> str:
    """A name could pass for a trailer, a comment or the `---` that ends a message."""
    text = one_line(name)
    if not text[:1].isalnum() or ":" in text:
        text = json.dumps(text, ensure_ascii=False)
    return text if text.endswith((".", "\u3002")) else f"{text}."


def _evidence_lines(evidence: PhaseEvidence) -> Iterator[str]:
    for run in evidence.runs:
        took = seconds(run.result.duration_ms)
        if run.absence and (attested := run.absence.attested):
            took = one_line(f"attested by {attested.by} at {attested.at}")
        yield f"  {run.result.status}  {run.result.check}  {one_line(run.script)}  {took}"
        yield from (f"{'':13}{row}" for row in table(run.measurements, MOST_MEASUREMENTS))
    for artifact in evidence.artifacts:
        size = "" if artifact.size is None else f", {file_size(artifact.size)}"
        yield f"  ok    {one_line(artifact.path)}" + (
            f" (git-ignored{size})" if artifact.ignored else ""
        )


def _trailers(flow: Flow, entries: Sequence[Entry], project_root: str) -> Iterator[str]:
    for entry in entries:
        yield f"Phase-Action: {action_of(entry, flow)}"
        if entry.origin:
            yield f"Phase-From: {entry.origin}"
        yield f"Phase-To: {entry.to}"
    if project_root:
        yield f"Phase-Project: {project_root}"
