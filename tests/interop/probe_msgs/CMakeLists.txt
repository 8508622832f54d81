cmake_minimum_required(VERSION 3.12)
project(probe_msgs)

foreach(package ament_cmake rosidl_default_generators builtin_interfaces geometry_msgs std_msgs)
  find_package(${package} REQUIRED)
endforeach()

# The definitions are the stand-in's.
get_filename_component(base ../../support/probe_msgs ABSOLUTE)
file(GLOB files RELATIVE ${base} ${base}/*/*)
list(TRANSFORM files PREPEND ${base}:)
rosidl_generate_interfaces(probe_msgs ${files} DEPENDENCIES builtin_interfaces geometry_msgs std_msgs)
ament_package()
