<?xml version="1.0"?>
<package format="3">
  <name>probe_msgs</name>
  <version>0.0.0</version>
  <description>Awkward types for testing rosgate</description>
  <maintainer email="nobody@example.com">rosgate</maintainer>
  <license>MIT</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>builtin_interfaces</depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
