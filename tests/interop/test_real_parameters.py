"""Real rclpy outlives the parameter requests that would end it."""

from support.harmless import ask_what_ends_rclpy
from support.zenoh_peer import eventually


def test_no_parameter_request_ends_a_node(ros, rosgate):
    with ros.extra("lenient"):
        eventually(lambda: not rosgate.call("get_parameters", node="/lenient").is_error)
        ask_what_ends_rclpy(rosgate, ros.setup.link.startswith("rosbridge"))
