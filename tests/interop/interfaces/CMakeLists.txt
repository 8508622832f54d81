# Builds the package PACKAGE from the files in DEFINITIONS, for a ROS that does not have it.
# sourced.py copies this project, and names the package in package.xml.
cmake_minimum_required(VERSION 3.21)
project(${PACKAGE})

# Without rclcpp, only what rclpy needs is generated.
find_package(ament_cmake REQUIRED)
find_package(rclcpp QUIET)
set(generators rosidl_generator_c rosidl_typesupport_fastrtps_c rosidl_typesupport_introspection_c
               rosidl_typesupport_c rosidl_generator_py)
if(rclcpp_FOUND)
  set(generators rosidl_default_generators)
endif()
foreach(package rosidl_cmake ${generators} builtin_interfaces geometry_msgs std_msgs)
  find_package(${package} REQUIRED)
endforeach()
if(NOT rclcpp_FOUND)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE
       REGEX "^rosidl_typesupport_(introspection_)?cpp")
endif()

file(GLOB files RELATIVE ${DEFINITIONS} ${DEFINITIONS}/*/*)
list(TRANSFORM files PREPEND ${DEFINITIONS}:)
rosidl_generate_interfaces(${PACKAGE} ${files} DEPENDENCIES builtin_interfaces geometry_msgs std_msgs)
ament_package()

# The wheels name folders of the machine on which they were built.
get_directory_property(targets IMPORTED_TARGETS)
foreach(target IN LISTS targets)
  foreach(property INTERFACE_INCLUDE_DIRECTORIES INTERFACE_LINK_LIBRARIES)
    get_property(items TARGET ${target} PROPERTY ${property})
    foreach(item IN LISTS items)
      if(item MATCHES "^/" AND NOT EXISTS ${item})
        list(REMOVE_ITEM items ${item})
      endif()
    endforeach()
    set_property(TARGET ${target} PROPERTY ${property} ${items})
  endforeach()
endforeach()
