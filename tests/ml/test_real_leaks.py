"""Leaks that people really make are found, and coincidences are not taken for them."""

import io

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image, ImageOps

from phasegate_hooks.ml.leaks import equal_rows, near_copies
from tests.ml.support import check, splits, write

PARQUET = ("parquet", "parquet")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def columns_of(rows):
    """The last is the target."""
    return {f"f{n}": it for n, it in enumerate(rows.T[:-1])} | {"y": rows[:, -1]}


def leakage(train, test, options=None, **ml):
    return check(
        "leakage", options, data=splits(columns_of(train), columns_of(test), PARQUET), **ml
    )


def split_at_random(rows, options=None):
    rows = np.random.default_rng(1).permutation(rows)
    return leakage(rows[len(rows) // 5 :], rows[: len(rows) // 5], options)


def discrete(random, size=600, values=(12, 8, 6, 4)):
    return np.column_stack(
        [random.integers(values, size=(size, len(values))), random.random(size) < 0.25]
    )


def continuous(random, size=300):
    return np.column_stack([random.normal(5, 1, size=(size, 4)), random.integers(2, size=size)])


@pytest.mark.parametrize("pool", [10**6, 1])
def test_rows_that_are_equal_by_chance_are_counted_and_pass(random, pool, monkeypatch):
    monkeypatch.setattr(equal_rows, "_POOL_CELLS", pool)
    rows = discrete(random, 8000, (20, 20, 10, 10))
    known = {*map(tuple, rows[1000:, :-1].tolist())}
    expected = sum(tuple(row) in known for row in rows[:1000, :-1].tolist())
    assert (
        leakage(rows[1000:], rows[:1000]).passes("Equal by chance")["leaked_rows"] == expected > 0
    )


def test_one_hot_columns_and_a_lone_category_coincide_too(random):
    rows = discrete(random)
    encoded = [np.eye(size)[rows[:, n]] for n, size in enumerate((12, 8, 6, 4))]
    split_at_random(np.column_stack([*encoded, rows[:, -1]])).passes("Equal by chance")
    split_at_random(rows[:, -2:]).passes("Equal by chance")


def test_copies_among_coincidences_fail(random):
    rows = discrete(random)
    leakage(rows[100:], rows[:200]).fails("same features", "far less often")
    rare = rows[rows[:, -1] == 1]
    split_at_random(np.vstack([rows, rare, rare])).fails("same features", "oversampling")
    split_at_random(np.vstack([rows, rows, rows])).fails("same features", "labels agree")
    odd = [[77, 78, 79, 80, 0]]
    train, test = (np.vstack([it, odd]) for it in (rows[100:], rows[:100]))
    leakage(train, test).fails("same features", "too rare")


def test_one_copy_of_continuous_features_fails_though_train_has_others(random):
    rows = continuous(random)
    result = leakage(np.vstack([rows[50:], rows[100:]]), rows[:51])
    result.fails("1 row", "test.parquet row 51", "continuous features do not coincide")


def interpolated(rows, random):
    distances = np.linalg.norm(rows[:, np.newaxis, :-1] - rows[:, :-1], axis=2)
    others = rows[distances.argsort(axis=1)[:, 1]]
    return rows + random.random((len(rows), 1)) * (others - rows)


MADE_BY = {
    "noise": lambda rows, random: rows + random.normal(0, 0.02, rows.shape),
    "scaling": lambda rows, random: rows * random.uniform(0.7, 1.3, (len(rows), 1)),
    "interpolation": interpolated,
}


@pytest.mark.parametrize("way", MADE_BY)
def test_rows_made_from_others_before_the_split_fail(random, way):
    rows = continuous(random)
    made = np.column_stack([MADE_BY[way](rows, random)[:, :-1], rows[:, -1]])
    result = split_at_random(np.vstack([rows, made]))
    assert result.fails("seem made from rows of", f"made by {way}")["leaked_near_copies"] > 30
    split_at_random(np.vstack([rows, made]), {"allow": {"near_copies": 1}}).passes("Allowed")
    train = np.vstack([rows[60:], MADE_BY[way](rows[60:], random)])
    assert leakage(train, rows[:60]).passes("near copies)")["leaked_near_copies"] == 0


def test_a_sample_says_so_and_finds_copies_in_any_block(random, monkeypatch):
    monkeypatch.setattr(near_copies, "_MOST_PROBES", 100)
    monkeypatch.setattr(near_copies, "_ROWS_AT_ONCE", 100)
    rows = continuous(random, 400)
    result = leakage(rows, rows + 1e-3).fails("400 rows", "a seeded sample of 100 rows")
    assert result["leaked_near_copies"] == 400


def test_rows_that_share_some_values_and_nearly_share_another_are_no_near_copies(random):
    ages, decks = random.integers(25, size=(2, 600))
    rows = np.column_stack([ages, decks, random.lognormal(0, 3, 600), ages % 2])
    split_at_random(rows).passes("near copies)")


def test_features_that_follow_from_one_are_no_near_copies(random):
    x = random.uniform(1, 9, 500)
    rows = np.column_stack([x, 2 * x, x**2, np.log(x), x > 5])
    split_at_random(rows).passes("near copies (fewer than three")


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("PassengerId", np.arange(40) ** 2),
        ("customer_id", [f"{n}x" for n in range(40)]),
        ("ref", [f"C-{n:05}" for n in range(40)]),
        ("n", np.arange(40)),
    ],
)
def test_an_id_that_nobody_declared_hides_no_copy(random, name, ids):
    rows = continuous(random, 20)
    data = splits(*(columns_of(rows) | {name: it} for it in (ids[:20], ids[20:])))
    check("leakage", data=data).fails("20 rows", f'Only names the rows, so not compared: "{name}"')


TIMES = np.datetime64("2024-03-01T00:00:00") + np.arange(300) * np.timedelta64(61, "s")
NAMES = np.array(
    [f"{first} {last}" for first in "ABCDEFGHIJKLMNO" for last in "abcdefghijklmnopqrst"]
)


@pytest.mark.parametrize("formats", [("csv", "csv"), PARQUET])
@pytest.mark.parametrize("stamps", [TIMES, NAMES], ids=["times", "names"])
def test_a_column_that_never_repeats_hides_no_copy(random, stamps, formats):
    def judged(rows):
        columns = columns_of(rows) | {"seen": stamps}
        parts = (
            {name: cells[part] for name, cells in columns.items()} for part in np.s_[:240, 240:]
        )
        return check("leakage", data=splits(*parts, formats))

    rows = continuous(random)
    judged(rows).passes()
    rows[-3:] = rows[:3]
    judged(rows).fails("3 rows", 'could hide a copy, so not compared: "seen"')
    # Thirty shops, say, whose numbers are the same at each visit.
    judged(rows[np.arange(300) % 30]).passes('a copy that differs in it is not found: "seen"')


def test_a_row_with_its_undeclared_id_is_no_coincidence(random):
    columns = columns_of(discrete(random)) | {"user_id": np.arange(600) + 1000}
    parts = ({name: it[rows] for name, it in columns.items()} for rows in np.s_[100:, :101])
    check("leakage", data=splits(*parts)).fails("same features", "ids are equal too")


def test_a_pass_names_what_it_did_not_compare():
    def rows(start):
        return {"a": [start, start + 1], "day": ["2024-03-25"] * 2, "shop_id": [1, 1], "y": [0, 1]}

    data = splits(rows(0), rows(2))
    result = check("leakage", data=data).passes("groups (no columns.group)")
    result.passes(
        'a time, and was not compared as one: "day"',
        'group, and was not compared as one: "shop_id"',
    )
    result = check("leakage", data=data, columns={"group": "shop_id", "time": "a"})
    result.fails("a group that is also in", "in a forecast it is normal", "allow: {groups: 1}")


def texts(old, new, **ml):
    return check(
        "leakage", data=splits(*({"t": it, "y": [0] * len(it)} for it in (old, new))), **ml
    )


@pytest.mark.parametrize(
    ("first", "second", "other"),
    [
        (
            "今天天气很好我们去公园散步吧",
            "今天天气很好他们去公园散步吧",
            "这家餐厅的菜非常好吃价格也便宜",
        ),
        (
            "วันนี้อากาศดีมากเราไปเดินเล่นที่สวนกันเถอะ",
            "วันนี้อากาศดีมากเราไปเดินเล่นที่สวนกับเถอะ",
            "ร้านอาหารนี้อร่อยมากและราคาไม่แพงเลย",
        ),
    ],
)
def test_scripts_without_spaces_have_near_duplicates(first, second, other):
    texts([first], [other, second]).fails("1 row", "Is prose, so compared", "test.csv row 2")


def test_a_shared_instruction_makes_no_duplicates_and_hides_none(random):
    def words(count):
        return " ".join(f"w{n}" for n in random.integers(5000, size=count))

    before, after = words(150), words(50)
    own = [words(15) for _ in range(90)]
    old, new = ([f"{before} {it} {after}" for it in some] for some in (own[:60], own[60:]))
    texts(old, new, columns={"text": "t"}).passes("Wording that many texts share")
    new[7] = f"{before} {own[3]} indeed {after}"
    texts(old, new, columns={"text": "t"}).fails("1 row", "test.csv row 8")


@pytest.fixture
def pictures(random):
    noise = random.integers(256, size=(4, 6, 6, 3), dtype=np.uint8)
    return [Image.fromarray(it).resize((96, 96), Image.Resampling.BICUBIC) for it in noise]


def encoded(image, format="PNG", **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def test_resized_and_encoded_images_are_near_duplicates(pictures):
    def saved(path, image, **options):
        write(path, encoded(image, "JPEG" if path.endswith("jpg") else "PNG", **options))

    for n, picture in enumerate(pictures[:3]):
        saved(f"train/a/{n}.png", picture)
    saved("test/a/new.png", pictures[3])
    for n, split in enumerate(("train", "test")):
        saved(f"{split}/a/blank.png", Image.new("L", (9, 9), n))
    saved("test/a/huge.png", Image.new("1", (8000, 8000)))
    write("test/a/cut.jpg", b"\xff\xd8\xff\xe0\0\x10JFIF")
    ml = {"data": {"train": "train", "test": "test"}}
    check("leakage", **ml).passes("bytes alone, in 2 rows: test/a/cut.jpg, test/a/huge.png")
    saved("test/a/small.png", pictures[0].resize((40, 40)))
    saved("test/a/lossy.jpg", pictures[1], quality=60)
    check("leakage", **ml).fails("2 rows", "Where: test/a/lossy.jpg, test/a/small.png")


def test_flipped_images_are_near_duplicates(pictures):
    for n, picture in enumerate(pictures[:3]):
        write(f"train/a/{n}.png", encoded(picture))
    write("test/a/new.png", encoded(ImageOps.mirror(pictures[3])))
    write("test/a/mirrored.jpg", encoded(ImageOps.mirror(pictures[0]), "JPEG"))
    write("test/a/upside-down.png", encoded(ImageOps.flip(pictures[1])))
    result = check("leakage", data={"train": "train", "test": "test"})
    result.fails("2 rows", "Where: test/a/mirrored.jpg, test/a/upside-down.png")


@pytest.mark.parametrize("format", ["parquet", "arrow"])
@pytest.mark.parametrize("cell", [lambda it: it, lambda it: {"bytes": it, "path": "a.png"}])
def test_images_inside_a_table_are_compared_like_files(pictures, cell, format):
    def with_test(*images):
        train, test = (
            {"image": [*map(cell, it)], "width": np.arange(len(it)) + start, "y": [0] * len(it)}
            for start, it in ((0, [b"cut", *map(encoded, pictures[:3])]), (9, images))
        )
        return check("leakage", data=splits(train, test, (format, format)))

    new = encoded(pictures[3])
    with_test(new, None).passes(f"in 1 row: train.{format} row 1", "rows, near-duplicates)")
    copies = encoded(pictures[0]), encoded(pictures[1].resize((40, 40)), "JPEG")
    with_test(new, *copies).fails("2 rows", f"Where: test.{format} rows 2, 3")


def test_masks_placeholders_and_missing_images_are_no_copies(pictures):
    placeholder, mask, *photos = map(encoded, pictures)
    train, test = (
        {"mask": [mask] * (n + 3), "image": [photo, None, None, *[placeholder] * n]}
        | {"price": np.arange(n + 3) + 100 / n}
        for n, photo in zip((11, 3), photos, strict=True)
    )
    in_files(train, test).passes('only "image" is compared by itself')


def test_images_that_a_table_only_names_are_not_compared_by_name(pictures):
    paths = [write(f"images/{n}.png", encoded(pictures[n % 3])) for n in range(4)]
    kind = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    train, test = (
        {"image": pa.array([{"path": it} for it in some], kind), "y": [0, 1]}
        for some in (paths[:2], paths[2:])
    )
    data = splits(train, test, PARQUET)
    check("leakage", data=data).fails('"image" holds names of files')
    data = {split: {"path": path, "files": "images"} for split, path in data.items()}
    check("leakage", data=data, columns={"file": "image"}).fails("1 row")


START = 1_700_000_000_000_000_000


@pytest.mark.parametrize(
    "spelt",
    [
        lambda n: pa.array([START + n], pa.timestamp("ns")),
        lambda n: pa.array([START + n], pa.timestamp("ns", "UTC")),
        lambda n: [START + n],
        lambda n: [f"2023-11-14T22:13:20.000000{n}Z"],
    ],
)
def test_times_differ_by_nanoseconds(spelt):
    def result(earlier, later):
        data = splits(*({"t": spelt(it), "y": [0]} for it in (earlier, later)), PARQUET)
        return check("leakage", data=data, columns={"time": "t"})

    result(601, 602).passes()
    result(602, 601).fails("not after")
    result(601, 601).fails("2 problems", "not after")


@pytest.mark.parametrize("formula", [np.add, np.subtract, np.multiply, np.divide])
@pytest.mark.parametrize("width", [4, 150])
def test_a_formula_that_gives_the_target_is_named(random, formula, width):
    rows = random.choice([-1, 1], (100, width)) * random.uniform(1, 2, (100, width))
    rows[:, -1] = formula(rows[:, 0], rows[:, 2]).round(4)
    rows[:9, :2] = np.nan
    ml = {"data": {"train": write("train.parquet", columns_of(rows))}, "task": "regression"}
    check("target-leakage", **ml).fails('of "f0", "f2" gives the target exactly')
    if width == 4:
        check("target-leakage", {"except": ["f0"]}, **ml).fails("exactly", 'except: ["f0", "f2"]')
        check("target-leakage", {"except": ["f0", "f2"]}, **ml).passes()


def test_a_sum_of_several_is_found_but_a_good_fit_is_no_formula(random):
    rows = random.normal(size=(200, 7))
    rows[:, -1] = rows[:, [0, 1, 3, 5]].sum(axis=1)
    ml = {"data": {"train": write("train.csv", columns_of(rows))}, "task": "regression"}
    check("target-leakage", **ml).fails('of "f0", "f1", "f3", "f5" gives')
    rows[:, -1] += random.normal(0, 0.1, 200)
    write("train.csv", columns_of(rows))
    check("target-leakage", **ml).passes()


def test_a_group_that_gives_the_target_away_is_to_be_declared():
    write("train.csv", {"patient": np.arange(200) // 10, "y": np.arange(200) // 10 % 2})
    assert "ignore" not in check("target-leakage").fails('"patient" alone', "columns.group").text


def in_files(train, test, formats=PARQUET, uses="leakage", options=None, **ml):
    """Each is a map of columns, and gets a target."""
    size = (len(next(iter(it.values()))) for it in (train, test))
    tables = ({"y": np.arange(n) % 2} | it for n, it in zip(size, (train, test), strict=True))
    return check(uses, options, data=splits(*tables, formats), **ml)


@pytest.mark.parametrize(
    ("format", "saved"),
    [
        ("parquet", lambda it: it.astype(np.float32)),
        ("jsonl", lambda it: it.round(10).tolist()),
        ("csv", lambda it: str(it.tolist())),
        ("csv", lambda it: str(it.astype(np.float32))),
    ],
)
def test_a_copied_embedding_is_found_however_it_was_saved(random, format, saved):
    vectors = random.normal(size=(60, 32))

    def with_test(rows):
        test = {"e": [*map(saved, vectors[rows])]}
        return in_files({"e": [*vectors[:40]]}, test, ("parquet", format))

    with_test(slice(40, 60)).passes('compared only as a whole: "e"')
    with_test(slice(36, 60)).fails("4 rows", "rows 1, 2, 3, 4\n")


@pytest.mark.parametrize("decimals", [4, 6, 10])
def test_a_copy_is_found_in_a_split_that_was_saved_with_fewer_decimals(random, decimals):
    rows = np.c_[random.normal(size=(150, 3)) / 30, np.arange(150) % 2]
    leakage(rows[:100], rows[100:].round(decimals)).passes()
    leakage(rows[:100], rows[99:].round(decimals)).fails("1 row", "test.parquet row 1\n")


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
def test_the_fields_of_an_object_are_features(random, format):
    values = random.normal(size=(80, 3)).tolist()

    def row(n, source):
        return {"a": values[n][0], "b/c": values[n][1], "in": {"d": values[n][2], "from": source}}

    train = {"o": [row(n, f"page {n}") for n in range(60)]}
    test = {"o": [dict(reversed(row(n, f"copy {n}").items())) for n in range(58, 80)]}
    both = train, test, (format, format)
    in_files(*both).fails("2 rows", 'so not compared: "o.in.from"')
    in_files(*both, columns={"ignore": ["o.in.from"]}).fails("2 rows")
    both = {"o": [row(n, "ab"[n % 2]) for n in range(60)], "x": range(60)}, *both[1:]
    in_files(*both, "target-leakage").fails('"o.in.from" alone removes 100.0%')
    in_files(*both, "target-leakage", {"except": ["o"]}).passes()


def test_a_url_hides_no_copy(random):
    rows = np.c_[random.normal(size=(80, 3)), np.zeros(80)]
    train, test = (
        columns_of(some) | {"url": [f"https://{host}.example/{n}" for n in range(len(some))]}
        for host, some in (("a", rows[:60]), ("b", rows[58:]))
    )
    in_files(train, test).fails("2 rows", 'Only names the rows, so not compared: "url"')


def test_a_sound_inside_a_table_is_a_copy_whatever_else_its_row_says():
    train, test = (
        {"clip": [{"bytes": b"RIFF%d" % n} for n in some], "rate": [n + start for n in some]}
        for start, some in ((0, range(20)), (50, range(19, 30)))
    )
    in_files(train, test).fails("1 row", "has a near-duplicate")


def test_drift_does_not_vouch_for_what_it_cannot_compare(random):
    train, test = ({"e": [*random.normal(mean, size=(40, 4))]} for mean in (0, 5))
    in_files(train, test, uses="drift").passes('hardly repeat: "e"', "no feature could be")
    train, test = (it | {"x": range(40)} for it in (train, test))
    in_files(train, test, uses="drift").passes(
        'none of 1 feature has drifted: at most 0.0000, for "x"'
    )


def test_a_field_can_have_a_role():
    train, test = (
        {"meta": [{"user": f"u{n // 2}", "n": n / 7} for n in some]}
        for some in (range(21), range(21, 40))
    )
    in_files(train, test).passes('Looks like a group, and was not compared as one: "meta.user"')
    in_files(train, test, columns={"group": "meta.user"}).fails("1 row", "has a group")


def test_a_key_that_only_later_rows_have_is_not_lost():
    rows = [{"a": n % 3} | ({"leak": n % 2} if n > 1000 else {}) for n in range(30_000)]
    found = in_files({"o": rows}, {"o": rows[:2]}, ("jsonl", "jsonl"), "target-leakage")
    found.fails('"o" alone removes')


def test_numbers_are_not_rounded_until_they_coincide(random):
    rows = np.c_[random.normal(size=(900, 3)) / 10_000, np.zeros(900)]
    assert leakage(rows[:800], rows[800:].round(4))["leaked_rows"] == 0
    times = [[1_700_000_000 + n, 1_700_000_001 + n] for n in range(60)]
    assert in_files({"t": times[:40]}, {"t": times[40:]}, ("parquet", "jsonl"))["leaked_rows"] == 0


@pytest.mark.parametrize(("lowest", "unit"), [(1, 1), (40, 0.0731)])
def test_on_a_grid_rows_lie_on_lines_and_rays_by_chance(random, lowest, unit):
    rows = np.column_stack([random.integers(lowest, lowest + 25, (5000, 3)) * unit, np.ones(5000)])
    rows[::2, -1] = 0
    assert leakage(rows[500:], rows[:500])["leaked_near_copies"] == 0


@pytest.mark.parametrize("way", ["scaling", "interpolation"])
def test_on_a_grid_rows_made_from_test_rows_still_fail(random, way):
    rows = np.column_stack([random.integers(1, 60, (600, 3)), random.integers(2, size=600)])
    made = np.column_stack([MADE_BY[way](rows, random)[:, :-1], rows[:, -1]])
    split_at_random(np.vstack([rows, made])).fails("rows of", f"made by {way}")
    if way == "scaling":
        leakage(np.vstack([rows[100:], made]), rows[:100]).fails("seem made", "by scaling")
