import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import CONFIG, FORMATS, PHASES, STATE
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.contract.state import CheckResult, Defer, Entry, State, Status
from phasegate_hooks.parsing import json_syntax
from phasegate_hooks.parsing.reading import MAX_PROBLEMS, Reader
from phasegate_hooks.parsing.schema import schema_text
from phasegate_hooks.views.wording import located, message
from tests.support import TOP

EXAMPLES = TOP / "fixtures" / "examples"
VALID = sorted((EXAMPLES / "valid").iterdir())
INVALID = sorted(file for file in (EXAMPLES / "invalid").iterdir() if file.suffix != ".txt")
TYPES = {PHASES: Flow, STATE: State, CONFIG: Settings}


def format_of(file):
    return FORMATS[file.stem.partition("-")[0]]


def read(format, data):
    value, problems = Reader(format, "f", data if isinstance(data, bytes) else data.encode()).read()
    return problems or TYPES[format].from_json(value)


def flow_with(phase):
    return f"version: 1\nphases:\n  - {phase}\n"


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_schemas_are_draft_2020_12(format, repo):
    printed = repo.cli("schema", format.name).ok()
    assert printed.out == schema_text(format)
    assert printed.json["$schema"] == Draft202012Validator.META_SCHEMA["$id"]
    Draft202012Validator.check_schema(printed.json)


@pytest.mark.parametrize("file", INVALID, ids=lambda file: file.name)
def test_invalid_examples_give_the_problems_written_beside_them(file):
    _, problems = Reader(format_of(file), file.name, file.read_bytes()).read()
    assert [*map(located, problems)] == file.with_suffix(".txt").read_text("utf-8").splitlines()


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
}


@pytest.mark.parametrize("file", VALID, ids=lambda file: file.name)
@pytest.mark.parametrize("saved", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(file, saved):
    clean = read(format_of(file), file.read_bytes())
    assert isinstance(clean, TYPES[format_of(file)])
    assert read(format_of(file), SAVED_AS[saved](file.read_text("utf-8"))) == clean


def test_flow_style_anchors_and_comments_give_the_same_flow():
    plain, terse = (EXAMPLES / "valid" / name for name in ("phases.yml", "phases-flow-style.yml"))
    assert read(PHASES, terse.read_bytes()) == read(PHASES, plain.read_bytes())


@pytest.mark.parametrize("word", ["yes", "no", "off", "2026-10-08", "1_000", "1:30", "مرحلة"])
def test_yaml_1_2_reads_these_as_text(word):
    flow = read(
        PHASES, flow_with(f"id: {word}\n    name: n\n    exit: {{checks: [], artifacts: []}}")
    )
    assert flow.ids == [word]


def test_settings_have_their_defaults_and_their_numbers():
    assert read(CONFIG, "# nothing\n") == Settings.from_json({})
    settings = read(
        CONFIG, "checkTimeoutMs: 0\nmaxDeferDays: 1.5\njobs: 0x10\nverifyCommand: ~\n---\n"
    )
    assert (settings.timeout_ms, settings.max_defer_days) == (120_000, 1.5)
    assert settings.jobs == 16


@pytest.mark.parametrize(
    "path", ["/etc/x", "\\\\host\\x", "c:x", "a/./b", "a\\..\\b", ".", "a/", "a\\", "a\0b", " "]
)
def test_paths_that_leave_the_project_are_refused(path):
    exit = {"checks": [], "artifacts": [path]}
    (problem,) = read(PHASES, flow_with(json.dumps({"id": "a", "name": "a", "exit": exit})))
    assert "must be a path inside the project" in message(problem)


@pytest.mark.parametrize("prefix", ["0100", "01", "010\n", "\u0660\u0661\u0660", "abc"])
def test_a_prefix_is_three_ascii_digits(prefix):
    exit = {"checks": [prefix], "artifacts": []}
    (problem,) = read(PHASES, flow_with(json.dumps({"id": "a", "name": "a", "exit": exit})))
    assert "three ASCII digits" in message(problem)


@pytest.mark.parametrize(
    ("format", "data", "line", "cause"),
    [
        (PHASES, "version: 1.0\nphases: []", 1, "the integer 1, not 1.0"),
        (PHASES, "version: true\nphases: []", 1, "the integer 1, not true"),
        (PHASES, "version:\nphases: {}", 1, "but it is empty"),
        (PHASES, "", 1, "the file must be a map"),
        (PHASES, "version: 1\nx-notes:\n  gap: 0", 3, '"gap" is computed'),
        (PHASES, "version: 1\nphases:\n\t- id: a", 3, "spaces, not tabs"),
        (PHASES, 'a: 1\nb: "C:\\data"', 2, "single quotes"),
        (PHASES, "a: 1\n---\nb: 2", 2, "second YAML document"),
        (PHASES, "```yaml\nversion: 1\n```", 1, "Markdown"),
        (PHASES, "version:\xa01\nphases: []", 2, "no-break space"),
        (STATE, "```json\n{}\n```", 1, "Markdown"),
        (PHASES, "a: *nowhere", 1, "names no anchor"),
        (PHASES, "a: &a\n  - *a", 2, "cycle"),
        (PHASES, "a: !!python/object:os.system x", 1, "is not supported"),
        (PHASES, "a: 1\nb: !!int abc", 2, "is no !!int"),
        (PHASES, "a: !!int true", 1, "is no !!int"),
        (PHASES, "a: !!bool yes", 1, "is no !!bool"),
        (PHASES, "a: !!str [b]", 1, "is no !!str"),
        (PHASES, "a: [!!float 1, !!int '2', !!null '', !!seq [], !!map b]", 1, "is no !!map"),
        (PHASES, "? [a]\n: b", 1, "a key must be text"),
        (PHASES, "<<: 1", 1, "<< takes a map"),
        (PHASES, "a: 1\nb: \x1b[0m", 2, "control character"),
        (PHASES, "a: 1\nb: café".encode("latin-1"), 2, "save the file as UTF-8"),
        (PHASES, "a: 1\n<<<<<<< HEAD\n", 2, "finish the merge by hand"),
        (CONFIG, "projectMarkers: [a]", 1, 'unknown key "projectMarkers"'),
        (CONFIG, "zzz: 1", 1, "known here: version, mode"),
        (CONFIG, "commitPrefix: '--- x'", 1, "does not start with"),
        (STATE, "", 1, "is empty"),
        (STATE, '{\n// note\n"version": 1}', 2, "no comments"),
        (STATE, "{\n'version': 1}", 2, "double quotes"),
        (STATE, '{\n"version": ', 2, "ends before"),
        (STATE, '{\n"version" 1}', 2, "not valid JSON"),
        (STATE, '{\n"version": NaN}', 2, "not a finite number"),
        (STATE, '{"a": [],\n"version": 1e999}', 2, "not a finite number"),
        (STATE, '{\n"version": ' + "9" * 5000 + "}", 2, "not a finite number"),
        (STATE, '{"version": 1, "declared": "a", "history": [],\n"x-a": 1}', 2, "unknown key"),
        (STATE, '{"a":\n' + "[" * 70 + "]" * 70 + "}", 2, "nesting is deeper"),
        (STATE, '{\n<<<<<<< HEAD\n"version": 1}', 2, "phasegate resolve"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_fault_names_its_line_and_cause(format, data, line, cause):
    assert (line, format.code) in [
        (p.line, p.code) for p in read(format, data) if cause in message(p)
    ]


def test_a_flood_of_problems_is_cut_short():
    problems = read(STATE, json.dumps({"version": 1, "declared": "a", "history": [1] * 999}))
    assert len(problems) == MAX_PROBLEMS + 1


def test_entries_that_are_passed_over_keep_the_places_of_the_others():
    good = '{"to": "a", "at": "t", "evidenceSnapshot": []}'
    text = f'{{"version": 1, "declared": "a", "history": [\n{good},\n{good},\n{{"to": 1}}]}}'
    _, problems = Reader(STATE, "f", text.encode()).read(lambda entry: entry["to"] == "a")
    assert {problem.line for problem in problems} == {4}
    assert all("history[2]" in message(problem) for problem in problems)


def test_a_state_is_written_as_the_contract_lays_it_out():
    data = (EXAMPLES / "valid" / "state.json").read_bytes()
    assert read(STATE, data).to_bytes() == data


words = st.text(st.characters(), min_size=1).filter(str.strip) | st.just("\ud800 lone")
defers = st.none() | st.builds(Defer, words, words, words, st.none() | words)
results = st.builds(
    CheckResult,
    *(st.text(), st.text(), st.integers(-1, 255), st.sampled_from(Status), st.text(), st.text()),
    *(st.floats(0, 1e9), words, st.none() | words),
)
entries = st.builds(
    Entry, st.none() | words, words, words, st.tuples(results), defers, st.none() | words
)


@given(st.builds(State, words, st.lists(entries, max_size=3).map(tuple), defers))
def test_a_state_survives_a_write_and_a_read(state):
    assert read(STATE, state.to_bytes()) == state


@st.composite
def damaged_examples(draw):
    data = draw(st.sampled_from(VALID + INVALID)).read_bytes()
    start = draw(st.integers(0, len(data)))
    patch = draw(st.binary(max_size=4) | st.text('[]{}:,"&*!|>-#\n\\ ', max_size=4).map(str.encode))
    return data[:start] + patch + data[start + draw(st.integers(0, 20)) :]


@pytest.mark.parametrize("format", TYPES, ids=lambda format: format.name)
@given(st.binary() | damaged_examples())
def test_any_bytes_give_a_document_or_coded_problems(format, data):
    result = read(format, data)
    assert isinstance(result, TYPES[format]) or all(
        problem.code == format.code and problem.line >= 1 and problem.column >= 1
        for problem in result
    )


json_values = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


@given(json_values, st.sampled_from([None, 0, 2]))
def test_a_json_position_is_where_the_value_or_its_key_stands(value, indent):
    def walk(value, pointer):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in items:
            yield (*pointer, key), key if isinstance(key, str) else item
            if isinstance(item, dict | list):
                yield from walk(item, (*pointer, key))

    text = json.dumps([value], indent=indent)
    expected = dict(walk([value], ()))
    for pointer, (line, column) in json_syntax.positions(text, expected).items():
        rest = "\n".join(text.split("\n")[line - 1 :])[column - 1 :]
        assert json.JSONDecoder().raw_decode(rest)[0] == expected[pointer]
