cmake_minimum_required(VERSION 3.12)
project(rclcpp_probe CXX)
set(CMAKE_CXX_STANDARD 17)

foreach(package rclcpp rclcpp_action rclcpp_lifecycle example_interfaces geometry_msgs probe_msgs
        std_msgs)
  find_package(${package} REQUIRED)
endforeach()

add_executable(driver driver.cpp)
target_link_libraries(driver rclcpp::rclcpp rclcpp_action::rclcpp_action
  rclcpp_lifecycle::rclcpp_lifecycle ${example_interfaces_TARGETS} ${geometry_msgs_TARGETS}
  ${probe_msgs_TARGETS} ${std_msgs_TARGETS})
install(TARGETS driver DESTINATION bin)
