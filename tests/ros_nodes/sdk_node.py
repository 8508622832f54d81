"""A participant on zenoh-ros2-sdk, which speaks rmw_zenoh's protocol with code of its own.

Its types nest no others, since the SDK would download those.
"""

import json
import signal
import time
from typing import Any

from zenoh_ros2_sdk import ROS2Publisher, ROS2ServiceServer, ROS2Subscriber

STRING = {"msg_type": "std_msgs/msg/String", "msg_definition": "string data"}


def report(event: str, **fields: Any) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)


def add(request: Any) -> Any:
    return server.response_msg_class(sum=request.a + request.b)


signal.signal(signal.SIGINT, signal.SIG_DFL)
talker = ROS2Publisher("/sdk/out", node_name="talker", **STRING)
cell = ROS2Publisher("/sdk/cell", "acme/msg/Cell", "float32 volts\nstring name", node_name="bms")
listener = ROS2Subscriber(
    "/sdk/in",
    callback=lambda m: report("received", topic="/sdk/in", msg={"data": m.data}),
    node_name="listener",
    **STRING,
)
server = ROS2ServiceServer(
    "/sdk/add", "example_interfaces/srv/AddTwoInts", add, "int64 a\nint64 b", "int64 sum", "adder"
)
report("ready")
while True:
    talker.publish(data="héllo")
    cell.publish(volts=3.5, name="a")
    time.sleep(0.05)
