controller_manager:
  ros__parameters:
    update_rate: 50
    wheels: {type: diff_drive_controller/DiffDriveController}
wheels:
  ros__parameters:
    left_wheel_names: [left]
    right_wheel_names: [right]
    wheel_separation: 0.4
    wheel_radius: 0.1
    cmd_vel_timeout: 0.5
    publish_limited_velocity: true
