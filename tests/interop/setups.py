"""The ways in which the real robot is run and reached."""

from __future__ import annotations

from dataclasses import dataclass

from .sourced import BRIDGE, SERVER, version

MESSAGES = ["diagnostic_msgs", "nav_msgs", "std_srvs"]
RCLCPP = ["rclcpp", "rclcpp_action", "rclcpp_lifecycle"]
ZENOH, CYCLONE, FAST_DDS = "rmw_zenoh_cpp", "rmw_cyclonedds_cpp", "rmw_fastrtps_cpp"


@dataclass(frozen=True)
class Setup:
    name: str
    link: str  # The stand-in link whose tests apply.
    rmw: str
    new_router: bool = False  # eclipse-zenoh's router in place of rmw_zenohd.
    other_rmw: str = ""  # Of the robot's second process and of those that tests add.
    server: bool = False  # A Discovery Server in place of multicast.

    @property
    def dds(self) -> bool:
        return self.link == "dds"

    @property
    def rosbridge(self) -> bool:
        return self.link.startswith("rosbridge")

    @property
    def peers(self) -> list[str]:
        if not self.rmw:
            return []
        if self.rosbridge:
            return ["rclpy", self.rmw, "rosbridge_server", "rosapi"]
        if self.dds:
            return list(filter(None, ["rclpy", self.rmw, self.other_rmw, SERVER * self.server]))
        return ["rclpy", self.rmw] + [BRIDGE] * (self.link == "ros2dds")

    @property
    def missing(self) -> list[str]:
        if self.rmw and not version("rclpy"):
            return ["a sourced ROS 2"]
        needed = self.peers + MESSAGES if self.rmw else []
        return [name for name in needed if not version(name)]


# A router with no robot behind it, for tests that bring their own nodes.
NO_ROS = Setup("no_ros", "rmw_zenoh", "", new_router=True)

# rosbridge-2.7 runs calls and goals in threads. rosbridge-2.1 blocks on them, as Humble's does.
SETUPS = [
    NO_ROS,
    Setup("dds_fast", "dds", FAST_DDS),
    Setup("dds_cyclone", "dds", CYCLONE),
    Setup("dds_mixed", "dds", CYCLONE, other_rmw=FAST_DDS),
    Setup("dds_server", "dds", FAST_DDS, server=True),
    Setup("rmw_zenoh", "rmw_zenoh", ZENOH),
    Setup("new_router", "rmw_zenoh", ZENOH, new_router=True),
    Setup("ros2dds", "ros2dds", CYCLONE),
    Setup("rosbridge_threads", "rosbridge-2.7", ZENOH),
    Setup("rosbridge_blocking", "rosbridge-2.1", ZENOH),
    Setup("rosbridge_cyclone", "rosbridge-2.7", CYCLONE),
    Setup("rosbridge_fastdds", "rosbridge-2.1", FAST_DDS),
]
