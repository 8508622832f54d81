"""diagnose on the demo robot: each of its faults, and no alarm without one."""

# The fault, the subject of the first finding, and the focuses that must see it.
FAULTS = [
    ("twist-type", "type", "/cmd_vel", ["motion"]),
    ("topic-typo", "name", "/cmd_vell", ["motion"]),
    ("silent-lidar", "sensor", "/scan", ["motion"]),
    ("split-tf", "tf", "/tf", ["motion"]),
    ("sim-time", "sim_time", "/navigator", ["motion", "goal"]),
    ("inactive-controller", "controller", "/diff_drive_controller", ["motion", "goal"]),
    ("blocked-by-monitor", "motion", "/collision_monitor", ["motion", "goal"]),
    ("goal-aborts", "goal", "/navigate_to_pose", ["motion", "goal"]),
]
FAR_GOAL = {"pose": {"header": {"frame_id": "map"}, "pose": {"position": {"x": 3.5}}}}


def test_each_fault_is_the_first_finding(start_rosgate):
    clients = [start_rosgate("--demo", "--readonly", "--fault", fault) for fault, *_ in FAULTS]
    calls = [
        (fault, check, subject, client.start("diagnose", focus=focus))
        for client, (fault, check, subject, focuses) in zip(clients, FAULTS, strict=True)
        for focus in ["health", *focuses]
    ]
    for fault, check, subject, call in calls:
        result = call.result()
        first = result["findings"][0]
        assert (first["check"], first["subject"]) == (check, subject), (fault, result)
        assert first["severity"] != "info" and first["evidence"] and first["fix"]
        assert result["errors"] + result["warnings"] == 1, (fault, result)
        assert len(result.text) < 3000
        if (fault, result["focus"]) == ("goal-aborts", "goal"):
            assert result["goal"]["error_name"] == "NO_VALID_PATH of ComputePathToPose"
            assert any("recovery 2" in line for line in result["goal"]["timeline"])


def test_a_fault_explains_the_command_that_it_swallows(start_rosgate):
    faults = [
        row for row in FAULTS if row[0] in ("twist-type", "topic-typo", "inactive-controller")
    ]
    clients = [start_rosgate("--demo", "--fault", fault) for fault, *_ in faults]
    for client in clients:
        sent = client.call("send_action_goal", **navigate())
        assert not sent.is_error, sent
    calls = [client.start("diagnose", focus="motion") for client in clients]
    for (_, _, subject, _), call in zip(faults, calls, strict=True):
        result = call.result()
        assert [f["subject"] for f in result["findings"]] == [subject], result
        assert result["findings"][0]["symptoms"]
        assert [hop["state"] for hop in result["chain"] if hop["from"]] == ["moving"] * 3


def navigate():
    return {"action_name": "/navigate_to_pose", "goal": FAR_GOAL, "wait_for_result": False}


def test_the_healthy_robot_raises_no_alarm(start_rosgate):
    idle, busy = start_rosgate("--demo"), start_rosgate("--demo")
    sent = busy.call("send_action_goal", **navigate())
    assert not sent.is_error, sent
    calls = {
        (client is busy, focus): client.start("diagnose", focus=focus)
        for client in (idle, busy)
        for focus in ("health", "motion", "goal", "arm")
    }
    results = {key: call.result() for key, call in calls.items()}
    for result in results.values():
        assert (result["errors"], result["warnings"]) == (0, 0), result
    assert "Nobody is commanding" in results[False, "motion"]["findings"][0]["evidence"]
    assert "The robot moves" in results[True, "motion"]["findings"][0]["evidence"]
    assert results[True, "goal"]["goal"]["goal_id"] == sent["goal_id"]
    assert results[True, "goal"]["goal"]["recoveries"] == 0
    assert idle.call("get_connection_status")["active_subscriptions"] == []


def test_wrong_calls_say_what_to_do(start_rosgate):
    client = start_rosgate("--demo")
    for arguments, said in [
        ({"focus": "topic"}, "needs `name`"),
        ({"focus": "wheels"}, "motion"),
        ({"focus": "goal", "name": "navigate_to_pos"}, "Did you mean /navigate_to_pose?"),
        ({"focus": "motion", "name": "/cmd_vle"}, "Did you mean /cmd_vel"),
        ({"duration": 1000}, "30"),
    ]:
        result = client.call("diagnose", **arguments)
        assert result.is_error and said in result["error"], result
