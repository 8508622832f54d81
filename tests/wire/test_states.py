"""The states of nodes, controllers and hardware, and parameters that are described and put back."""

import pytest
from support.arm import Arm
from support.marks import both_kinds, one_link


@pytest.fixture
def arm(make_robot):
    arm = Arm(make_robot())
    arm.bot.node("/planner").lifecycle("unconfigured")
    return arm


@pytest.fixture
def client(arm, start_rosgate):
    return start_rosgate(*arm.bot.flags)


@pytest.fixture
def tuned(make_robot):
    node = make_robot().node("/drive")
    limits = [{"from_value": 0.0, "to_value": 2.0, "step": 0.0}]
    node.parameter("pid.p", 1.5, description="The gain", floating_point_range=limits)
    node.parameter("mode", 1, dynamic_typing=True)
    node.parameter("password", "hunter2")
    node.parameter("serial", "A7", read_only=True)
    return node


def test_a_lifecycle_node_is_taken_up_and_down(arm, client):
    up = client.call("set_state", name="planner", state="active")
    assert (up["old"], up["state"]) == ("unconfigured", "active")
    assert up["transitions"] == ["configure", "activate"]
    assert client.call("set_state", name="/planner", state="active")["transitions"] == []
    assert client.call("describe", name="/planner")["state"] == "active"
    down = client.call("set_state", name="/planner", state="unconfigured")
    assert down["transitions"] == ["deactivate", "cleanup"]
    assert arm.bot.find_node("/planner").state == "unconfigured"


@both_kinds
def test_a_rival_is_named_and_left_running(arm, client):
    refused = client.call("set_state", name="pose_controller", state="active")
    assert "while arm_controller commands" in refused["error"] and refused["state"] == "inactive"
    assert (
        "in use by arm_controller"
        in client.call("set_state", name="Arm", state="inactive")["error"]
    )
    assert arm.controllers["arm_controller"][0] == arm.hardware == "active"
    assert client.call("set_state", name="/arm_controller", state="inactive")["success"]
    assert client.call("set_state", name="Arm", state="unconfigured")["kind"] == "hardware"
    refused = client.call("set_state", name="pose_controller", state="active")
    assert "needs the hardware Arm" in refused["error"]
    assert client.call("set_state", name="Arm", state="active")["success"]
    assert client.call("set_state", name="pose_controller", state="active")["state"] == "active"


@one_link
def test_the_state_that_is_read_back_decides(arm, client):
    arm.blocked = True
    result = client.call("set_state", name="spare_controller", state="active")
    assert "the drives are off" in result["error"] and not result["success"]
    assert (result["old"], result["state"]) == ("unloaded", "inactive")
    assert result["transitions"] == ["load", "configure"]


@one_link
def test_set_state_names_what_is_wrong(arm, client, start_rosgate):
    def refusal(name, asker=client):
        return asker.call("set_state", name=name, state="inactive")["error"]

    assert "Did you mean arm_controller" in refusal("arm_controler")
    assert "not a lifecycle node" in refusal("/controller_manager")
    assert "read-only" in refusal("planner", start_rosgate(*arm.bot.flags, "--readonly"))
    denied = start_rosgate(*arm.bot.flags, config={"deny": ["*/switch_controller"]})
    assert "deny" in refusal("arm_controller", denied)
    arm.bot.find_node("/planner").lifecycle("finalized")
    assert "must be started again" in refusal("planner")


@both_kinds
def test_describe_shows_the_states(client):
    shown = client.call("describe")
    assert shown["lifecycle"] == {"/planner": "unconfigured"}
    assert {c["name"]: c["state"] for c in shown["controllers"]}["pose_controller"] == "inactive"
    assert [(h["name"], h["state"]) for h in shown["hardware"]] == [("Arm", "active")]
    assert client.call("describe", name="arm_controller")["joints"] == ["shoulder", "elbow"]
    assert client.call("describe", name="Arm")["kind"] == "hardware"


@both_kinds
def test_named_parameters_come_with_their_descriptors(tuned, start_rosgate):
    client = start_rosgate(*tuned.graph.flags)
    assert "descriptors" not in client.call("get_parameters", node="/drive")
    assert client.call("get_parameters", node="/drive", names=["pid", "serial"])["descriptors"] == {
        "pid.p": {"type": "double", "description": "The gain", "min": 0, "max": 2},
        "serial": {"type": "string", "read_only": True},
    }


@both_kinds
def test_restore_puts_back_the_first_values_however_they_were_changed(
    tuned, start_rosgate, tmp_path
):
    log = tmp_path / "audit.jsonl"
    client = start_rosgate(*tuned.graph.flags, config={"audit_log": str(log)})
    for values in [{"pid.p": 0.5, "serial": "B"}, {"pid.p": 0.7, "password": "other"}]:
        client.call("set_parameters", node="/drive", parameters=values)
    change = {"name": "mode", "value": {"type": 4, "string_value": "fast"}}
    client.call("call_service", service="/drive/set_parameters", args={"parameters": [change]})
    assert client.call("set_parameters", node="/other", restore=True)["restored"] == {}
    result = client.call("set_parameters", restore=True)
    assert list(result["restored"]) == ["/drive:mode", "/drive:password", "/drive:pid.p"]
    assert result["success"] and result["restored"]["/drive:pid.p"]["old"] == 0.7
    values = client.call("get_parameters", node="/drive")["parameters"]
    assert (values["pid.p"], values["mode"]) == (1.5, 1)
    assert "hunter2" in repr(vars(tuned.parameters))
    assert "hunter2" not in result.text + log.read_text()
    assert client.call("set_parameters", restore=True)["restored"] == {}


@one_link
def test_a_restore_that_fails_says_so_and_tries_the_rest(tuned, start_rosgate):
    gone = tuned.graph.node("/gone")
    gone.parameter("gain", 1)
    client = start_rosgate(*tuned.graph.flags)
    client.call("set_parameters", node="/drive", parameters={"pid.p": 0.5})
    client.call("set_parameters", node="/gone", parameters={"gain": 2})
    gone.remove()
    assert client.call("set_parameters", restore=True, parameters={"a": 1}).is_error
    result = client.call("set_parameters", restore=True)
    assert "1 of 2" in result["error"] and result["restored"]["/drive:pid.p"]["set"]
    assert list(client.call("set_parameters", restore=True)["restored"]) == ["/gone:gain"]
