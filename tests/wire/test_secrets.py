"""Reading parameters harms no node, and shows no secret."""

import json

import pytest
from support.harmless import ask_what_ends_rclpy

pytestmark = pytest.mark.links("rosbridge-2.7", "rmw_zenoh")

SECRET = """api-key mqtt.pass wifi_pwd password db.Password2 apiKey APIKEY openai.api.key HF_TOKEN
authToken client_secret secrets.webhook_url wifi.psk ntrip_passwd aws_access_key_id private_key
x.credentials sim_pin user-pw ssh_passphrase license_key api_tokens headers.Authorization"""
PLAIN = """max_tokens passthrough bypass pass_through low_pass filter.high_pass pass.x_min compass
tokenizer token_limit max_token_count eos_token password_file use_password key_timeout keyframe
led_pin passive monkey secretary min_pw"""
TEXTS = {
    "rtsp://admin:hunter2@cam:554/s": "rtsp://admin:***@cam:554/s",
    "rtsp://admin:hunter2@/#x@cam/s": "rtsp://admin:***@cam/s",
    "redis://:hunter2@a,redis://:hunter2@b": "redis://:***@a,redis://:***@b",
    "https://hunter2hunter2hunter2@host/r": "https://***@host/r",
    "http://a/?user=me&pwd=hunter2&key=hunter2#": "http://a/?user=me&pwd=***&key=***",
    "rtspsrc user-pw=hunter2 ! queue": "rtspsrc user-pw=*** ! queue",
    '{"password": "hunter2 x", "n": 1}': '{"password": "***", "n": 1}',
    "http://host:8080/a@b ssh://git@host/r": "http://host:8080/a@b ssh://git@host/r",
    "http://[::1]:80/a@b max_tokens=5": "http://[::1]:80/a@b max_tokens=5",
}
URL, SHOWN = next(iter(TEXTS.items()))


def test_no_parameter_request_ends_a_node(make_robot, start_rosgate, link):
    bot = make_robot()
    node = bot.node("/lenient")
    node.parameters.allow_undeclared = True
    for name, value in {"gain": 1.5, "key": b"ab", "unset": None}.items():
        node.parameter(name, value)
    ask_what_ends_rclpy(start_rosgate(*bot.flags), link.startswith("rosbridge"))
    assert not bot.dead


def test_words_tell_a_secret_and_texts_lose_their_passwords(make_robot, start_rosgate):
    bot = make_robot()
    node = bot.node("/a")
    for name in (SECRET + " " + PLAIN).split():
        node.parameter(name, "x")
    node.parameter("texts", list(TEXTS))
    got = start_rosgate(*bot.flags).call("get_parameters", node="/a")["parameters"]
    assert {name for name, value in got.items() if value == "***"} == set(SECRET.split())
    assert got["texts"] == list(TEXTS.values())


def test_a_password_in_a_url_shows_nowhere(make_robot, start_rosgate, link, tmp_path):
    bot = make_robot()
    node = bot.node("/a")
    node.parameter("url", URL)
    client = start_rosgate(
        *bot.flags,
        "--verbose",
        config={"confirm": True, "audit_log": "audit.jsonl"},
        elicit=lambda _: {"action": "accept", "content": {"confirm": True}},
    )
    event = client.start("get_topic_snapshot", topic="/parameter_events", timeout=20)
    results = [
        client.call("get_parameters"),
        client.call("call_service", service="/a/get_parameters", args={"names": ["url"]}),
        client.call("set_parameters", node="/a", parameters={"url": URL}),
    ]
    if link.startswith("rosbridge"):
        args = {"name": "/a:url"}
        results.append(client.call("call_service", service="/rosapi/get_param", args=args))
    change = {"parameters": [{"name": "url", "value": {"type": 4, "string_value": URL}}]}
    while True:
        assert client.call("call_service", service="/a/set_parameters", args=change)["success"]
        if event.done:
            break
    refused = client.call("set_parameters", node="/a", parameters={"url": SHOWN + "2"})
    assert "would overwrite" in refused["error"] and node.parameters["url"] == URL
    texts = [result.text for result in (*results, event.result())]
    client.close()
    texts += json.dumps(client.elicitations), (tmp_path / "audit.jsonl").read_text(), client.stderr
    for text in texts:
        assert "hunter2" not in text and SHOWN in text
