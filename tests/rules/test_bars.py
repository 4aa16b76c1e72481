import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phasegate_hooks.contract.builtins import BUILTINS, Builtins
from phasegate_hooks.contract.flow import Supersession
from phasegate_hooks.contract.layout import ML
from phasegate_hooks.contract.ml_keys import ML_KEYS
from phasegate_hooks.parsing.amendments import named_values, spell
from phasegate_hooks.parsing.schema import schema_text
from phasegate_hooks.rules.bars import changes, changes_for
from phasegate_hooks.rules.criteria import is_explained

PLAIN_KEYS = ["task", "model", "predictions.test", "predictions.validation"]
PLAIN_KEYS += [f"data.{it}" for it in ("train", "validation", "test")]
PLAIN_KEYS += [f"columns.{it}" for it in ("target", "group", "time", "text")]
# From the looser value to the stricter one.
ORDERED_KEYS = [
    ("accept.f1.min", 0.8, 0.9),
    ("accept.f1.min", None, 0),
    ("accept.r2.min", -2, -1),
    ("accept.mae.max", 2, 1),
    ("accept.mae.max", None, 9),
    ("positive", None, 1),
    ("model", "a", ["b", "a"]),
    ("accept.correct.min", 0.8, 0.9),
    ("onError", "worst", None),
    ("columns.file", None, "a"),
    ("data.test", None, {"path": "a", "where": {"split": "test"}}),
    ("data.test", "a", {"path": "./a", "files": "images"}),
    ("predictions.folds", None, {"path": "a", "score": "p"}),
    ("predict.inputs", ["a"], ["a", "b"]),
    ("predict.command", None, ["a", "b"]),
    *((key, blank, "a") for key in PLAIN_KEYS for blank in (None, " ")),
]
ORDERED_OPTIONS = [
    ("blind", "allow", 0.1, None),
    ("blind", "undecided", "a GPU", None),
    *(
        ("leakage", "allow", {it: 0.1}, None)
        for it in ("ids", "rows", "near_copies", "groups", "time")
    ),
    ("leakage", "allow", {"near_duplicates": 0.2}, {"near_duplicates": 0.1}),
    ("leakage", "similarity", 0.9, None),
    ("leakage", "similarity", None, 0.7),
    *((uses, "max", 0.9, None) for uses in ("drift", "target-leakage")),
    *((uses, "max", None, 0.1) for uses in ("drift", "target-leakage")),
    *((uses, "except", ["a"], None) for uses in ("drift", "target-leakage")),
    ("drift", "except", ["a", "b"], ["b"]),
    ("metrics", "bound", None, "interval"),
    ("metrics", "reported", None, "r.json"),
    ("metrics", "minRows", 29, None),
    ("metrics", "unscored", 0.1, None),
    ("target-leakage", "unseen", "a network", None),
    ("beats-baseline", "against", None, {"lag": 7}),
    ("metrics", "minRows", None, 31),
    ("metrics", "maxDrop", None, "interval"),
    ("metrics", "maxDrop", 0.02, 0.01),
    ("fit-leakage", "strict", None, True),
    ("fit-leakage", "except", ["SMOTE"], None),
    ("slices", "minRows", 31, None),
    ("slices", "minRows", None, 29),
    ("slices", "maxDrop", 0.2, None),
    ("slices", "maxDrop", None, 0),
    ("slices", "by", None, ["a"]),
    ("slices", "by", ["a"], ["b", "a"]),
    ("contamination", "coverage", 0.6, None),
    ("contamination", "allow", 0.1, None),
    ("slices", "nothingToSliceBy", "only pixels", None),
    ("card", "sections", ["Use"], ["Use", "Limits"]),
    ("review", "approvals", None, 2),
]
UNORDERED_OPTIONS = [
    ("beats-baseline", "against", None, "worthless.csv"),
    ("pinned", "file", None, "other.txt"),
    ("card", "sections", None, ["Use"]),
    ("card", "file", None, "OTHER.md"),
    ("pinned", "file", "a.txt", "b.txt"),
    ("beats-baseline", "against", "a.csv", "b.csv"),
    ("beats-baseline", "against", {"lag": 7}, {"lag": 1}),
    ("beats-baseline", "against", "flag.csv", {"lag": 1}),
    ("beats-baseline", "against", "a.csv", {"path": "a.csv", "prediction": "worse"}),
    ("metrics", "reported", "a.json", "b.json"),
    ("metrics", "maxDrop", 0.01, "interval"),
    ("slices", "by", ["a"], ["b"]),
    ("drift", "except", ["a"], ["b"]),
]


def described(key, value):
    for name in reversed(key.split(".")):
        value = {name: value}
    return Builtins(value, {})


def check(uses, option=None, value=None):
    return Builtins({}, {"010": {"uses": uses} | ({} if value is None else {option: value})})


def both_ways(one, other):
    assert changes(one, other)
    pairs = (one, other), (other, one)
    return [any(change.is_loosening for change in changes(*pair)) for pair in pairs]


@pytest.mark.parametrize(("key", "loose", "strict"), ORDERED_KEYS)
def test_a_key_is_free_in_its_strict_direction_only(key, loose, strict):
    assert both_ways(described(key, loose), described(key, strict)) == [False, True]


@pytest.mark.parametrize(
    ("key", "one", "other"),
    [
        *((key, "a", "b") for key in PLAIN_KEYS),
        ("data.test", "a", {"path": "a", "ids": "easy.txt"}),
        ("data.test", *({"path": "a", "where": {"s": it}} for it in ("x", ["x", "y"]))),
        ("data.train", "a", {"path": "a", "folds": "k"}),
        ("predictions.test", "a", {"path": "a", "prediction": "y_true"}),
        ("columns.id", "a", ["a", "leak"]),
        ("positive", 0, 1),
        ("positive", None, 0),
        ("positive", None, "easy"),
        ("columns.id", None, "leak"),
        ("predict.command", ["a", "b"], ["b", "a"]),
        ("columns.ignore", None, ["a"]),
        ("columns.ignore", ["a"], ["a", "b"]),
    ],
)
def test_any_other_edit_to_a_key_is_loosening(key, one, other):
    assert both_ways(described(key, one), described(key, other)) == [True, True]


@pytest.mark.parametrize(("uses", "option", "loose", "strict"), ORDERED_OPTIONS)
def test_an_option_is_free_in_its_strict_direction_only(uses, option, loose, strict):
    assert both_ways(check(uses, option, loose), check(uses, option, strict)) == [False, True]


@pytest.mark.parametrize(("uses", "option", "one", "other"), UNORDERED_OPTIONS)
def test_any_other_edit_to_an_option_is_loosening(uses, option, one, other):
    assert both_ways(check(uses, option, one), check(uses, option, other)) == [True, True]


def test_a_layout_is_one_bar_that_can_be_put_on_record():
    layout = {"path": "a", "where": {"2": ["x, y", 1]}, "header": False}
    assert not changes(described("data.test", "a"), described("data.test", {"path": "./a"}))
    (change,) = changes(described("data.test", "a"), described("data.test", layout))
    texts = [spell({change.key: it}) for it in (change.old, change.new)]
    note = Supersession(**dict.fromkeys(Supersession._fields, ""))
    moves = [named_values(note._replace(source=texts[0], replaced_by=texts[1]))]
    assert is_explained(change, moves, Builtins({}, {}))


def test_a_function_is_free_to_add_but_not_to_change_once_it_has_a_bar():
    def own(accept=None, **metric):
        return Builtins({"metrics": {"top": metric}, "accept": accept or {"top": {"min": 1}}}, {})

    plain = own(function="a.py:f")
    assert both_ways(Builtins({}, {}), plain) == [False, True]
    assert both_ways(plain, own(function="a.py:g")) == [True, True]
    assert both_ways(plain, own(function="a.py:f", takes="score")) == [True, True]
    assert not changes(plain, own(function="a.py:f", takes="prediction"))
    assert not changes(*(own({"f1": {"min": 1}}, function=it) for it in ("a.py:f", "a.py:g")))


def test_no_key_or_option_is_left_out_of_these_tests():
    options = {(uses, option) for uses, it in BUILTINS.items() for option in it.options}
    assert {case[:2] for case in ORDERED_OPTIONS + UNORDERED_OPTIONS} == options
    tested = {key.split(".")[0] for key, *_ in ORDERED_KEYS} | {"sources", "version", "metrics"}
    assert tested == json.loads(schema_text(ML))["properties"].keys()


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"sha256": "b" * 64}, [False, False]),
        ({"sha256": None}, [True, False]),
        ({"from": "elsewhere"}, [True, True]),
        ({"licence": None}, [True, False]),
        ({"path": "other"}, [True, True]),
    ],
)
def test_sources(more, expected):
    source = {"path": "raw.v1", "from": "CRM", "licence": "MIT", "sha256": "a" * 64}
    one = described("sources", [source])
    assert both_ways(one, described("sources", [source | more])) == expected
    assert both_ways(one, described("sources", [{"path": "new"}, source])) == [False, True]


def test_the_primary_metric_is_a_bar():
    f1, mcc = {"f1": {"min": 0.8}}, {"mcc": {"min": 0.5}}
    assert both_ways(described("accept", f1), described("accept", f1 | mcc)) == [False, True]
    assert changes(described("accept", f1 | mcc), described("accept", mcc | f1)) == [
        ("accept.primary", "f1", "mcc", True)
    ]


def test_another_built_in_or_a_script_is_one_change():
    assert changes(check("drift", "max", 0.1), check("target-leakage")) == [
        ("check 010 uses", "drift", "target-leakage", True)
    ]
    assert both_ways(Builtins({}, {}), check("leakage")) == [False, True]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (described("data.test", "./data/test/"), described("data.test", "data\\test")),
        (described("columns.ignore", ["a", "b"]), described("columns.ignore", ["b", "a"])),
        (described("version", 1), described("x-note", "hello")),
        (check("leakage"), check("leakage", "similarity", 0.8)),
        (check("leakage"), check("leakage", "allow", {"rows": 0})),
        (
            described("sources", [{"path": "a", "licence": "MIT"}]),
            described("sources", [{"path": "a", "license": "MIT"}]),
        ),
    ],
)
def test_another_spelling_is_no_change(one, other):
    assert changes(one, other) == changes(other, one) == []


def test_only_what_the_checks_use_counts():
    files = {"010": {"uses": "acceptance"}, "020": {"uses": "leakage"}}
    before = Builtins({"task": "regression", "data": {"test": "a"}, "model": "m"}, files)
    after = Builtins({}, {"010": files["010"]})
    assert [it.key for it in changes_for({"010"}, before, after)] == ["task"]
    assert [it.key for it in changes_for({"020"}, before, after)] == ["data.test", "check 020 uses"]


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ([(0.9, 0.8)], True),
        ([(0.95, 0.7)], True),
        ([(0.9, 0.85), (0.85, 0.8)], True),
        ([(0.85, 0.8)], False),
        ([(0.9, 0.85)], False),
        ([("high", "low")], False),
        ([], False),
    ],
)
def test_a_reason_speaks_for_the_stretch_that_it_names(moves, expected):
    key = "accept.f1.min"
    (change,) = changes(before := described(key, 0.9), described(key, 0.8))
    assert is_explained(change, [({key: a}, {key: b}) for a, b in moves], before) == expected


WORDS = st.text(max_size=8) | st.sampled_from(["null", "True", "1e3", "a: b", "a #b", "é"])


@given(WORDS, WORDS | st.lists(WORDS) | st.floats(0, 1) | st.booleans() | st.none())
def test_an_entry_gives_back_the_values_that_it_was_written_from(name, value):
    values = {f"sources.{name}.from": value, "task": None}
    assert named_values(Supersession(spell(values), spell(values), "why", "t")) == (values, values)


@pytest.mark.parametrize("text", ["docs/flow.md", "roc_auc: 0.9", "task: [", "check 010, task: x"])
def test_an_entry_in_other_words_names_nothing(text):
    assert named_values(Supersession(text, "roc_auc: 0.8", "why", "t")) is None


@pytest.mark.parametrize("section", ML_KEYS)
def test_an_entry_for_any_key_of_ml_yml_is_not_taken_for_someones_own_words(section):
    for key in [f"{section}.{name}" for name in ML_KEYS[section].members] or [section]:
        note = Supersession(spell({key: "a"}), spell({key: "b"}), "why", "now")
        assert named_values(note) == ({key: "a"}, {key: "b"})


@pytest.mark.parametrize(
    ("reached", "label", "is_loosening"),
    [("baseline", "yes", False), ("baseline", 0, True), ("metrics", "yes", True)],
)
def test_a_class_can_be_named_positive_until_predictions_are_judged(reached, label, is_loosening):
    before = check(reached)
    (change,) = changes_for(["010"], before, before._replace(ml={"positive": label}))
    assert change.is_loosening is is_loosening
