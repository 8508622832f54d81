"""Flags, variables and the file, seen through tests/programs/show_settings.c. Nothing connects."""

import json
import random
import re
import subprocess

import pytest
from support.client import BUILD, PATIENCE, REPO, environment, run

FLEET = """\
version: 1
domain: 3
max_linear_speed: 1.5
deny: [//arm//enable]
allow: {topics: cmd_vel}
topics:
  cmd_vel: {max_linear_speed: 1, velocity_hold: 0.3}
robots:
  rover:
    zenoh: tcp/127.0.0.1:1  # café
    namespace: bot1/
    max_linear_speed: 0.5
    deny: {services: ["*reset*"]}
    allow: {actions: [navigate_to_pose], parameters: "amcl:*", zenoh: demo/**}
    topics:
      /fast: {max_linear_speed: 3}
  arm:
    rosbridge: ws://127.0.0.1:2
    headers: {Authorization: Bearer s3cret}
    domain: 0
    readonly: Yes
    cancel_on_exit: off
    stop_exclude: []
"""


@pytest.fixture
def settle(tmp_path):
    def show(*flags, file=None, **variables):
        if file is not None:
            (tmp_path / "c.yaml").write_bytes(file.encode() if isinstance(file, str) else file)
            flags = (*flags, "--config", tmp_path / "c.yaml")
        command = [BUILD / "show_settings", *map(str, flags)]
        env = environment(variables)
        done = subprocess.run(command, env=env, capture_output=True, timeout=PATIENCE)
        assert not done.stderr and done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)

    return show


def only(settings):
    (robot,) = settings["robots"]
    return robot


@pytest.mark.parametrize("file", [None, "version: 1", "{}"])
def test_defaults(settle, file):
    settings = settle(file=file, ROS_DOMAIN_ID="", ROSBRIDGE_URL=" ")
    robot = only(settings)
    assert (robot["rosbridge"], robot["zenoh"], robot["domain"]) == (None, None, -1)
    assert robot["limits"] == [2, 4, 1] and robot["allow"] == [None] * 5
    assert robot["cancel_on_exit"] and not robot["readonly"] and not settings["shared"]
    assert (settings["zenoh"]["zenoh"], settings["max_output"]) == ("tcp/localhost:7447", 32000)


@pytest.mark.parametrize("form", ["{}", "{{robots: {{one: {}}}}}"])
def test_flags_beat_variables_which_beat_the_file(settle, form):
    file = form.format("{rosbridge: 'ws://file', domain: 1}")
    variables = {"ROSBRIDGE_URL": "ws://variable\r", "ROS_DOMAIN_ID": " 2"}
    for settings, expected in [
        (settle(file=file), ("ws://file", 1)),
        (settle(file=file, **variables), ("ws://variable", 2)),
        (settle("--rosbridge=ws://flag", "--domain", 0, file=file, **variables), ("ws://flag", 0)),
        (settle("--zenoh", "tcp/flag:1", file=file, **variables), (None, 2)),
    ]:
        assert (only(settings)["rosbridge"], only(settings)["domain"]) == expected


def test_with_both_links_the_zenoh_tools_keep_their_endpoint(settle):
    settings = settle("--rosbridge", "ws://a", "--domain", 4, "--http", 0, ZENOH_CONNECT="tcp/b:1")
    assert only(settings)["rosbridge"] == "ws://a" and settings["shared"]
    assert (settings["zenoh"]["zenoh"], settings["zenoh"]["domain"]) == ("tcp/b:1", -1)


def test_readonly_holds_if_anything_sets_it(settle):
    def readonly(*flags, **more):
        settings = settle(*flags, **more)
        (verdict,) = {part["readonly"] for part in [*settings["robots"], settings["zenoh"]]}
        return verdict

    for word in ("1", "TRUE", "Yes", " on\r"):
        assert readonly(file="readonly: false", ROSBRIDGE_MCP_READONLY=word)
    for word in ("", "0", "False", "NO", "off"):
        assert not readonly(ROSBRIDGE_MCP_READONLY=word)
        assert readonly("--readonly", ROSBRIDGE_MCP_READONLY=word)
    assert readonly(file="{readonly: true, robots: {a: {readonly: false}, b: {}}}")
    assert readonly(file="robots: {a: {readonly: true}}", ROSBRIDGE_MCP_READONLY="0")
    assert "ROSBRIDGE_MCP_READONLY must be" in settle(ROSBRIDGE_MCP_READONLY="ture")["error"]


def test_robots_inherit_the_top_level(settle):
    settings = settle(file=FLEET, ROS_DOMAIN_ID="7")
    rover, arm = settings["robots"]
    assert (rover["name"], rover["domain"], rover["namespace"]) == ("rover", 7, "/bot1")
    assert rover["limits"] == [0.5, 4, 1]
    assert list(rover["topics"].items()) == [("/fast", [3, 4, 1]), ("/cmd_vel", [0.5, 4, 0.3])]
    assert rover["deny"][:2] == [["/arm/enable"], ["/arm/enable", "*reset*"]]
    assert rover["allow"] == [[], [], ["/navigate_to_pose"], ["/amcl:*"], ["demo/**"]]
    assert (arm["domain"], arm["readonly"], arm["cancel_on_exit"]) == (0, True, False)
    assert arm["topics"] == {"/cmd_vel": [1, 4, 0.3]} and arm["deny"][1] == ["/arm/enable"]
    assert arm["allow"] == [["/cmd_vel"], [], [], [], []]
    assert (arm["stop_exclude"], rover["stop_exclude"]) == ([[]], [None])
    assert (arm["headers"], rover["headers"]) == (["Authorization: Bearer s3cret"], [])
    assert settings["zenoh"]["zenoh"] == "tcp/127.0.0.1:1"
    assert "would do nothing" in settle("--rosbridge", "ws://a", file=FLEET)["error"]


def test_a_plain_list_covers_every_kind(settle):
    robot = only(settle(file="confirm: [arm/*, 'amcl/:a/b']\nallow: []"))
    assert robot["confirm"] == [["/arm/*"]] * 3 + [["/arm/*", "/amcl:a/b"], ["arm/*", "amcl/:a/b"]]
    assert robot["allow"] == [[]] * 5


ALL, NONE = ["*"], []


@pytest.mark.parametrize("key", ["allow", "deny", "confirm"])
@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        *((word, [ALL] * 5) for word in ("true", "Yes", "all", "[ALL]", "always", "'*'")),
        *((word, [NONE] * 5) for word in ("false", "off", "none", "[none]")),
        ("[publish_message]", [ALL, NONE, NONE, NONE, NONE]),
        ("[call_service, set_parameters, zenoh_put]", [NONE, ALL, NONE, ALL, ALL]),
        ("[actions, /a]", [["/a"], ["/a"], ["*", "/a"], NONE, NONE]),
        ("{topics: true, actions: all, services: no}", [ALL, NONE, ALL, NONE, NONE]),
        ("{parameters: ['/amcl:', '/a:pid.*']}", [NONE] * 3 + [["/amcl:*", "/a:pid.*"], NONE]),
        ("[/all, /true]", [["/all", "/true"]] * 3 + [NONE, NONE]),
        ("{services: [stop_robot]}", [NONE, ["/stop_robot"], NONE, NONE, NONE]),
        ("[my-site/a.json]", [NONE] * 4 + [["my-site/a.json"]]),
        ("{zenoh: ['logs/a.*']}", [NONE] * 4 + [["logs/a.*"]]),
    ],
)
def test_a_rule_means_what_it_says(settle, key, text, meaning):
    assert only(settle(file=f"{key}: {text}"))[key] == meaning


PLACES = ["allow: [{}]", "deny: {}", "confirm: [/a, {}]", "confirm: {{topics: [{}]}}"]
PLACES += ["stop_exclude: [{}]", "topics: {{{}: {{velocity_hold: 1}}}}"]


@pytest.mark.parametrize(
    ("pattern", "fix"),
    [
        ("-/cmd_vel", "- /cmd_vel"),
        (".*cmd_vel.*", '"*cmd_vel*"'),
        ("cmd_vel.*", '"*cmd_vel*"'),
        ("^cmd_vel", '"*cmd_vel*"'),
        (r"arm\d+", '"*cmd_vel*"'),
        ("cmd_vel|motors", "[/a, /b]"),
        ("cmd_vel;motors", "[/a, /b]"),
        ("!/cmd_vel", "under `deny`"),
        ("~/cmd_vel", "the full name"),
        ("geometry_msgs/msg/Twist", "List the names"),
        ("<cmd_vel>", "stray character"),
    ],
)
def test_a_pattern_that_guards_nothing_is_refused_with_the_fix(settle, pattern, fix):
    for place in PLACES:
        error = settle(file="version: 1\n" + place.format(json.dumps(pattern)))["error"]
        assert "c.yaml:2: " in error and f"'{pattern}'" in error and fix in error


@pytest.mark.parametrize("file", ["", "\n", "# deny: [/a]\n", "---\n", "\ufeff"])
def test_an_empty_file_is_refused(settle, file):
    assert "c.yaml:1: the file is empty" in settle(file=file)["error"]


def test_settings_of_the_process_and_of_each_link(settle):
    def both(*flags, **more):
        settings = settle(*flags, **more)
        return settings["max_wait"], settings["verbose"]

    file = "{max_wait: 100, verbose: yes}"
    variables = {"ROSGATE_MAX_WAIT": "0", "ROSGATE_VERBOSE": "0"}
    assert (both(), both(file=file)) == ((55, False), (100, True))
    assert both(file=file, **variables) == (0, False)
    assert both("--max-wait", 7.5, "--verbose", file=file, **variables) == (7.5, True)
    assert "ROSGATE_MAX_WAIT must be" in settle(ROSGATE_MAX_WAIT="nan")["error"]
    fleet = settle(file="{max_round_trip: 1, robots: {a: {}, b: {max_round_trip: 2}}}")
    assert [robot["max_round_trip"] for robot in fleet["robots"]] == [1, 2]
    assert only(settle())["max_round_trip"] == 0.5


def test_paths_start_at_the_file_and_types_keep_their_order(settle, tmp_path):
    (tmp_path / "ca.pem").touch()
    (tmp_path / "msgs").mkdir()
    file = "{ca_file: ca.pem, audit_log: ~/audit.jsonl, types: msgs, max_output: 0}"
    home = str(tmp_path / "msgs")
    settings = settle(
        "--types", "/", "--types", ".", file=file, AMENT_PREFIX_PATH="/a::/b", HOME=home
    )
    assert only(settings)["ca_file"] == str(tmp_path / "ca.pem")
    assert only(settings)["audit_log"] == f"{home}/audit.jsonl"
    assert (settings["types"], settings["max_output"]) == (["/", ".", "/a", "/b", home], 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(settle, encoding):
    assert settle(file=FLEET.replace("\n", " \r\n").encode(encoding)) == settle(file=FLEET)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("read_only: true", "Did you mean readonly"),
        ("version: 1", "given twice"),
        ("readonly: maybe", "true or false"),
        ("readonly:", "no value"),
        ("deny:", "no value"),
        ("max_linear_speed: 0,5", "plain number"),
        ("max_linear_speed: 1 m/s", "plain number"),
        ("max_linear_speed: inf", "plain number"),
        ("max_angular_speed: -1", "0 or more"),
        ("velocity_hold: 0", "more than 0"),
        ("max_round_trip: 500", "from 0.05 to 5 seconds"),
        ("max_round_trip: 0", "from 0.05 to 5 seconds"),
        ("max_wait: 2 min", "seconds, or 0"),
        ("verbose: debug", "true or false"),
        ("deny: [stop_robot]", "a tool that no rule covers"),
        ("confirm: [get_topic_snapshot]", "a tool that no rule covers"),
        ("confirm: {topics: [call_service]}", "means nothing here"),
        ("deny: [none, /a]", "means nothing here"),
        ("deny: {parameters: ['/amcl:.*']}", "regular expression"),
        ("deny: {parameters: ['/amcl:a|b']}", "not one pattern"),
        ("deny: {parameters: [':gain']}", "/node:parameter"),
        ("deny: {zenoh: ['demo/.*']}", "regular expression"),
        ("deny: [!/cmd_vel]", "no negation"),
        ("deny: !/cmd_vel", "no negation"),
        ("allow: ! /cmd_vel", "no negation"),
        ("allow: !not [/cmd_vel]", "no negation"),
        ("deny: -/a\n  -/b", "a space after each dash"),
        ("stop_exclude: true", "such as [/land]"),
        ("stop_exclude: [publish_message]", "means nothing here"),
        ("topics: {/a: {}}", "sets no limit"),
        ("topics: {default: {velocity_hold: 1}}", "no topic"),
        ("domain: -1", "whole number"),
        ("deny: /a, /b", "not one pattern"),
        ("deny: [/a: b]", "single value"),
        ("deny: ['^/cmd_vel$']", "can match no"),
        ("deny: [/cmd-vel]", "can match no"),
        ("deny: [/arm/.*]", "can match no"),
        ("deny: [\u201ccmd_vel\u201d]", "can match no"),
        ("readonly:\u00a0true", "no-break spaces"),
        ("deny: '/a", "invalid YAML"),
        ("deny: [*reset]", "needs quotes"),
        ("deny: {topic: [/a]}", "Did you mean topics"),
        ("deny: {topics: ['/a.*']}", "regular expression"),
        ("deny: {topics: ['/a[']}", "can match no ROS name"),
        ("deny: {zenoh: [/demo/a]}", "can match no Zenoh key"),
        ("deny: {parameters: [/amcl]}", "/node:parameter"),
        ("deny: &loop [*loop]", "single value"),
        ("topics: {a: {velocity_hold: 1}, /a: {velocity_hold: 2}}", "given twice"),
        ("topics: {/a: {readonly: true}}", "not a known key"),
        ("robots: {}", "from 1 to"),
        ("robots: {'*': {}}", "no robot's name"),
        ("robots: {a: {max_output: 1}}", "not a known key"),
        ("rosbridge: http://user:s3cret@host", "ws://"),
        ('headers: {A: "s3cret\\r\\nB: c"}', "control character"),
        ("headers: ['A: s3cret']", "keys and values"),
        ("namespace: /a/*", "not valid"),
        ("attachment: new", "current or labelled"),
        ("ca_file: none.pem", "cannot be read"),
        ("audit_log: none/audit.jsonl", "cannot be written"),
        ("types: [none]", "cannot be read"),
        ("\treadonly: true", "invalid YAML"),
        ("--- {readonly: true}", "second document"),
        pytest.param("deny: " + "[" * 500_000, "16 levels", id="deep"),
    ],
)
def test_a_bad_file_refuses_to_start_with_its_line(tmp_path, text, cause):
    path = tmp_path / "bad.yaml"
    path.write_text(f"# a robot\nversion: 1\n{text}\n")
    done = run("--config", path)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"{path}:3: " in done.stderr and cause in done.stderr and "s3cret" not in done.stderr


def test_a_file_that_cannot_be_used_is_named(settle, tmp_path):
    assert "No such file" in settle("--config", tmp_path / "none")["error"]
    assert "Is a directory" in settle("--config", tmp_path)["error"]
    assert "1 MiB" in settle(file="#" * (2 << 20))["error"]
    assert "must be 1" in settle(file="version: 2")["error"]


def test_a_damaged_file_is_read_or_refused_with_a_line(settle):
    chance = random.Random(1)
    for _ in range(60):
        text = bytearray(FLEET.encode())
        at = chance.randrange(len(text))
        text[at : at + chance.randint(0, 8)] = [chance.choice(b"{}[]:,*&-\"'\n\t \0\xff")]
        settings = settle(file=bytes(text))
        assert "robots" in settings or re.search(r"c\.yaml:\d+: ", settings["error"])


def test_the_examples_in_the_manual_load(settle):
    examples = re.findall(r"```yaml\n(.*?)```", (REPO / "docs/configuration.md").read_text(), re.S)
    assert examples and all("robots" in settle(file=example) for example in examples)
