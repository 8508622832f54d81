"""Where types come from: built in, from files, and learnt from a robot."""

import contextlib
import json
import random
import shutil

import pytest
from support import captures
from support.types_driver import PROBE_MSGS, Refused, TypesDriver

AWKWARD = "probe_msgs/msg/Awkward"
RESPONSE = "type_description_interfaces/srv/GetTypeDescription_Response"


@pytest.fixture
def driver():
    with TypesDriver() as process:
        yield process


@pytest.fixture(scope="module")
def probe():
    with TypesDriver(PROBE_MSGS) as process:
        yield process


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def test_every_built_in_type_works_in_every_distribution(driver):
    names = driver.ask("list")["names"]
    assert len(names) == len(set(names)) > 300
    for name in names:
        found = driver.find(name)
        for distro in ("humble", "kilted", "lyrical"):
            variant = driver.find(name, distro=distro)["hash"]
            assert variant == found["hash"] or driver.find(name, hash=variant)["hash"] == variant
        if "/msg/" in name:
            assert driver.to_cdr(name, found["template"])
            assert driver.learn(found["definition"], name) == found


def test_the_actions_of_moveit_and_of_newer_nav2_are_built_in(driver):
    names = set(driver.ask("list")["names"])
    assert {f"moveit_msgs/action/{n}" for n in ("MoveGroup", "ExecuteTrajectory")} <= names
    newer = "ComputeRoute", "ComputeAndTrackRoute", "FollowGPSWaypoints", "FollowObject"
    assert {f"nav2_msgs/action/{n}" for n in newer} <= names


@pytest.mark.parametrize(
    ("name", "distro", "field"),
    [
        ("sensor_msgs/msg/Range", "humble", "variance"),
        ("lifecycle_msgs/msg/TransitionEvent", "lyrical", "timestamp"),
        ("nav2_msgs/action/NavigateToPose_Result", "humble", "error_code"),
        ("nav2_msgs/action/NavigateToPose_GetResult_Response", "humble", "error_code"),
        ("controller_manager_msgs/srv/ListControllers_Response", "humble", "is_async"),
    ],
)
def test_the_hash_or_the_distribution_picks_the_variant(driver, name, distro, field):
    usual, other = driver.find(name), driver.find(name, distro=distro)
    assert field in json.dumps(usual["template"])
    assert field not in json.dumps(other["template"])
    assert driver.find(name, hash=other["hash"]) == other
    assert driver.find(name, hash=usual["hash"], distro=distro)["template"] == usual["template"]
    with pytest.raises(Refused, match="differs from every definition.*--types"):
        driver.find(name, hash=driver.find("std_msgs/String")["hash"])


def test_names(driver):
    for name in ("std_msgs/Bool", "std_msgs::msg::dds_::Bool_", " std_msgs.msg.Bool\n"):
        assert driver.find(name)["name"] == "std_msgs/msg/Bool"
    for name in ("", "Bool", "a/b/c/d", "../msg/Bool", "std_msgs/*", "a/", "a/" + "B" * 300):
        with pytest.raises(Refused, match="not a type's name"):
            driver.find(name)
    with pytest.raises(Refused, match="Did you mean geometry_msgs/msg/Twist.*--types"):
        driver.find("geometry_msgs/Twsit")
    with pytest.raises(Refused, match="unknown type std_srvs/srv/Trigger_Goal"):
        driver.find("std_srvs/srv/Trigger_Goal")


def test_definitions_and_templates(probe):
    assert probe.find("probe_msgs/srv/Lookup")["definition"] == (
        'uint8 EXACT=1\nstring<=16 key "none"\nuint8 mode\nprobe_msgs/Inner[] hints\n---\n'
        "int8 NOT_FOUND=-1\nbool found\nint64 code\nprobe_msgs/Inner value\nuint8[] blob\n"
        '===\nMSG: probe_msgs/Inner\nuint8 tag\nfloat64[2] pair\nstring<=8 label "inner"\n'
        "int16[] samples\n"
    )
    action = probe.find("probe_msgs/action/Travel")["definition"]
    assert action.count("---\n") == 2 and "UUID" not in action
    assert probe.find("probe_msgs/action/Travel_Result")["template"] == {
        "arrived": False,
        "log": [{"tag": 0, "pair": [0.0, 0.0], "label": "inner", "samples": []}],
    }


@pytest.mark.parametrize(
    ("package", "given", "marker"),
    [
        ("share/probe_msgs", ".", "share/ament_index/resource_index/packages/probe_msgs"),
        ("share/probe_msgs", "share", None),
        ("install/probe_msgs/share/probe_msgs", ".", "install/COLCON_IGNORE"),
        ("src/robot/probe_msgs", ".", "srv/notes.txt"),
        ("my src/interfaces-main", ".", "my src/interfaces-main/package.xml"),
        ("probe_msgs", "probe_msgs/", None),
        ("probe_msgs", "probe_msgs/msg", None),
    ],
)
def test_layouts_of_a_types_directory(tmp_path, probe, package, given, marker):
    shutil.copytree(PROBE_MSGS, tmp_path / package)
    write(tmp_path / "build/COLCON_IGNORE", "")
    write(tmp_path / "build/probe_msgs/msg/Inner.msg", "bool stale")
    (tmp_path / "loop").symlink_to(tmp_path)
    if marker:
        write(tmp_path / marker, "<package>\n  <name> probe_msgs </name>\n</package>")
    with TypesDriver(tmp_path / "gone", tmp_path / given) as driver:
        for name in (AWKWARD, "probe_msgs/srv/Lookup", "probe_msgs/action/Travel_SendGoal"):
            assert driver.find(name) == probe.find(name)
        with pytest.raises(Refused, match="Did you mean probe_msgs/msg/Inner.*search .*gone"):
            driver.find("probe_msgs/Iner")


def test_earlier_files_win_but_a_hash_finds_any_variant(tmp_path, driver):
    write(tmp_path / "a/geometry_msgs/msg/Vector3.msg", "float32 first")
    write(tmp_path / "b/geometry_msgs/msg/Vector3.msg", "float32 second")
    with TypesDriver(tmp_path / "a", tmp_path / "b") as both, TypesDriver(tmp_path / "b") as second:
        assert both.find("geometry_msgs/Twist")["template"]["linear"] == {"first": 0.0}
        for other in (second, driver):
            variant = other.find("geometry_msgs/Twist")
            assert both.find("geometry_msgs/Twist", hash=variant["hash"]) == variant


SAVED_AS = {
    "windows": lambda text: "\ufeff".encode() + text.replace(b"\n", b"\r\n"),
    "old mac": lambda text: text.replace(b"\n", b"\r"),
    "no last newline": lambda text: text.rstrip(),
    "stray spaces": lambda text: text.replace(b"\n", b" \t\n\n  ").replace(b"8 ", b"8\t "),
    "latin-1 comments": lambda text: text.replace(b"\n", b" # 90\xb0\n"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(tmp_path, probe, form):
    for file in PROBE_MSGS.glob("*/*"):
        write(tmp_path / file.relative_to(PROBE_MSGS.parent), SAVED_AS[form](file.read_bytes()))
    with TypesDriver(tmp_path) as driver:
        for name in (AWKWARD, "probe_msgs/srv/Lookup", "probe_msgs/action/Travel"):
            assert driver.find(name) == probe.find(name)


def test_a_bad_file_is_named_and_can_be_mended(tmp_path):
    file = tmp_path / "acme/srv/Move.srv"
    with TypesDriver(tmp_path) as driver:
        for content, expected in [
            ("bool a\r\n---\r\n# note\r\nfloat b\r\n", ":4: 'float' is not"),
            ("bool a\n", ":1: too few '---'"),
            ("---\n\n---\n", ":3: too many '---'"),
            ("bool a\n---\n".encode("utf-16"), ":1: .*save the file as UTF-8"),
            ("#" * (5 << 20), " is over the limit of 4 MiB"),
        ]:
            write(file, content)
            with pytest.raises(Refused, match=f"{file}{expected}"):
                driver.find("acme/srv/Move_Request")
        write(file, "bool a\n---\nother/Thing b")
        with pytest.raises(Refused, match="needs other/msg/Thing: unknown type.*--types"):
            driver.find("acme/srv/Move")
        assert driver.find("acme/srv/Move_Request")["template"] == {"a": False}


@pytest.mark.parametrize(
    ("line", "default"),
    [
        ("int32 a 0x1F", 31),
        ("int32 a -0b11", -3),
        ("int32 a 0o17", 15),
        ("int32 a +010", 10),
        ("bool a TRUE", True),
        ("bool a 0", False),
        ("float32 a 1", 1.0),
        ("float64 a -.5e1", -5.0),
        ("float64[] a [inf, -inf, nan]", ["Infinity", "-Infinity", "NaN"]),
        ("string a two words", "two words"),
        ("string a 'it\\'s'", "it's"),
        ('string a "x=1"', "x=1"),
        ('string[] a ["a,b", \'c"\', d]', ["a,b", 'c"', "d"]),
        ("string<=2[<=3] a []", []),
        ("@optional\nuint8 a 1", 1),
        ("@optional uint8 a 1", 1),
    ],
)
def test_defaults(probe, line, default):
    learnt = probe.learn(line)
    assert repr(learnt["template"]) == repr({"a": default})
    assert probe.learn(learnt["definition"]) == learnt


def chain(count, fields):
    """Types T0 to T<count>, each with fields of the next."""
    links = [f"\n===\nMSG: acme/T{i}\n" + fields.format(f"T{i + 1}") for i in range(count)]
    return "T0 first" + "".join(links) + f"\n===\nMSG: acme/T{count}\nbool end"


BAD_TEXT = [
    ("bool ok\nint32", ":2: expected a name"),
    ("int32 2x", "expected a name"),
    ("int32 a\nbool a", ":2: 'a' is declared twice"),
    ("time stamp", "'time' is not a ROS 2 field type"),
    ("int32[0] a", "not a ROS 2 field type"),
    ("int32[2][2] a", "not a ROS 2 field type"),
    ("int32[4294967296] a", "not a ROS 2 field type"),
    ("int32<=4 a", "not a ROS 2 field type"),
    ("uint8 a 256", "'256' is not a value for uint8 a"),
    ("uint8 a --1", "not a value"),
    ("float32 a 1e39", "not a value"),
    ("float32 a 0,5", "not a value"),
    ("int32[2] a [1]", "not a value"),
    ("string<=2 a abc", "not a value"),
    ("uint8 A=", "not a value"),
    ("uint8[] A=[1]", "constant A must be one"),
    ("Missing a", "needs acme/msg/Missing"),
    ("T[] children", "acme/msg/T contains itself"),
    ("U u\n===\nMSG: acme/U\nT[<=1] t", "contains itself"),
    ("bool a\n===\nbool b", "not followed by 'MSG"),
    ("# failed to get full definition text for acme/msg/T", "rosapi could not read"),
    (chain(31, "{} a"), "nested more than 32 deep"),
    (chain(28, "{0}[] a\n{0}[] b"), "too large"),
    (chain(3, "{}[4000000000] a"), "too large"),
    (chain(2000, "{} a"), "more than 2000 types"),
    ("".join(f"bool a{i}\n" for i in range(4097)), "at most 4096 fields"),
]


@pytest.mark.parametrize(("text", "expected"), BAD_TEXT, ids=range(len(BAD_TEXT)))
def test_bad_definitions(probe, text, expected):
    with pytest.raises(Refused, match=expected):
        probe.learn(text)


def test_the_deepest_type_can_be_written_and_read(driver):
    learnt = driver.learn(chain(30, "{}[] a"))
    cdr = driver.to_cdr("acme/T", learnt["template"])
    assert driver.decode("acme/T", cdr) == learnt["template"]


def test_damaged_text_gives_a_usable_type_or_an_error(driver, probe):
    rng = random.Random(3)
    text = probe.find(AWKWARD)["definition"]
    usable = 0
    for _ in range(500):
        at = rng.randrange(len(text))
        damaged = text[:at] + rng.choice("[]<=#\"',\\ \n/0") + text[at + rng.randrange(3) :]
        try:
            learnt = driver.learn(damaged, AWKWARD)
        except Refused:
            continue
        query = {"hash": learnt["hash"]}
        assert driver.decode(AWKWARD, driver.to_cdr(AWKWARD, {}, **query), **query)
        usable += 1
    assert 20 < usable < 480


def test_learnt_text_is_found_by_hash_and_by_an_unambiguous_name(driver):
    first = driver.learn("int32 a")
    assert driver.find("acme/T") == first
    assert driver.ask("list")["names"].count("acme/msg/T") == 1
    second = driver.learn("int64 a")
    for variant in (first, second):
        assert driver.find("acme/T", hash=variant["hash"]) == variant
    with pytest.raises(Refused, match="unknown type"):
        driver.find("acme/T")


def field(name, type_id, capacity=0, string_capacity=0, nested="", default=""):
    kind = {"type_id": type_id, "capacity": capacity, "string_capacity": string_capacity}
    return {"name": name, "type": kind | {"nested_type_name": nested}, "default_value": default}


def learn_description(driver, fields, hash, sources=()):
    main = {"type_name": "acme/msg/T", "fields": fields}
    response = {
        "successful": True,
        "type_description": {"type_description": main},
        "type_sources": [{"type_name": "acme/msg/T", "raw_file_contents": s} for s in sources],
    }
    return driver.ask("learn_description", cdr=driver.to_cdr(RESPONSE, response), hash=hash)


def test_a_description_gives_defaults_and_its_sources_give_constants(driver, probe):
    text = (
        'int8 LOW=-1\nbool a true\nint32[1] b [7]\nstring c "\'x\'"\nstring<=4[] d ["it\'s", a\\b]'
    )
    expected = probe.learn(text)
    fields = [
        field("a", 15, default="True"),
        field("b", 54, 1, default="(7,)"),
        field("c", 17, default="'x'"),
        field("d", 165, 0, 4, default=repr(("it's", "a\\b"))),
    ]
    bare = learn_description(driver, fields, expected["hash"])
    assert bare["template"] == expected["template"] and "LOW" not in bare["definition"]
    assert learn_description(driver, fields, expected["hash"], [text]) == expected
    assert driver.find("acme/T", hash=expected["hash"]) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ([field("a", 7)], "with the hash RIHS01_"),
        ([field("a", 145, nested="acme/msg/T")], "contains itself"),
        ([field("a", 1, nested="acme/msg/U")], "no definition of acme/msg/U"),
        ([field("a", 1, nested='a"b')], "cannot read"),
        ([field('a"', 6)], "bad or repeated name"),
        ([field("a", 6), field("a", 6)], "bad or repeated name"),
        ([field("a", 12)], "cannot read"),
        ([field("a", 255)], "cannot read"),
        ([field("a", 54)], "cannot read"),
        ([field("a", 54, 2**32 + 1)], "cannot read"),
        ([field("a", 54, 2**32 - 1)], "too large"),
    ],
)
def test_bad_descriptions_teach_nothing(driver, probe, fields, expected):
    wanted = probe.learn("int32 a")["hash"]
    with pytest.raises(Refused, match=expected):
        learn_description(driver, fields, wanted)
    with pytest.raises(Refused, match="unknown type"):
        driver.find("acme/T")


def test_an_action_is_rebuilt_from_its_parts(probe):
    name = "probe_msgs/action/Travel"
    parts = {part.lower(): f"{name}_{part}" for part in ("Goal", "Result", "Feedback")}
    whole = probe.find(name)
    assert probe.ask("make_action", type=name, **parts) == whole
    with pytest.raises(Refused, match="Travel_Goal"):
        probe.ask("make_action", type=name, **parts | {"goal": "std_msgs/Bool"})


def test_recorded_descriptions(driver, probe):
    learnt = set()
    for case in captures.cases("rmw_zenoh-0.2.10/type-descriptions.jsonl"):
        request, reply = case["steps"][:2]
        expectation = pytest.raises(Refused, match="gave no type description: .")
        with contextlib.nullcontext() if reply["value"]["successful"] else expectation:
            cdr, hash = bytes.fromhex(reply["payload"]), request["value"]["type_hash"]
            found = driver.ask("learn_description", cdr=cdr, hash=hash)
            expected = probe.find(found["name"])
            assert found["template"] == expected["template"]
            if request["value"]["include_type_sources"]:
                assert found == expected
            learnt.add(found["name"])
    assert len(learnt) >= 6


@pytest.mark.parametrize("version", ["2.1.0", "2.7.1"])
def test_recorded_rosapi_text(driver, probe, version):
    texts = captures.document(f"rosbridge-{version}/definitions.json")
    for case in captures.cases(f"rosbridge-{version}/rosapi.jsonl"):
        for step in case["steps"]:
            if "typedefs_full_text" in step.get("recv", ""):
                values = json.loads(step["recv"])["values"]
                texts |= zip(values["types"], values["typedefs_full_text"], strict=True)
    assert "probe_msgs/msg/Wide" in texts
    for name, text in texts.items():
        if not name.startswith("rosbridge_msgs/"):
            assert driver.learn(text, name) == probe.find(name)
