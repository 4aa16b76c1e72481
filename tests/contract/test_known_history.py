"""A state that is read after another gives just what it gives alone."""

import json
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from phasegate_hooks.contract.layout import STATE
from phasegate_hooks.contract.reading import Reader
from phasegate_hooks.evidence.documents import Documents
from tests.support import entry, state

ENTRIES = [entry("M0", "M0", text) for text in ("a", 'é "history": [{', "}], 😀\\", "d")]
STYLES = [{"indent": 2, "ensure_ascii": False}, {"separators": (",", ":")}, {"sort_keys": True}]
DAMAGE = [b"", b",", b"]", b"}", b"{},", b"1", b"\xff", b"\0", b"\f", b'"history":[],', b"\r\n"]


def reader():
    return Documents(mock.Mock(get=lambda *_: None))


def encoded(history, style, encoding="utf-8"):
    defer = {"reason": '"history": [', "by": "me", "at": "now"}
    return json.dumps(state("M0", *history, defer=defer), **style).encode(encoding)


@st.composite
def walks(draw):
    style = draw(st.sampled_from(STYLES))
    encoding = draw(st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))
    versions = []
    for _ in range(4):
        more = draw(st.lists(st.sampled_from(ENTRIES), max_size=2))
        data = encoded(ENTRIES[: draw(st.integers(0, 4))] + more, style, encoding)
        if draw(st.booleans()):
            seams = [n + 1 for n, byte in enumerate(data) if byte in b"{}[],"]
            at, damage = draw(st.sampled_from(seams)), draw(st.sampled_from(DAMAGE))
            data = data[:at] + damage + data[at + draw(st.integers(0, 1)) :]
        versions.append(data)
    return versions


@settings(max_examples=100)
@given(walks())
def test_any_walk(versions):
    documents = reader()
    for data in versions:
        assert documents.parse(STATE, "s", data) == reader().parse(STATE, "s", data)


def test_any_damage_where_the_known_entries_end():
    whole = encoded(ENTRIES[:2], STYLES[1])
    for data in (whole, encoded(ENTRIES[:3], STYLES[1])):
        end = whole.index(b'],"defer"')
        for at in range(end - 1, end + 3):
            for damaged in (data[:at] + d + data[at + n :] for d in DAMAGE for n in (0, 1)):
                (documents := reader()).parse(STATE, "s", whole)
                assert documents.parse(STATE, "s", damaged) == reader().parse(STATE, "s", damaged)


def test_only_what_is_new_is_read():
    history = [entry("M0", "M0", f"é {n}") for n in range(60)]
    (documents := reader()).parse(STATE, "s", encoded(history[:50], STYLES[0]))
    with mock.patch("phasegate_hooks.contract.reading.Reader", wraps=Reader) as spy:
        for length in (49, 1, 50, 51, 52, 53):
            data = encoded(history[:length], STYLES[0])
            assert len(documents.parse(STATE, "s", data).value.history) == length
    assert [call.args[2].count(b"evidenceSnapshot") for call in spy.call_args_list] == [0, 1, 1, 1]
