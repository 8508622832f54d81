"""Marks for tests that hold on any link. They save time on stand-ins, and not on real ROS 2."""

import pytest

one_link = pytest.mark.links("rmw_zenoh", anywhere=True)
both_kinds = pytest.mark.links("rosbridge-2.7", "rmw_zenoh", anywhere=True)
