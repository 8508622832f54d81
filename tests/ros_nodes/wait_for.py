"""Ends once all of the services that are named are in the graph."""

import sys

import rclpy

rclpy.init()
node = rclpy.create_node("_wait_for", enable_rosout=False, start_parameter_services=False)
while not set(sys.argv[1:]) <= dict(node.get_service_names_and_types()).keys():
    rclpy.spin_once(node, timeout_sec=0.1)
node.destroy_node()
rclpy.shutdown()
