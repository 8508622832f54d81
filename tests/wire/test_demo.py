"""The demo robot, and the tour that `make demo` takes."""

import math
import subprocess

import pytest
from PIL import Image
from support.client import BINARY, REPO, environment, run

NOWHERE = "ws://127.0.0.1:1"


def goal(x, y):
    return {"pose": {"header": {"frame_id": "map"}, "pose": {"position": {"x": x, "y": y}}}}


@pytest.fixture
def demo(start_rosgate):
    return start_rosgate("--demo")


def test_the_tour_runs_and_saves_its_pictures(tmp_path):
    command = ["bash", REPO / "make/demo.sh", BINARY, tmp_path]
    tour = subprocess.run(
        command, capture_output=True, text=True, env=environment({"ROSBRIDGE_URL": NOWHERE})
    )
    assert tour.returncode == 0, tour.stdout[-2000:] + tour.stderr
    assert "TwistStamped" in tour.stdout.split("Why?")[1]
    assert "NO_VALID_PATH" in tour.stdout.split("why did the goal fail?")[1]
    for name in ("camera.jpg", "plot.png", "scene.png"):
        assert len(Image.open(tmp_path / name).getcolors(1 << 20)) > 20


def test_it_drives_round_the_partition(demo):
    demo.call("set_parameters", node="/navigator", parameters={"max_speed": 1.4})
    result = demo.call("send_action_goal", action_name="/navigate_to_pose", goal=goal(3, -1.5))
    assert result["success"] and result["last_feedback"]["distance_remaining"] < 1
    at = demo.call("lookup_transform", target_frame="map", source_frame="base_link")["translation"]
    assert math.dist((at["x"], at["y"]), (3, -1.5)) < 0.15
    plan = demo.call("get_topic_snapshot", topic="/plan", max_bytes=0)["messages"][0]["poses"]
    assert max(pose["pose"]["position"]["y"] for pose in plan) > 0  # the partition ends at -0.2


def test_a_goal_in_a_wall_aborts_and_one_in_no_frame_is_rejected(demo):
    result = demo.call("send_action_goal", action_name="/navigate_to_pose", goal=goal(2.05, -1))
    assert (result["success"], result["status_text"]) == (False, "aborted")
    assert result["values"]["error_code"] == 206
    result = demo.call("send_action_goal", action_name="/navigate_to_pose", goal={})
    assert not result["success"] and "reject" in result["error"]


def test_velocity_moves_it_and_odometry_can_be_reset(demo):
    def position():
        return demo.call("get_topic_snapshot", topic="/odom")["messages"][0]["pose"]["pose"]

    forward = {"linear": {"x": 0.5}}
    demo.call("publish_message", topic="/cmd_vel", message=forward, duration=20, distance=0.2)
    assert position()["position"]["x"] >= 0.2
    assert demo.call("call_service", service="/reset_odometry")["values"]["success"]
    assert position()["position"]["x"] == 0
    at = demo.call("lookup_transform", target_frame="map", source_frame="odom")["translation"]
    assert at["x"] >= 0.2


def test_its_scan_measures_the_room(demo):
    ranges = demo.call("get_topic_snapshot", topic="/scan")["messages"][0]["ranges"]
    assert [ranges[0], ranges[90], ranges[180]] == [3.1, 2.5, 4.4]  # behind, right, ahead


def test_its_custom_type_is_known_only_over_the_wire(demo):
    pack = demo.call("get_topic_snapshot", topic="/battery_pack")["messages"][0]
    assert pack["chemistry"] == "Li-ion" and len(pack["cell_volts"]) == 3
    assert run("--rosbridge", NOWHERE, "call", "describe", "name=rover_msgs/BatteryPack").returncode


def test_no_variable_leads_the_demo_to_another_robot(start_rosgate):
    demo = start_rosgate("--demo", env={"ROSBRIDGE_URL": NOWHERE, "ROS_DOMAIN_ID": "7"})
    assert "/navigator" in demo.call("list_nodes")["nodes"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--demo", "--rosbridge", NOWHERE], "--rosbridge does not go with --demo"),
        (["--demo", "--fault", "gremlins"], "twist-type, topic-typo"),
        (["--fault", "split-tf"], "only with --demo or sim"),
        (["sim", "--readonly"], "does not go with sim"),
        (["sim", "--listen", "tcp/127.0.0.1:0", "--domain", "232", "--robots", "2"], "domain"),
        (["sim", "--listen", "no where"], "not a Zenoh endpoint"),
    ],
)
def test_a_wrong_command_line_is_refused(arguments, cause):
    result = run(*arguments)
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.links("rmw_zenoh")
def test_sim_says_when_its_port_is_taken(standin):
    result = run("sim", "--listen", f"tcp/127.0.0.1:{standin.port}")
    assert result.returncode != 0 and "port is in use" in result.stderr


def test_its_arm_moves_grips_and_holds(demo):
    def hand():
        seen = demo.call("lookup_transform", target_frame="base_link", source_frame="hand")
        return seen["translation"]

    assert hand()["y"] == 0
    moved = demo.call("move_joints", joints={"shoulder": "20 deg", "finger": "10 mm"})
    assert moved["success"] and moved["joints"]["finger"]["end"] == 0.01
    assert hand()["y"] == pytest.approx(0.22 * math.sin(math.radians(20)), abs=0.002)
    far = {"positions": [2.7, 0, 0], "time_from_start": {"sec": 20}}
    trajectory = {"joint_names": ["shoulder", "elbow", "wrist"], "points": [far]}
    demo.call("publish_message", topic="/arm_controller/joint_trajectory", message=trajectory)
    stopped = demo.call("stop_robot")
    assert stopped["at_rest"] and stopped["held"]


def test_set_state_revives_its_controller_and_pauses_its_navigator(start_rosgate):
    demo = start_rosgate("--demo", "--fault", "inactive-controller")
    assert demo.call("set_state", name="diff_drive_controller", state="active")["old"] == "inactive"
    assert demo.call("move", forward=0.1)["reached"]
    assert demo.call("set_state", name="navigator", state="unconfigured")["success"]
    assert demo.call("send_action_goal", action_name="/navigate_to_pose", goal=goal(1, 0)).is_error
