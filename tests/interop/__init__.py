"""Runs the tool suite against real ROS 2. Start it with `make interop`."""
