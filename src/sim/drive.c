/* From a velocity to the wheels: the smoother, the collision monitor and the base. */
#include "sim/rover.h"

#include <math.h>

#define TWIST "geometry_msgs/msg/Twist"
#define TICK (1.0 / TICKS_PER_SECOND)

static double finite_or_zero(value number)
{
    return isfinite(value_number(number)) ? value_number(number) : 0;
}

static speed read_twist(value twist)
{
    return (speed){finite_or_zero(value_get(twist, "linear.x")),
                   finite_or_zero(value_get(twist, "angular.z"))};
}

static void send_twist(rover *r, endpoint *to, speed s)
{
    rover_write_twist(server_draft(r->server), s);
    server_publish(to);
}

static place moved(place from, speed s, double seconds)
{
    double heading = from.yaw + s.turn * seconds / 2, distance = s.forward * seconds;
    return (place){{from.at.x + distance * cos(heading), from.at.y + distance * sin(heading)},
                   remainder(from.yaw + s.turn * seconds, 2 * M_PI)};
}

/* Speeding up is gradual; slowing down is not. */
static void smooth(void *context, value twist)
{
    rover *r = context;
    drive *d = &r->drive;
    if (!d->smoother.active)
        return;
    speed wanted = read_twist(twist);
    double most = fabs(d->eased.forward) + d->acceleration->number * TICK;
    d->eased = (speed){fmax(-most, fmin(most, wanted.forward)), wanted.turn};
    send_twist(r, d->smoothed, d->eased);
}

static void monitor(void *context, value twist)
{
    rover *r = context;
    drive *d = &r->drive;
    if (!d->monitor.active)
        return;
    speed wanted = read_twist(twist);
    double ahead = room_clearance(moved(r->place, wanted, 0.1).at);
    bool hold = r->fault == FAULT_BLOCKED_BY_MONITOR || ahead < ROBOT_RADIUS;
    if (hold && !d->held_back)
        node_log(&d->monitor, LEVEL_WARN, "Stopping: there is an obstacle in the zone stop_zone");
    d->held_back = hold;
    buf *out = server_draft(r->server);
    jw_int(out, "action_type", hold);
    jw_string(out, "polygon_name", hold ? "stop_zone" : "");
    server_publish(d->monitor_state);
    send_twist(r, d->checked, hold ? (speed){0} : wanted);
}

static void command(void *context, value content)
{
    rover *r = context;
    speed s = read_twist(r->fault == FAULT_TWIST_TYPE ? value_get(content, "twist") : content);
    r->drive.wanted = (speed){fmax(-2, fmin(2, s.forward)), fmax(-4, fmin(4, s.turn))};
    r->drive.commanded = clock_now();
}

static void reset_odometry(void *context, value content, request *reply)
{
    (void)content;
    rover *r = context;
    r->drive.odometry = (place){0};
    node_log(&r->drive.controller, LEVEL_INFO, "Odometry was reset");
    buf *out = server_draft(r->server);
    jw_bool(out, "success", true);
    jw_string(out, "message", "odometry is zero again");
    server_reply(reply);
}

static void start_base(rover *r)
{
    drive *d = &r->drive;
    server_node *base = &d->controller.ros;
    node_start(&d->controller, r->server, r->domain, "/diff_drive_controller");
    d->timeout = node_add_setting(
        &d->controller, (node_setting){"cmd_vel_timeout", "Seconds after which a command lapses",
                                       SETTING_DOUBLE, .number = 2, .max = 60});
    node_add_setting(&d->controller, (node_setting){"wheel_radius", "Metres", SETTING_DOUBLE, true,
                                                    .number = WHEEL_RADIUS, .max = 1});
    server_subscribe(base, r->fault == FAULT_TOPIC_TYPO ? "/cmd_vell" : "/cmd_vel",
                     r->fault == FAULT_TWIST_TYPE ? TWIST "Stamped" : TWIST, command, r);
    d->odom = server_publisher(base, "/odom", "nav_msgs/msg/Odometry", QOS_DEFAULT);
    d->joints = server_publisher(base, "/joint_states", "sensor_msgs/msg/JointState", QOS_DEFAULT);
    d->tf = server_publisher(base, "/tf", "tf2_msgs/msg/TFMessage", QOS_DEFAULT);
    server_service(base, "/reset_odometry", "std_srvs/srv/Trigger", reset_odometry, r);
}

void drive_start(rover *r)
{
    drive *d = &r->drive;
    node_start(&d->smoother, r->server, r->domain, "/velocity_smoother");
    node_add_lifecycle(&d->smoother);
    d->acceleration = node_add_setting(
        &d->smoother, (node_setting){"max_accel", "m/s^2", SETTING_DOUBLE, .number = 2, .max = 10});
    d->smoothed = server_publisher(&d->smoother.ros, "/cmd_vel_smoothed", TWIST, QOS_DEFAULT);
    server_subscribe(&d->smoother.ros, "/cmd_vel_nav", TWIST, smooth, r);

    node_start(&d->monitor, r->server, r->domain, "/collision_monitor");
    node_add_lifecycle(&d->monitor);
    d->checked = server_publisher(&d->monitor.ros, "/cmd_vel", TWIST, QOS_DEFAULT);
    d->monitor_state = server_publisher(&d->monitor.ros, "/collision_monitor_state",
                                        "nav2_msgs/msg/CollisionMonitorState", QOS_DEFAULT);
    server_subscribe(&d->monitor.ros, "/cmd_vel_smoothed", TWIST, monitor, r);
    start_base(r);
}

static void roll(rover *r)
{
    drive *d = &r->drive;
    bool fresh = clock_seconds(clock_now() - d->commanded) <= d->timeout->number;
    d->actual = fresh && r->active[CONTROLLER_BASE] ? d->wanted : (speed){0};
    if (room_clearance(moved(r->place, d->actual, TICK).at) < ROBOT_RADIUS)
        d->actual.forward = 0; /* it has run into something */
    r->place = moved(r->place, d->actual, TICK);
    d->odometry = moved(d->odometry, d->actual, TICK);
}

static void write_joint_numbers(buf *out, const char *key, const double wheels[2],
                                const double *arm)
{
    jw_array(out, key);
    for (size_t i = 0; i < 2 + ARM_JOINTS + 1; i++)
        jw_rounded(out, NULL, i < 2 ? wheels[i] : arm[i - 2], 4);
    jw_end_array(out);
}

static void report_joints(rover *r)
{
    drive *d = &r->drive;
    double spin = d->actual.turn * WHEEL_SPACING / 2;
    double left = (d->actual.forward - spin) / WHEEL_RADIUS;
    double right = (d->actual.forward + spin) / WHEEL_RADIUS;
    d->wheels[0] += left * TICK;
    d->wheels[1] += right * TICK;
    if (!server_is_heard(d->joints))
        return;
    buf *out = server_draft(r->server);
    rover_write_header(out, "");
    jw_array(out, "name");
    jw_string(out, NULL, "left_wheel");
    jw_string(out, NULL, "right_wheel");
    for (size_t i = 0; i <= ARM_JOINTS; i++)
        jw_string(out, NULL, arm_joint_name(i));
    jw_end_array(out);
    write_joint_numbers(out, "position", d->wheels, r->arm.positions);
    write_joint_numbers(out, "velocity", (double[]){left, right}, r->arm.velocities);
    server_publish(d->joints);
}

void drive_tick(rover *r)
{
    drive *d = &r->drive;
    roll(r);
    report_joints(r);
    if (server_is_heard(d->odom)) {
        buf *out = server_draft(r->server);
        rover_write_header(out, "odom");
        jw_string(out, "child_frame_id", "base_link");
        jw_object(out, "pose");
        rover_write_pose(out, "pose", d->odometry);
        jw_end_object(out);
        jw_object(out, "twist");
        jw_object(out, "twist");
        rover_write_twist(out, d->actual);
        jw_end_object(out);
        jw_end_object(out);
        server_publish(d->odom);
    }
    if (server_is_heard(d->tf)) {
        buf *out = server_draft(r->server);
        jw_array(out, "transforms");
        rover_write_transform(out, "odom", "base_link", d->odometry, 0);
        jw_end_array(out);
        server_publish(d->tf);
    }
}
