"""For the benchmark. `timed.py NODES` is a robot, and `timed.py` times a call for each line."""

import sys
import time

import rclpy
from std_msgs.msg import String
from std_srvs.srv import Trigger

rclpy.init()
if sys.argv[1:]:
    nodes = [rclpy.create_node(f"node{n}") for n in range(int(sys.argv[1]))]
    for node in nodes:
        for n in range(5):
            node.create_publisher(String, f"~/topic{n}", 10)
    nodes[0].create_service(Trigger, "/trigger", lambda *_: Trigger.Response(success=True))
    print("ready", flush=True)
    rclpy.spin(nodes[0])
node = rclpy.create_node("timed")
client = node.create_client(Trigger, "/trigger")
client.wait_for_service()
executor = rclpy.get_global_executor()
executor.add_node(node)
for _ in sys.stdin:
    start = time.perf_counter()
    executor.spin_until_future_complete(client.call_async(Trigger.Request()))
    print(time.perf_counter() - start, flush=True)
