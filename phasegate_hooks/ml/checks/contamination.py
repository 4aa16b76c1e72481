"""No test item lies inside a training document."""

import math
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.keys import as_list
from phasegate_hooks.ml import column_hints
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.layouts.reading import Layout, Reader
from phasegate_hooks.ml.report import Finding, Report
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.stats.overlap import PHRASE, TURN, Items
from phasegate_hooks.ml.tables.engine import engine_for, literal
from phasegate_hooks.ml.tables.part import Column, folded
from phasegate_hooks.ml.tables.table import Table

_BATCH_BYTES = 2**20
_THREADS = 2
_SYSTEM = ["system", "developer"]
_ANSWERS = ["assistant", "gpt"]
_ANSWER_COLUMN = re.compile(
    r"(.*[\W_])?(answer|solution|response|output|completion|reference|expected|ideal|explanation)s?"
)


def check(job: Job, report: Report) -> None:
    layouts = [Layout.of(key, job.need(key)) for key in ("data.train", "data.test")]
    columns = job.get("columns") or {}
    reader = Reader(engine_for(job), columns)
    train, test = map(reader.split, layouts)
    named = [*map(folded, as_list(columns.get("text")))]
    ours = _named(layouts[1], test) or [test.column(it, "columns.text") for it in named]
    if not (ours := ours or _questions(test)):
        raise job.lacks("columns.text")
    # The question may lie in any column of train, unless the split itself says otherwise.
    theirs = _named(layouts[0], train) or [*train.names]
    texts = [it for _, batch in _batches(test, ours, _SYSTEM + _ANSWERS) for it in batch]
    distinct = {text: n for n, text in enumerate(dict.fromkeys(texts))}
    numbers, items = [distinct[it] for it in texts], Items([*distinct], job.options["coverage"])
    if (empty := test.marked(items.sizes[numbers] == 0)).rows == test.size:
        raise Finding(f"{test.spelt(ours)} has no words in {test.shown}", "name another column")
    if empty.rows:
        report.note(f"No words to compare in {counted(empty.rows, 'item')}: {empty.where}")
    if short := int(np.isin(items.sizes[numbers], range(1, PHRASE)).sum()):
        few = f"Fewer than {PHRASE} words of their own in {counted(short, 'item')}"
        report.note(f"{few}, which would be found only as a whole turn or cell")
    documents = _first_documents(items, train, theirs)[numbers]
    _judge(job, report, train, test, documents)
    report.summary += f" (compared: {test.spelt(ours)} with {train.spelt(theirs)})"


def _named(layout: Layout, table: Table) -> list[str]:
    return [table.column(it, f"{layout.key}.text") for it in as_list(layout.given.get("text"))]


def _questions(test: Table) -> list[str]:
    """A long answer would outweigh a question that train has word for word."""
    prose = [name for name in test.names if column_hints.is_prose(test, name)]
    return [name for name in prose if not _ANSWER_COLUMN.fullmatch(name)] or prose


def _first_documents(items: Items, train: Table, names: list[str]) -> Array:
    """For each item, the first document that has it, or else their number."""
    first = np.full(len(items.sizes), train.size)
    waiting: deque[tuple[int, Future[Array]]] = deque()

    def collect(most: int) -> None:
        while len(waiting) > most:
            start, future = waiting.popleft()
            np.minimum.at(first, future.result()[:, 0], start + future.result()[:, 1])

    # glibc keeps freed memory once it has freed a block this large. Otherwise each batch gets
    # new pages from the system, which takes as long as the search itself.
    np.empty(30 * 2**20, np.uint8)
    has_words = False
    with ThreadPoolExecutor(_THREADS) as pool:
        for start, batch in _batches(train, names, _SYSTEM):
            train.engine.show(f"contamination: {start / train.size:.0%} of {train.shown}")
            has_words = has_words or any(it.strip(TURN) for it in batch)
            waiting.append((start, pool.submit(items.within, batch)))
            collect(2 * _THREADS)
        collect(0)
    if not has_words:
        raise Finding(f"{train.shown} has no text in {train.spelt(names)}", "name another column")
    return first


def _batches(table: Table, names: list[str], unread: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each with the index of its first row. `unread` are the roles whose turns are left out."""
    start, count = 0, 1
    for part in table.parts:
        cells = [_text(part.by_name[name], unread) for name in names if name in part.by_name]
        document = f"concat_ws(chr({ord(TURN)}), {', '.join(cells) or 'NULL'})"
        result = table.engine.run(f"SELECT {document} FROM {part.source}")
        while batch := [text for (text,) in result.fetchmany(count)]:
            yield start, batch
            start += len(batch)
            count = min(
                1 + _BATCH_BYTES * len(batch) // (1 + sum(map(len, batch))), 2 * count, 2048
            )


def _text(column: Column, unread: list[str]) -> str:
    """A list is taken for the turns of a chat, in any of the usual shapes."""

    def at(path: str) -> str:
        return f"json_extract_string(turn, '${path}')"

    role = f"coalesce({at('.role')}, {at('.from')}, '')"
    pieces = f"array_to_string({at('.content[*].text')}, chr({ord(TURN)}))"
    said = f"coalesce(nullif({pieces}, ''), {at('.content')}, {at('.value')}, {at('')})"
    each = f"lambda turn: if({role} IN {unread}, NULL, {said})"
    turns = f"list_transform(json_extract({column.text}, '$[*]'), {each})"
    is_list = f"CASE WHEN starts_with({column.text}, '[') THEN json_valid({column.text}) END"
    return f"""CASE WHEN {is_list} THEN array_to_string({turns}, chr({ord(TURN)}))
        WHEN starts_with({column.text}, '[') OR starts_with({column.text}, '{{')
        THEN {_of_printed(column.text, unread)}
        ELSE {column.text} END"""


def _of_printed(cell: str, unread: list[str]) -> str:
    """The text in an object, or in a list as Python prints it, which is how a CSV gets a chat."""
    quote = "['\"]"
    unread_turn = rf"\{{[^{{}}]*'(role|from)': '({'|'.join(unread)})'[^{{}}]*\}}"
    key = rf"'(role|from)': '\w+'|{quote}\w+{quote}: ?"
    turns = f"regexp_replace({cell}, {literal(f'{unread_turn}|{key}')}, chr({ord(TURN)}), 'g')"
    return rf"regexp_replace({turns}, '\\[nrt]', ' ', 'g')"


def _judge(job: Job, report: Report, train: Table, test: Table, documents: Array) -> None:
    found = test.marked(is_found := documents < train.size)
    report.measure("contaminated", found.rows, split="test")
    share, where = found.rows / test.size, f"inside a document of {train.shown}"
    cause = f"{counted(found.rows, 'item')} of {test.shown} ({100 * share:.3g}%)"
    cause += f" {'lies' if found.rows == 1 else 'lie'} {where}"
    report.summary = f"none of {counted(test.size, 'item')} of {test.shown} lies {where}"
    if share > job.options["allow"]:
        holders = train.marked(np.bincount(documents[is_found], minlength=train.size) > 0)
        option = f"allow: {math.ceil(1000 * share) / 1000}"
        fix = f"take them out of the training data and train again, or {job.on_record(option)}"
        report.fail(cause, fix, f"{found.where}, in {holders.where}")
    elif found.rows:
        report.summary = f"as allowed, {cause}"
