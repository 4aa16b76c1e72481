import random

import pytest

from tests.ml.support import check, write

RANDOM = random.Random(0)


def words(count):
    return " ".join(f"word{RANDOM.randrange(3000)}" for _ in range(count))


def contamination(documents, items, options=None, format="jsonl"):
    data = {"train": write(f"train.{format}", {"doc": documents})}
    data["test"] = write("test.jsonl", {"q": items})
    return check("contamination", options, data=data, columns={"text": "q"})


def chat(*turns):
    roles = ("system", "user", "assistant")
    return [{"role": role, "content": it} for role, it in zip(roles, turns, strict=True)]


@pytest.mark.parametrize("coverage", [0, 0.5, 0.9])
def test_the_count_equals_a_naive_one(coverage):
    def covered(item, document):
        own = item.split()
        starts = [
            n for n in range(len(own) - 7) if f" {' '.join(own[n : n + 8])} " in f" {document} "
        ]
        return len({start + n for start in starts for n in range(8)}) / len(own)

    items = [words(RANDOM.randint(8, 30)) for _ in range(60)]
    pieces = [
        " ".join(it.split()[RANDOM.randrange(6) :][: RANDOM.randint(6, 30)]) for it in items * 2
    ]
    documents = [f"{words(RANDOM.randrange(3))} {piece}".strip() for piece in pieces]
    expected = sum(any(covered(item, it) > coverage for it in documents) for item in items)
    assert (
        0 < contamination(documents, items, {"coverage": coverage})["contaminated"] == expected < 60
    )


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_an_item_is_found_in_a_chat_however_it_is_typed(format):
    items = [
        "What's the café's price, in euros, for two large cups of tea?",
        "Two plus two?",
        words(9),
    ]
    items += ["今天天气很好我们去公园散步吧", "Three plus"]
    typed = "Say:\nWHAT\u2019S  the CAFE\u0301s price \u2014 in euros\tfor two large cups of tea"
    chats = [
        chat(items[2], it, "no")
        for it in ("Three plus one", typed, "two PLUS two", f"他说{items[3]}。")
    ]
    result = contamination(chats, items, format=format)
    result.fails(
        "3 items", f"test.jsonl rows 1, 2, 4, in train.{format} rows 2, 3, 4", "allow: 0.6"
    )
    assert "tea" not in result.text.replace("instead", "")
    contamination(chats, items, {"allow": 0.6}, format).passes("as allowed")


def test_a_shared_instruction_flags_no_item_and_hides_none():
    instruction, own = words(200), [words(12) for _ in range(40)]
    documents, items = ([f"{instruction} {it}" for it in some] for some in (own[:20], own[20:]))
    contamination(documents, items).passes("none of 20 items")
    contamination([*documents, f"{words(50)} {own[25]} {words(50)}"], items).fails(
        "1 item", "row 6"
    )


def test_the_answer_of_a_test_chat_is_no_part_of_its_item():
    question = words(10)
    contamination([f"{question} other"], [chat("Be brief", question, words(40))]).fails("1 item")


def test_comparing_no_text_is_a_failure():
    contamination([None], [words(9)]).fails("has no text")
    contamination([words(9)], ["?!"]).fails("has no words")


def test_an_item_is_found_in_a_chat_that_python_printed_into_a_csv():
    items = ["\n".join(words(3) for _ in range(5)), "What's two plus two?", words(12), words(12)]
    chats = [str(chat(items[2], it, "no")) for it in items[:2]]
    contamination(chats, items, format="csv").fails("2 items", "test.jsonl rows 1, 2, in")


def test_a_long_answer_does_not_hide_its_question():
    test = {"question": [words(12) for _ in range(5)], "answer": [words(60) for _ in range(5)]}
    train = {"doc": [f"{test['question'][1]} {words(60)}"]}
    data = {"train": write("train.jsonl", train), "test": write("test.jsonl", test)}
    check("contamination", data=data).fails("1 item", "test.jsonl row 2,")


def test_a_pass_says_how_many_items_are_too_short_to_find_inside_a_text():
    contamination([words(20)], [words(3), words(7), words(8)]).passes("their own in 2 items")
