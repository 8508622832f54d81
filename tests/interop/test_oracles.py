"""Real ROS as the judge, where our stand-in could share a misreading."""

import contextlib
import subprocess

import pytest
from support.client import BINARY
from support.zenoh_peer import eventually

from .rig import listening

SIM_PORT = 7448


def wait_listed(rosgate, service):
    eventually(lambda: rosgate.call("list_services", match=service)["services"])


@pytest.mark.needs("tf2_py")
@pytest.mark.links("rmw_zenoh", "rosbridge-2.7")
def test_transforms_are_those_of_tf2(rosgate, ros):
    with ros.extra("frames"):
        answers = ros.log.find("tf2")
        assert len(answers) == 12
        for theirs in answers:
            frames = {"target_frame": theirs["target"], "source_frame": theirs["source"]}
            ours = rosgate.call("lookup_transform", **frames, timeout=20)
            assert ours["translation"] == pytest.approx(theirs["translation"], abs=1e-5)
            # A quaternion and its negative are the same turn.
            agreement = sum(ours["rotation"][k] * theirs["rotation"][k] for k in "xyzw")
            assert abs(agreement) == pytest.approx(1, abs=1e-5)


def test_a_parameter_with_no_value_hides_no_other(rosgate, ros):
    """A node that is asked for such a one answers with no values at all."""
    with ros.extra("managed"):
        wait_listed(rosgate, "/managed/get_state")
        values = rosgate.call("get_parameters", node="/managed")["parameters"]
        assert values.items() >= {"gain": 1.5, "unset": None}.items()
        result = rosgate.call(
            "set_parameters", node="/managed", parameters={"gain": 2, "unset": "3"}
        )
        assert [entry["value"] for entry in result["parameters"].values()] == [2.0, 3]


def test_a_lifecycle_state_can_be_read_in_read_only_mode(ros, start_rosgate):
    client = start_rosgate(*ros.flags, "--readonly")
    with ros.extra("managed"):
        wait_listed(client, "/managed/get_state")
        state = client.call("call_service", service="/managed/get_state")["values"]
        assert state == {"current_state": {"id": 2, "label": "inactive"}}
        assert client.call("call_service", service="/managed/change_state")["readonly"]


@pytest.fixture
def sim():
    endpoint = f"tcp/127.0.0.1:{SIM_PORT}"
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen([BINARY, "sim", "--listen", endpoint]))
        stack.callback(process.terminate)
        eventually(lambda: listening(SIM_PORT))
        yield endpoint
        assert process.poll() is None


@pytest.mark.needs("ros2topic", "ros2service", "ros2param", "ros2node")
@pytest.mark.links("rmw_zenoh")
def test_the_ros2_command_works_on_the_demo_robot(ros, sim, start_rosgate):
    def ros2(words, *more):
        return ros.run(
            "ros2", *words.split(), *more, ZENOH_CONFIG_OVERRIDE=f'connect/endpoints=["{sim}"]'
        )

    direct = "--no-daemon --spin-time 2"
    node = ros2(f"node info /navigator {direct}")
    assert "/navigate_to_pose: nav2_msgs/action/NavigateToPose" in node
    assert "frame_id: laser" in ros2(f"topic echo /scan sensor_msgs/msg/LaserScan --once {direct}")
    latched = f"--qos-durability transient_local --qos-reliability reliable --once {direct}"
    assert "resolution:" in ros2(f"topic echo /map nav_msgs/msg/OccupancyGrid {latched}")
    assert "success=True" in ros2("service call /reset_odometry std_srvs/srv/Trigger")
    assert "successful" in ros2(f"param set /navigator max_speed 0.25 {direct}")
    assert "max_speed: 0.25" in ros2(f"param dump /navigator {direct}")

    moving = {"topic": "/odom", "condition": "twist.twist.linear.x > 0.1", "timeout": 30}
    waiting = start_rosgate("--zenoh", sim).start("wait_for_message", **moving)
    ros2("topic pub -r 10 -t 10 /cmd_vel geometry_msgs/msg/Twist", "{linear: {x: 0.3}}")
    assert not waiting.result()["timed_out"]
