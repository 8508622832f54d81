#!/usr/bin/env bash
# A tour of the demo robot: demo.sh ROSGATE DIRECTORY-FOR-PICTURES
set -euo pipefail
rosgate=$1
pictures=$2
mkdir -p "$pictures"
# The tour must reach the demo robot and no other, whatever this shell has set.
unset ROSBRIDGE_URL ZENOH_CONNECT ROS_DOMAIN_ID ROSBRIDGE_MCP_READONLY

exec 3< <(exec "$rosgate" sim --listen tcp/127.0.0.1:0 2>/dev/null)
trap "kill $!" EXIT
read -r endpoint <&3
robot=(--zenoh "$endpoint")

# show WHY TOOL [ARGUMENT...]: the call, and the result as an agent gets it.
show() {
    printf '\n# %s\n$ rosgate call' "$1"
    shift
    for word in "$@"; do
        if [[ $word =~ ^[[:alnum:]_./=,-]+$ ]]; then printf ' %s' "$word"; else printf " '%s'" "$word"; fi
    done
    echo
    "$rosgate" "${robot[@]}" call "$@" | cat
}

# The same for a call that rosgate must refuse.
show_refusal() {
    if show "$@"; then
        echo "That should have been refused." >&2
        exit 1
    fi
}

echo "The demo robot is running at $endpoint."
show "What is this robot?" describe
show "The raw Zenoh view of one topic" zenoh_subscribe 'key=0/chatter/**' max_samples=1
show "What is around it?" get_topic_snapshot topic=/scan 'fields=ranges[0:5]'
show "A custom type, learnt from the robot" get_topic_snapshot topic=/battery_pack
show "Where is the laser?" lookup_transform target_frame=map source_frame=laser
show "Look through the camera" get_camera_image topic=/camera/image_raw --image "$pictures/camera.jpg"
show_refusal "A misspelt field is an error, not a silent zero" \
    publish_message topic=/cmd_vel_nav 'message={"linaer":{"x":0.2}}'
show_refusal "So is a dangerous speed" move forward=1 speed=20
show "Drive 30 cm, then stop" move forward=0.3
show "Set off round the partition" send_action_goal action_name=/navigate_to_pose \
    'goal={"pose":{"header":{"frame_id":"map"},"pose":{"position":{"x":3.5,"y":-1.5}}}}' \
    wait_for_result=false
show "Chart its speed on the way" get_topic_stats topics=/odom duration=3 \
    fields=twist.twist.linear.x,twist.twist.angular.z plot=true --image "$pictures/plot.png"
show "See it from above" view_scene --image "$pictures/scene.png"
show "Wait until it is past the partition" \
    wait_for_message topic=/odom 'condition=pose.pose.position.x > 2.6' timeout=20 max_bytes=900
show "Stop everything" stop_robot

robot=(--demo --fault twist-type)
show "Another robot does not move. Why?" diagnose focus=motion

robot=(--demo --fault goal-aborts --recordings "$pictures")
recorded=$(show "A third has failed its goal. Record it" record duration=2)
echo "$recorded"
bag=$(sed -n 's/.*"path": *"\([^"]*\)".*/\1/p' <<<"$recorded")
robot=()
show "With that robot gone, what happened?" get_events "bag=$bag"
show "And why did the goal fail?" diagnose focus=goal "bag=$bag"
printf '\nThe pictures and the bag are in %s. To let an agent try: rosgate --demo\n' "$pictures"
