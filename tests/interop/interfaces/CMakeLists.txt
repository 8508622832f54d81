# Builds the package PACKAGE from the files in DEFINITIONS, for a ROS that does not have it.
cmake_minimum_required(VERSION 3.21)
project(${PACKAGE})

# Without rclcpp, only what rclpy needs is generated, which halves the work.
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

configure_file(package.xml.in package.xml)
ament_package_xml(DIRECTORY ${PROJECT_BINARY_DIR})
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
