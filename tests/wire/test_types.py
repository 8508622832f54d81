"""Hashes and CDR, against recordings of ROS 2 Jazzy and against rosbags."""

import json
import math
import random
import struct

import numpy as np
import pytest
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore
from support.client import REPO
from support.types_driver import PROBE_MSGS, Refused, TypesDriver, recording, same

RECORDED = [json.loads(line) for line in (REPO / "tests/data/cdr.jsonl").read_text().splitlines()]
AWKWARD = "probe_msgs/msg/Awkward"
TWIST = "geometry_msgs/msg/Twist"


@pytest.fixture(scope="module")
def driver():
    with TypesDriver(PROBE_MSGS) as process:
        yield process


def test_recorded_hashes(driver):
    recorded = dict(map(str.split, (REPO / "tests/data/type-hashes.txt").read_text().splitlines()))
    assert len(recorded) == 448
    assert {name: driver.find(name)["hash"] for name in recorded} == recorded


def test_recorded_messages_both_ways(driver):
    assert len(RECORDED) == 45
    for case in RECORDED:
        name, value, clean = case["type"], case["value"], bytes.fromhex(case["cdr_clean"])
        shown = driver.decode(name, bytes.fromhex(case["cdr"]))
        assert same(shown, value), (name, shown)
        assert driver.to_cdr(name, value) == clean, name
        if "null" not in json.dumps(shown):
            assert driver.to_cdr(name, shown) == clean, name


def test_omitted_fields_take_the_defaults_that_rclpy_gives(driver):
    untouched = next(case for case in RECORDED if case["type"] == AWKWARD)
    for nothing in ("{}", "", "null", '"{}"'):
        assert driver.to_cdr(AWKWARD, nothing).hex() == untouched["cdr_clean"]


def test_published_vectors(driver):
    vectors = json.loads(recording("reference/wire-vectors.json"))
    for item in vectors["hashes_published"]["items"]:
        if not item["type"].startswith("rmw_dds_common/"):
            assert driver.find(item["type"])["hash"] == item["hash"]
    for item in vectors["hashes_known_wrong"]:
        with pytest.raises(Refused, match="differs"):
            driver.find(item["claimed_for"], hash=item["hash"])
    for item in vectors["cdr_constructed"]["items"]:
        assert driver.to_cdr(item["type"], item["value"]).hex() == item["hex"]
    for item in vectors["cdr_constructed"]["items"] + vectors["cdr_published"]["items"]:
        ours = driver.decode(item["type"], driver.to_cdr(item["type"], item["value"]))
        assert driver.decode(item["type"], bytes.fromhex(item["hex"])) == ours, item["type"]


def random_primitive(rng, kind, bound):
    if kind == "bool":
        return rng.random() < 0.5
    if kind == "string":
        return "".join(rng.choices('ab "\\\né✓🤖', k=rng.randrange(min(8, (bound or 99) // 4 + 1))))
    if kind.startswith("float"):
        number = rng.choice([0.0, -0.0, rng.uniform(-9, 9), 10 ** rng.uniform(-44, 38)])
        return float(np.dtype(kind).type(number))
    limits = np.iinfo(kind)
    return rng.choice([limits.min, limits.max, rng.randint(limits.min, limits.max)])


def random_value(rng, store, node):
    """One value twice: for rosbags, and as JSON."""
    form, detail = node
    if form == Nodetype.NAME:
        pairs = {key: random_value(rng, store, field) for key, field in store.fielddefs[detail][1]}
        plain = {key: pair[1] for key, pair in pairs.items() if "needs_at_least_one" not in key}
        return store.types[detail](*(pairs[key][0] if plain else 0 for key in pairs)), plain
    if form == Nodetype.BASE:
        number = random_primitive(rng, kind_of(node), detail[1])
        return (number - 256 if detail[0] == "byte" and number > 127 else number), number
    item, size = detail
    count = size if form == Nodetype.ARRAY else rng.randint(0, min(size or 3, 3))
    pairs = [random_value(rng, store, item) for _ in range(count)]
    plain = [pair[1] for pair in pairs]
    if item[0] == Nodetype.BASE and kind_of(item) != "string":
        return np.array(plain, dtype=kind_of(item)), plain
    return [pair[0] for pair in pairs], plain


def kind_of(node):
    return "uint8" if node[1][0] in ("byte", "char") else node[1][0]


@pytest.mark.parametrize("distro", ["humble", "jazzy", "kilted"])
def test_random_messages_of_every_standard_type_agree_with_rosbags(driver, distro):
    store = get_typestore(Stores[f"ROS2_{distro.upper()}"])
    names = sorted(set(store.types) & set(driver.ask("list")["names"]))
    assert len(names) > 135
    rng = random.Random(distro)
    for name in names * 2:
        theirs, plain = random_value(rng, store, (Nodetype.NAME, name))
        little = bytes(store.serialize_cdr(theirs, name, little_endian=True))
        big = bytes(store.serialize_cdr(theirs, name, little_endian=False))
        assert driver.to_cdr(name, plain, distro=distro) == little, name
        assert same(driver.decode(name, little, distro=distro), plain), name
        assert same(driver.decode(name, big, distro=distro), plain), name


def test_every_truncation_is_refused(driver):
    for case in RECORDED:
        whole = bytes.fromhex(case["cdr_clean"])
        for size in range(len(whole) if case["value"] else 4):
            with pytest.raises(Refused):
                driver.decode(case["type"], whole[:size])


@pytest.mark.parametrize("count", [17, 2**31 - 1, 2**31, 2**32 - 1])
@pytest.mark.parametrize("kind", ["string", "wstring", "uint8[]", "float64[]", "string[]", "E[]"])
def test_a_count_larger_than_its_payload_is_refused(driver, kind, count):
    learnt = driver.learn(f"{kind} data\n===\nMSG: acme/E\n")
    with pytest.raises(Refused):
        cdr = b"\0\1\0\0" + struct.pack("<I", count) + bytes(16)
        driver.decode(learnt["name"], cdr, hash=learnt["hash"])


def test_damaged_messages_give_json_or_an_error(driver):
    rng = random.Random(7)
    outcomes = set()
    for case in rng.choices(RECORDED, k=1500):
        cdr = bytearray.fromhex(case["cdr_clean"])
        for _ in range(2):
            cdr[rng.randrange(len(cdr))] = rng.choice([0, 1, 2, 0x7F, 0x80, 0xFF])
        try:
            outcomes.add(type(driver.decode(case["type"], bytes(cdr))))
        except Refused:
            outcomes.add(Refused)
    assert outcomes == {dict, Refused}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (TWIST, '{"linar":{"x":1}}', "unknown field 'linar'.*Did you mean linear"),
        (TWIST, '{"linear":{"w":1}}', "unknown field 'linear.w'.*has x, y, z"),
        (TWIST, '{"linear":{"x":1,"y":0,"x":2}}', "'linear.x'.*twice"),
        (TWIST, '{"linear":0.5}', r"'linear'.*an object \(x, y, z\), not 0.5"),
        (TWIST, '{"linear":[1,0,0]}', "'linear'.*an object"),
        (TWIST, '{"linear":null}', "'linear'.*not null"),
        (TWIST, '{"linear":{"x":null}}', "'linear.x'.*NaN.*not null"),
        (TWIST, '{"linear":{"x":true}}', "'linear.x'.*a number"),
        (TWIST, '{"linear":{"x":""}}', "'linear.x'.*a number"),
        (TWIST, '{"linear":{"x":"0,5"}}', "'linear.x'.*a number"),
        (TWIST, '{"linear":{"x":"1e999"}}', "'linear.x'.*a number"),
        (TWIST, '{"linear":{"x":1e999}}', "out of range"),
        (TWIST, "[]", "Twist must be an object"),
        ("std_msgs/Empty", '{"data":1}', "unknown field 'data'.*no fields"),
        (AWKWARD, '{"flag":1}', "'flag'.*true or false"),
        (AWKWARD, '{"flag":"yes"}', "'flag'.*true or false"),
        (AWKWARD, '{"i8":128}', "'i8'.*from -128 to 127, not 128"),
        (AWKWARD, '{"i8":-129}', "from -128 to 127"),
        (AWKWARD, '{"i8":1.5}', "whole number"),
        (AWKWARD, '{"i8":true}', "whole number"),
        (AWKWARD, '{"i8":NaN}', "whole number"),
        (AWKWARD, '{"u16":-1}', "from 0 to 65535"),
        (AWKWARD, '{"one_byte":256}', "from 0 to 255"),
        (AWKWARD, '{"i64_max":9223372036854775808}', "to 9223372036854775807"),
        (AWKWARD, '{"i64_min":-9223372036854775809}', "from -9223372036854775808"),
        (AWKWARD, '{"i64_max":9007199254740993.0}', "whole number"),
        (AWKWARD, '{"u64_max":18446744073709551616}', "to 18446744073709551615"),
        (AWKWARD, '{"f32":1e39}', "'f32'.*3.4e38"),
        (AWKWARD, '{"text":5}', "'text'.*a string"),
        (AWKWARD, r'{"text":"a\u0000b"}', "'text'.*NUL"),
        (AWKWARD, '{"bounded_text":"éééééé"}', "'bounded_text'.*at most 10 bytes, not 12"),
        (AWKWARD, '{"fixed_ints":[1]}', "'fixed_ints'.*exactly 3 items, not 1"),
        (AWKWARD, '{"fixed_ints":[]}', "exactly 3 items, not 0"),
        (AWKWARD, '{"bounded_ints":[1,2,3,4,5]}', "at most 4 items, not 5"),
        (AWKWARD, '{"doubles":1.0}', "'doubles'.*a list"),
        (AWKWARD, '{"names":"a"}', "'names'.*a list"),
        (AWKWARD, '{"blob":"not base64!"}', "'blob'.*base64"),
        (AWKWARD, '{"blob":[1,256]}', r"'blob\[1\]'.*from 0 to 255"),
        (AWKWARD, '{"fixed_blob":"AAA="}', "exactly 4 items, not 2"),
        (AWKWARD, '{"inners":[{},{"samples":[0,"x"]}]}', r"'inners\[1\].samples\[1\]'"),
        (AWKWARD, '{"stamp":{"secs":1}}', "'stamp.secs'.*Did you mean sec"),
        (AWKWARD, '{"stamp":"today"}', "'stamp'.*\"now\""),
        (AWKWARD, '{"span":"now"}', "'span'.*an object"),
        ("probe_msgs/Wide", '{"short_text":"🤖🤖🤖"}', "at most 5 UTF-16 units, not 6"),
    ],
)
def test_a_bad_message_is_refused_with_its_path(driver, name, text, expected):
    for write in (driver.to_cdr, driver.to_json):
        with pytest.raises(Refused, match=expected):
            write(name, text)


@pytest.mark.parametrize(
    ("loose", "exact"),
    [
        ({"f64": " 0.5 ", "f32": 2}, {"f64": 0.5, "f32": 2.0}),
        ({"i8": "-3", "u16": 1e3, "pad_a": "2.0"}, {"i8": -3, "u16": 1000, "pad_a": 2}),
        ({"u64_max": "18446744073709551614"}, {"u64_max": 2**64 - 2}),
        ({"flag": "False", "flags": ["true"]}, {"flag": False, "flags": [True]}),
        ({"inner": '{"tag": "4"}', "longs": "[1, 2]"}, {"inner": {"tag": 4}, "longs": [1, 2]}),
        ({"bytes": "AQI=", "bounded_blob": "AQI="}, {"bytes": [1, 2], "bounded_blob": [1, 2]}),
        ({"doubles": ["NaN", "-Infinity"]}, {"doubles": [math.nan, -math.inf]}),
        ({"f64": 1.0, "flag": False}, {"flag": False, "f64": 1.0}),
    ],
)
def test_what_people_send_means_the_same(driver, loose, exact):
    assert driver.to_cdr(AWKWARD, loose) == driver.to_cdr(AWKWARD, exact)
    header = {"header": {"stamp": {"sec": 0, "nanosec": 0}}}
    order = list(driver.find(AWKWARD)["template"])
    wanted = dict(sorted((header | exact).items(), key=lambda item: order.index(item[0])))
    assert driver.to_json(AWKWARD, loose) == json.dumps(wanted, separators=(",", ":"))


def test_now_and_omitted_stamps(driver):
    path, now = "nav_msgs/msg/Path", 1_700_000_000_000_000_005
    zero, stamp = {"sec": 0, "nanosec": 0}, {"sec": 1_700_000_000, "nanosec": 5}
    poses = [{"header": {"frame_id": "a"}}, {"header": {"stamp": "now"}}, {}]
    for automatic in (False, True):
        options = {"now": now, "stamp": automatic}
        assert json.loads(driver.to_json(path, {"poses": poses}, **options)) == {
            "header": {"stamp": stamp if automatic else zero},
            "poses": [
                {"header": {"stamp": zero, "frame_id": "a"}},
                {"header": {"stamp": stamp}},
                {},
            ],
        }
        sent = driver.decode(path, driver.to_cdr(path, {"poses": poses}, **options))
        assert sent["header"]["stamp"] == (stamp if automatic else zero)
        assert [pose["header"]["stamp"] for pose in sent["poses"]] == [zero, stamp, zero]
    given = {"header": {"stamp": zero}}  # without `now`, asking for the time fails
    assert json.loads(driver.to_json(path, given, stamp=True)) == given
    for half in ({}, {"sec": 0}, {"nanosec": 0}):  # rosbridge 2.1 would fill in the rest
        assert json.loads(driver.to_json(path, {"header": {"stamp": half}})) == given
    with pytest.raises(Refused, match="no clock"):
        driver.to_cdr(path, {}, stamp=True)


def test_strings_that_rosbridge_would_drop_are_left_out_or_refused(driver):
    assert driver.to_json("probe_msgs/Inner", {"label": "inner", "tag": 1}) == '{"tag":1}'
    assert driver.to_json("probe_msgs/Wide", {"text": "", "texts": []}) == "{}"
    for name, field in (("probe_msgs/Inner", "label"), ("probe_msgs/Wide", "text")):
        with pytest.raises(Refused, match=f"'{field}'.*rosbridge.*--zenoh"):
            driver.to_json(name, {field: "other"})


def test_a_message_cannot_grow_without_end_from_defaults(driver):
    learnt = driver.learn("Big[] items\n===\nMSG: acme/Big\nfloat64[1000000] values")
    with pytest.raises(Refused, match="limit of 128 MiB"):
        driver.to_cdr(learnt["name"], {"items": [{}] * 1000}, hash=learnt["hash"])
