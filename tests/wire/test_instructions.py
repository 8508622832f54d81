"""The instructions and the prompts name only tools that exist, and that work in that mode."""

import re

import pytest
from support.bags import Entry, write_mcap


@pytest.mark.parametrize("mode", ["live", "read-only", "bag"])
def test_they_name_only_what_works(start_rosgate, tmp_path, mode):
    bag = tmp_path / "run.mcap"
    write_mcap(bag, [Entry("/chatter", "std_msgs/msg/String", 1, {"data": "hi"})])
    client = start_rosgate(*{"live": [], "read-only": ["--readonly"], "bag": ["--bag", bag]}[mode])
    tools = {tool["name"]: tool for tool in client.request("tools/list")["tools"]}
    texts = [client.server["instructions"]]
    for prompt in client.request("prompts/list")["prompts"]:
        asked = {"name": prompt["name"], "arguments": {prompt["arguments"][0]["name"]: "x"}}
        texts.append(client.request("prompts/get", asked)["messages"][0]["content"]["text"])
    assert len(texts[0]) < 2000
    named = set(re.findall(r"\b[a-z]+(?:_[a-z]+)+\b|(?<=[Cc]all )move\b|record\b", " ".join(texts)))
    named -= {"ended_by"}
    assert "get_events" in named and named <= set(tools)
    writes = {name for name in named if not tools[name]["annotations"]["readOnlyHint"]}
    if mode == "live":
        assert {"move", "move_joints", "set_state", "stop_robot"} <= writes
    else:
        assert not writes
    if mode == "bag":
        assert all("bag" in tools[name]["inputSchema"]["properties"] for name in named)
