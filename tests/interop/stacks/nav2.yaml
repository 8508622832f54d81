# The least of Nav2 that drives to a pose: an empty world, with no map and no sensor.
lifecycle_manager:
  ros__parameters:
    autostart: true
    node_names: [controller_server, planner_server, bt_navigator]
    bond_timeout: 0.0
bt_navigator:
  ros__parameters:
    navigators: [navigate_to_pose]
    navigate_to_pose: {plugin: "nav2_bt_navigator::NavigateToPoseNavigator"}
    default_server_timeout: 2000
    wait_for_service_timeout: 30000
controller_server:
  ros__parameters:
    controller_plugins: [FollowPath]
    costmap_update_timeout: 5.0
    FollowPath:
      plugin: "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController"
      desired_linear_vel: 0.3
      transform_tolerance: 1.0
planner_server:
  ros__parameters:
    costmap_update_timeout: 5.0
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      rolling_window: true
      plugins: [inflation]
      inflation: {plugin: "nav2_costmap_2d::InflationLayer"}
global_costmap:
  global_costmap:
    ros__parameters:
      rolling_window: true
      width: 10
      height: 10
      update_frequency: 2.0
      plugins: [inflation]
      inflation: {plugin: "nav2_costmap_2d::InflationLayer"}
