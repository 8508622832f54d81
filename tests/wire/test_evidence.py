"""What a drive or a stop reports must be fresh, and about the base that was commanded."""

import time

import pytest
from support.base import GO, TWIST, ZERO, Base, start_driving, twist
from support.marks import both_kinds, one_link
from support.zenoh_peer import eventually

ODOMETRY, SCAN = "nav_msgs/msg/Odometry", "sensor_msgs/msg/LaserScan"
STAMPED = "geometry_msgs/msg/TwistStamped"
pytestmark = pytest.mark.real


def drive(client, message=GO, **arguments):
    return client.call("publish_message", topic="/cmd_vel", message=message, **arguments)


def seconds(stamp):
    return stamp["sec"] + stamp["nanosec"] / 1e9


def stamp_at(time_s):
    return {"sec": int(time_s), "nanosec": int(time_s % 1 * 1e9)}


def replace_odometry(base, change, topic="odom"):
    """Publishes the base's odometry after `change` has had it."""

    def message(n):
        pose = base.pose(n)
        change(pose)
        return pose

    return base.node.publisher(topic, ODOMETRY, message, hz=25)


def add_lidar(base, wall, beams, stamp=lambda: "now"):
    def scan(_):
        base.advance()
        ranges = [wall - base.x] * beams
        return {
            "header": {"stamp": stamp()},
            "range_min": 0.1,
            "range_max": 20,
            "ranges": ranges,
            "intensities": ranges,
        }

    base.node.publisher("/scan", SCAN, scan, hz=40)


@both_kinds
def test_a_scan_that_is_too_much_for_the_link_does_not_drive_through_the_wall(base, driver, link):
    add_lidar(base, wall=2, beams=1080)
    base.bot.shape(mbit=2)
    result = drive(driver, until_topic="/scan", until="min(ranges) < 0.5")
    eventually(lambda: not base.forward)
    assert base.x < 2
    if link.startswith("rosbridge"):
        assert result["ended_by"] == "until"
    assert (
        result.get("ended_by") == "until"
        or "max_round_trip" in result["error"]
        or "did not answer a round trip" in result["error"]
        or "behind" in result["error"]
    )


@one_link
@pytest.mark.parametrize("pace", [0, 0.5], ids=["one stamp", "half speed"])
def test_a_drive_ends_when_its_scans_fall_behind(base, driver, pace):
    began = time.time()
    add_lidar(base, 20, 8, stamp=lambda: stamp_at(began + (time.time() - began) * pace))
    result = drive(driver, until_topic="/scan", until="min(ranges) < 0.5")
    assert result.is_error and result["ended_by"] == "stale" and "behind" in result["error"]
    assert result["zero_delivered"] and base.x < 2


@one_link
def test_a_slow_simulation_is_not_taken_for_a_backlog(base, driver):
    began = time.time()

    def now():
        return stamp_at(began + (time.time() - began) * 0.2)

    base.node.publisher("/clock", "rosgraph_msgs/msg/Clock", lambda _: {"clock": now()}, hz=20)
    add_lidar(base, 1.3, 8, stamp=now)
    assert drive(driver, until_topic="/scan", until="min(ranges) < 0.5")["ended_by"] == "until"


@both_kinds
def test_a_reset_of_odometry_is_not_distance(base, driver):
    base.odometry.remove()
    base.x = 12.0

    def reset(pose):
        position = pose["pose"]["pose"]["position"]
        position["x"] -= 12.15 * (position["x"] > 12.15)

    replace_odometry(base, reset)
    result = drive(driver, distance=0.4)
    assert result["ended_by"] == "distance" and base.x >= 12.4
    assert result["odometry"]["distance_m"] == pytest.approx(base.x - 12, abs=0.15)
    assert "jumped" in result["warnings"][-1]


@both_kinds
def test_two_publishers_of_odometry_are_not_distance(base, driver):
    replace_odometry(base, lambda pose: pose["pose"]["pose"]["position"].update(y=0.8))
    result = drive(driver, distance=0.4)
    assert base.x >= 0.38 and result["odometry"]["distance_m"] == pytest.approx(base.x, abs=0.15)


def test_odometry_that_nobody_publishes_gives_way_to_the_live_one(base, driver):
    base.odometry.remove()
    base.bot.node("/controller_server").subscriber("/odom", ODOMETRY)
    replace_odometry(base, lambda _: None, "/diff_cont/odom")
    result = drive(driver, distance=0.1)
    assert result["ended_by"] == "distance" and result["odometry"]["topic"] == "/diff_cont/odom"
    stop = driver.call("stop_robot")
    assert stop["at_rest"] is True and stop["odometry"]["topic"] == "/diff_cont/odom"


def deaf_base_with_a_still_arm(bot):
    base = Base(bot)
    for endpoint in [base.odometry, base.joints, base.subscriber]:
        endpoint.remove()
    base.node.subscriber("cmd_vel", TWIST)
    arm = {"header": {"stamp": "now"}, "name": ["elbow"], "position": [1.0]}
    base.node.publisher("/joint_states", "sensor_msgs/msg/JointState", lambda _: arm, hz=20)
    base.forward = 0.5
    return base


@both_kinds
def test_a_still_arm_says_nothing_about_the_base(make_robot, start_rosgate):
    base = deaf_base_with_a_still_arm(make_robot())
    client = start_rosgate(*base.bot.flags)
    assert client.call("stop_robot")["at_rest"] is None
    base.node.publisher("/camera/odom", ODOMETRY, lambda _: {"header": {"stamp": "now"}}, hz=25)
    replace_odometry(base, lambda _: None, "/wheels/odom")
    result = client.call("stop_robot")
    assert result["at_rest"] is False and result["odometry"]["topic"] == "/wheels/odom"


@both_kinds
def test_still_wheels_say_nothing_about_an_arm_with_its_own_joint_states(base, driver):
    def swing(n):
        return {"header": {"stamp": "now"}, "name": ["elbow"], "position": [n / 25]}

    base.node.publisher("/arm/joint_states", "sensor_msgs/msg/JointState", swing, hz=25)
    result = driver.call("stop_robot")
    assert result["at_rest"] is False and result["joints"]["topic"] == "/arm/joint_states"


@both_kinds
def test_odometry_that_repeats_one_stamp_does_not_show_rest(make_robot, start_rosgate):
    base = deaf_base_with_a_still_arm(make_robot())
    base.node.publisher("/odom", ODOMETRY, {"header": {"stamp": stamp_at(time.time())}}, hz=25)
    assert start_rosgate(*base.bot.flags).call("stop_robot")["at_rest"] is None


def stamped_base(base, clock=time.time):
    """Gives the ages, by the base's clock, at which its stamped commands arrive."""
    ages = []
    base.node.subscriber(
        "/stamped",
        STAMPED,
        lambda m: ages.append((m["twist"], clock() - seconds(m["header"]["stamp"]))),
    )
    return ages


@both_kinds
def test_an_imu_that_stamps_its_uptime_does_not_date_the_commands(base, start_rosgate):
    base.odometry.remove()
    base.joints.remove()
    base.node.publisher(
        "/imu",
        "sensor_msgs/msg/Imu",
        lambda n: {"header": {"stamp": stamp_at(9 + n / 100)}},
        hz=100,
    )
    ages = stamped_base(base)
    client = start_rosgate(*base.bot.flags, config={"velocity_hold": 0.1})
    client.call("publish_message", topic="/stamped", message={"twist": GO})
    eventually(lambda: len(ages) >= 2)
    assert all(abs(age) < 30 for _, age in ages)


@pytest.mark.links("rosbridge")
def test_the_first_command_is_stamped_after_the_wait_for_discovery(base, driver):
    ages = stamped_base(base)
    base.bot.shape(round_trip=0.2)  # Discovery then takes a second, and the command a tenth.
    driver.call("publish_message", topic="/stamped", message={"twist": GO})
    assert ages[0][0] == GO and abs(ages[0][1]) < 0.45


@both_kinds
def test_after_an_outage_the_zero_has_the_simulations_present_time(base, driver):
    began = time.time()

    def clock():
        return 100 + 3 * (time.time() - began)

    base.node.publisher(
        "/clock", "rosgraph_msgs/msg/Clock", lambda _: {"clock": stamp_at(clock())}, hz=50
    )
    ages = stamped_base(base, clock)
    driver.call("publish_message", topic="/stamped", message={"twist": GO})
    base.bot.stop()
    time.sleep(2)
    base.bot.start()
    eventually(lambda: any(command == ZERO and abs(age) < 1.5 for command, age in ages))


@both_kinds
def test_a_subscriber_that_drops_out_mid_drive_gets_its_zero_when_it_returns(base, driver):
    call, _ = start_driving(driver, base, duration=1.5)
    base.subscriber.remove()
    result = call.result()
    assert result.is_error and result["zero_delivered"] is False
    assert "still be moving" in result["error"]
    base.node.subscriber("/cmd_vel", TWIST, base.command)
    eventually(lambda: not base.forward)


@one_link
def test_an_onlooker_that_leaves_mid_drive_is_no_fault(base, driver):
    echo = base.bot.node("/echo").subscriber("/cmd_vel", TWIST)
    call, _ = start_driving(driver, base, duration=1)
    echo.remove()
    assert not call.result().is_error and call.result()["zero_delivered"]


@both_kinds
def test_a_drive_that_is_seen_to_go_on_is_an_error_and_its_zero_is_repeated(base, driver):
    base.subscriber.remove()
    heard = []

    def drop_two_zeros(command):
        heard.append(command)
        if command != ZERO or heard.count(ZERO) > 2:
            base.command(command)

    base.node.subscriber("/cmd_vel", TWIST, drop_two_zeros)
    result = drive(driver, duration=0.3)
    assert result.is_error and "goes on moving at 0.5" in result["error"]
    assert result["odometry"]["at_rest"] is False
    eventually(lambda: not base.forward)


@one_link
def test_a_robot_that_brakes_slowly_is_no_error(base, driver):
    base.odometry.remove()
    speed = [0.0]

    def with_inertia(pose):
        speed[0] = base.forward or max(0, speed[0] - 0.3 / 25)
        pose["twist"]["twist"] = twist(speed[0])

    replace_odometry(base, with_inertia)
    result = drive(driver, duration=0.3)
    assert not result.is_error and result["odometry"]["at_rest"]


@both_kinds
def test_a_steady_round_trip_under_the_limit_ends_no_drive(base, driver):
    assert not driver.call("get_topic_snapshot", topic="/odom").is_error
    base.bot.shape(round_trip=0.42)
    result = drive(driver, distance=0.8)
    assert not result.is_error and result["ended_by"] == "distance" and result["zero_delivered"]


@both_kinds
def test_the_limit_on_a_round_trip_is_a_setting(base, start_rosgate):
    strict = start_rosgate(*base.bot.flags, config={"max_round_trip": 0.2})
    call, _ = start_driving(strict, base)
    base.bot.shape(round_trip=0.3)
    assert call.result()["ended_by"] == "link" and "max_round_trip" in call.result()["error"]
    base.wait_command(ZERO)
    base.bot.shape(round_trip=0.6)
    lenient = start_rosgate(*base.bot.flags, config={"max_round_trip": 1.2})
    assert drive(lenient, duration=1.5)["ended_by"] == "duration"
