/* What the demo robot senses and says about itself. */
#include "sim/render.h"
#include "sim/rover.h"
#include "view/codec.h"

#include <math.h>
#include <stdlib.h>

#define TF_MESSAGE "tf2_msgs/msg/TFMessage"
#define LASER_AHEAD 0.1
enum { BEAMS = 360 };

/* The arm and the closing tag follow. */
static const char urdf[] =
    "<?xml version=\"1.0\"?>\n<robot name=\"rover\">\n"
    "  <link name=\"base_link\"><collision><geometry>"
    "<cylinder radius=\"0.2\" length=\"0.2\"/></geometry></collision></link>\n"
    "  <link name=\"laser\"/><link name=\"camera\"/>"
    "<link name=\"left_wheel_link\"/><link name=\"right_wheel_link\"/>\n"
    "  <joint name=\"laser_mount\" type=\"fixed\"><parent link=\"base_link\"/>"
    "<child link=\"laser\"/><origin xyz=\"0.1 0 0.25\"/></joint>\n"
    "  <joint name=\"camera_mount\" type=\"fixed\"><parent link=\"base_link\"/>"
    "<child link=\"camera\"/><origin xyz=\"0 0 0.7\"/></joint>\n"
    "  <joint name=\"left_wheel\" type=\"continuous\"><parent link=\"base_link\"/>"
    "<child link=\"left_wheel_link\"/><origin xyz=\"0 0.15 0.05\"/><axis xyz=\"0 1 0\"/></joint>\n"
    "  <joint name=\"right_wheel\" type=\"continuous\"><parent link=\"base_link\"/>"
    "<child link=\"right_wheel_link\"/><origin xyz=\"0 -0.15 0.05\"/><axis xyz=\"0 1 "
    "0\"/></joint>\n";

static const char battery_pack[] = "std_msgs/Header header\n"
                                   "float32 percentage\n"
                                   "float32[3] cell_volts\n"
                                   "string<=16 chemistry\n"
                                   "===\n"
                                   "MSG: std_msgs/Header\n"
                                   "builtin_interfaces/Time stamp\n"
                                   "string frame_id\n"
                                   "===\n"
                                   "MSG: builtin_interfaces/Time\n"
                                   "int32 sec\n"
                                   "uint32 nanosec\n";

static void publish_mount(rover *r, sim_node *from, const char *frame, double ahead, double height)
{
    endpoint *latched = server_publisher(&from->ros, "/tf_static", TF_MESSAGE, QOS_LATCHED(1));
    buf *out = server_draft(r->server);
    jw_array(out, "transforms");
    rover_write_transform(out, "base_link", frame, (place){.at = {ahead, 0}}, height);
    jw_end_array(out);
    server_publish(latched);
}

static void publish_map(rover *r)
{
    endpoint *latched = server_publisher(&r->sensors.localizer.ros, "/map",
                                         "nav_msgs/msg/OccupancyGrid", QOS_LATCHED(1));
    buf *out = server_draft(r->server);
    rover_write_header(out, "map");
    jw_object(out, "info");
    jw_double(out, "resolution", ROOM_CELL);
    jw_int(out, "width", ROOM_COLUMNS);
    jw_int(out, "height", ROOM_ROWS);
    rover_write_pose(out, "origin", (place){.at = {ROOM_LEFT, ROOM_BOTTOM}});
    jw_end_object(out);
    jw_array(out, "data");
    for (int row = 0; row < ROOM_ROWS; row++) {
        for (int column = 0; column < ROOM_COLUMNS; column++) {
            point at = room_cell_centre(column, row);
            jw_int(out, NULL, room_clearance(at) > 0 ? 0 : room_is_solid(at) ? 100 : -1);
        }
    }
    jw_end_array(out);
    server_publish(latched);
}

static void publish_footprint(rover *r)
{
    enum { CORNERS = 16 };
    endpoint *latched = server_publisher(&r->sensors.description.ros, "/footprint",
                                         "geometry_msgs/msg/PolygonStamped", QOS_LATCHED(1));
    buf *out = server_draft(r->server);
    rover_write_header(out, "base_link");
    jw_object(out, "polygon");
    jw_array(out, "points");
    for (int i = 0; i < CORNERS; i++) {
        jw_object(out, NULL);
        jw_rounded(out, "x", ROBOT_RADIUS * cos(2 * M_PI * i / CORNERS), 3);
        jw_rounded(out, "y", ROBOT_RADIUS * sin(2 * M_PI * i / CORNERS), 3);
        jw_end_object(out);
    }
    jw_end_array(out);
    jw_end_object(out);
    server_publish(latched);
}

void sensors_start(rover *r)
{
    sensors *s = &r->sensors;
    node_start(&s->lidar, r->server, r->domain, "/lidar");
    s->scan = server_publisher(&s->lidar.ros, "/scan", "sensor_msgs/msg/LaserScan", QOS_SENSOR);

    node_start(&s->camera, r->server, r->domain, "/camera");
    s->image =
        server_publisher(&s->camera.ros, "/camera/image_raw", "sensor_msgs/msg/Image", QOS_SENSOR);
    s->jpeg = server_publisher(&s->camera.ros, "/camera/image_raw/compressed",
                               "sensor_msgs/msg/CompressedImage", QOS_SENSOR);
    publish_mount(r, &s->camera, "camera", 0, CAMERA_ABOVE_FLOOR);

    node_start(&s->description, r->server, r->domain, "/robot_state_publisher");
    publish_mount(r, &s->description, "laser", LASER_AHEAD, 0.25);
    endpoint *latched = server_publisher(&s->description.ros, "/robot_description",
                                         "std_msgs/msg/String", QOS_LATCHED(1));
    buf text = {0};
    buf_add_text(&text, urdf);
    arm_write_urdf(&text);
    buf_add_text(&text, "</robot>\n");
    jw_span(server_draft(r->server), "data", buf_span(&text));
    buf_free(&text);
    server_publish(latched);
    s->arm_tf = server_publisher(&s->description.ros, "/tf", TF_MESSAGE, QOS_DEFAULT);
    publish_footprint(r);

    node_start(&s->localizer, r->server, r->domain, "/localizer");
    s->tf = server_publisher(&s->localizer.ros, "/tf", TF_MESSAGE, QOS_DEFAULT);
    publish_map(r);

    node_start(&s->talker, r->server, r->domain, "/talker");
    s->greeting = node_add_setting(
        &s->talker, (node_setting){"greeting", "What it says", SETTING_STRING, .text = "hello"});
    s->chatter = server_publisher(&s->talker.ros, "/chatter", "std_msgs/msg/String", QOS_DEFAULT);

    node_start(&s->battery, r->server, r->domain, "/battery");
    s->pack = server_custom_publisher(&s->battery.ros, "/battery_pack",
                                      "rover_msgs/msg/BatteryPack", battery_pack);
    s->diagnostics = server_publisher(&s->battery.ros, "/diagnostics",
                                      "diagnostic_msgs/msg/DiagnosticArray", QOS_DEFAULT);
}

static void publish_scan(rover *r)
{
    const double step = 2 * M_PI / BEAMS, yaw = r->place.yaw;
    point from = {r->place.at.x + LASER_AHEAD * cos(yaw), r->place.at.y + LASER_AHEAD * sin(yaw)};
    buf *out = server_draft(r->server);
    rover_write_header(out, "laser");
    jw_double(out, "angle_min", -M_PI);
    jw_double(out, "angle_max", M_PI - step);
    jw_double(out, "angle_increment", step);
    jw_double(out, "scan_time", 0.1);
    jw_double(out, "range_min", 0.05);
    jw_double(out, "range_max", 12);
    jw_array(out, "ranges");
    for (int i = 0; i < BEAMS; i++) {
        double angle = yaw - M_PI + i * step;
        ray_hit hits[ROOM_BOXES];
        if (room_trace(from, (point){cos(angle), sin(angle)}, hits))
            jw_rounded(out, NULL, hits[0].near, 3);
        else
            jw_string(out, NULL, "Infinity");
    }
    jw_end_array(out);
    server_publish(r->sensors.scan);
}

static void publish_jpeg(rover *r, const uint8_t *pixels)
{
    raster frame = {CAMERA_WIDTH, CAMERA_HEIGHT, PIXELS_RGB, pixels, .step = CAMERA_WIDTH * 3};
    buf jpeg = {0};
    error ignored;
    if (codec_write_jpeg(&frame, 85, &jpeg, &ignored) == OK) {
        buf *out = server_draft(r->server);
        rover_write_header(out, "camera");
        jw_string(out, "format", "rgb8; jpeg compressed bgr8");
        jw_base64(out, "data", buf_span(&jpeg));
        server_publish(r->sensors.jpeg);
    }
    buf_free(&jpeg);
}

static void publish_frames(rover *r)
{
    bool raw = server_is_heard(r->sensors.image), compressed = server_is_heard(r->sensors.jpeg);
    uint8_t *pixels = raw || compressed ? malloc(CAMERA_BYTES) : NULL;
    if (!pixels)
        return;
    render_room(r->place, pixels);
    if (compressed)
        publish_jpeg(r, pixels);
    if (raw) {
        buf *out = server_draft(r->server);
        rover_write_header(out, "camera");
        jw_int(out, "height", CAMERA_HEIGHT);
        jw_int(out, "width", CAMERA_WIDTH);
        jw_string(out, "encoding", "rgb8");
        jw_int(out, "step", CAMERA_WIDTH * 3);
        jw_base64(out, "data", (span){(const char *)pixels, CAMERA_BYTES});
        server_publish(r->sensors.image);
    }
    free(pixels);
}

/* The transform that makes the odometry agree with where the robot really is. */
static void publish_localization(rover *r)
{
    place odometry = r->drive.odometry;
    double yaw = r->place.yaw - odometry.yaw;
    place origin = {{r->place.at.x - odometry.at.x * cos(yaw) + odometry.at.y * sin(yaw),
                     r->place.at.y - odometry.at.x * sin(yaw) - odometry.at.y * cos(yaw)},
                    yaw};
    buf *out = server_draft(r->server);
    jw_array(out, "transforms");
    rover_write_transform(out, "map", r->fault == FAULT_SPLIT_TF ? "odom_combined" : "odom", origin,
                          0);
    jw_end_array(out);
    server_publish(r->sensors.tf);
}

static void publish_battery(rover *r)
{
    double charge = fmax(0.3, 0.95 - r->ticks / (TICKS_PER_SECOND * 7200.0));
    double volts = 3.3 + 0.9 * charge;
    buf *out = server_draft(r->server);
    rover_write_header(out, "base_link");
    jw_rounded(out, "percentage", charge, 4);
    buf_printf(out, ",\"cell_volts\":[%.3f,%.3f,%.3f]", volts, volts - 0.004, volts + 0.003);
    jw_string(out, "chemistry", "Li-ion");
    server_publish(r->sensors.pack);
    out = server_draft(r->server);
    rover_write_header(out, "");
    buf_printf(out,
               ",\"status\":[{\"name\":\"battery\",\"message\":\"OK\",\"hardware_id\":\"pack\","
               "\"values\":[{\"key\":\"volts\",\"value\":\"%.2f\"}]}]",
               3 * volts);
    server_publish(r->sensors.diagnostics);
}

void sensors_tick(rover *r)
{
    sensors *s = &r->sensors;
    if (r->ticks % 2 == 0) {
        if (r->fault != FAULT_SILENT_LIDAR && server_is_heard(s->scan))
            publish_scan(r);
        if (server_is_heard(s->tf))
            publish_localization(r);
        if (server_is_heard(s->arm_tf))
            arm_publish_transforms(r, s->arm_tf);
        jw_printf(server_draft(r->server), "data", "%s %u", s->greeting->text, r->ticks / 2);
        server_publish(s->chatter);
    }
    if (r->ticks % 4 == 1)
        publish_frames(r);
    if (r->ticks % 10 == 0)
        publish_battery(r);
}
