/* /controller_manager: the controllers, which can be switched on and off. */
#include "sim/rover.h"

#define SERVICE_TYPE "controller_manager_msgs/srv/"

static const struct {
    const char *name, *type, *interfaces;
} controllers[CONTROLLERS] = {
    [CONTROLLER_BASE] = {"diff_drive_controller", "diff_drive_controller/DiffDriveController",
                         "\"left_wheel/velocity\",\"right_wheel/velocity\""},
    [CONTROLLER_ARM] = {"arm_controller", "joint_trajectory_controller/JointTrajectoryController",
                        "\"shoulder/position\",\"elbow/position\",\"wrist/position\""},
    [CONTROLLER_GRIPPER] = {"gripper_controller", "position_controllers/GripperActionController",
                            "\"finger/position\""},
};

static void list_controllers(void *context, value content, request *reply)
{
    (void)content;
    rover *r = context;
    buf *out = server_draft(r->server);
    jw_array(out, "controller");
    for (size_t i = 0; i < CONTROLLERS; i++) {
        jw_object(out, NULL);
        jw_string(out, "name", controllers[i].name);
        jw_string(out, "state", r->active[i] ? "active" : "inactive");
        jw_string(out, "type", controllers[i].type);
        buf_printf(out, ",\"required_command_interfaces\":[%s],\"claimed_interfaces\":[%s]",
                   controllers[i].interfaces, r->active[i] ? controllers[i].interfaces : "");
        jw_end_object(out);
    }
    jw_end_array(out);
    server_reply(reply);
}

/* False if a name is no controller's. */
static bool set_named(bool active[CONTROLLERS], value names, bool to)
{
    char name[64];
    for (value_walk w = value_items(names); value_next(&w);) {
        size_t i = 0;
        while (i < CONTROLLERS &&
               strcmp(controllers[i].name, value_text(w.item, name, sizeof name)) != 0)
            i++;
        if (i == CONTROLLERS)
            return false;
        active[i] = to;
    }
    return true;
}

static void switch_controllers(void *context, value content, request *reply)
{
    rover *r = context;
    bool active[CONTROLLERS];
    memcpy(active, r->active, sizeof active);
    bool known = set_named(active, value_get(content, "deactivate_controllers"), false) &&
                 set_named(active, value_get(content, "activate_controllers"), true);
    for (size_t i = 0; known && i < CONTROLLERS; i++) {
        if (active[i] != r->active[i])
            node_log(&r->manager, LEVEL_INFO, "%s %s", active[i] ? "Activated" : "Deactivated",
                     controllers[i].name);
        r->active[i] = active[i];
    }
    buf *out = server_draft(r->server);
    jw_bool(out, "ok", known);
    jw_string(out, "message", known ? "" : "no controller of that name is loaded");
    server_reply(reply);
}

void manager_start(rover *r)
{
    r->active[CONTROLLER_BASE] = r->fault != FAULT_INACTIVE_CONTROLLER;
    r->active[CONTROLLER_ARM] = r->active[CONTROLLER_GRIPPER] = true;
    node_start(&r->manager, r->server, r->domain, "/controller_manager");
    server_service(&r->manager.ros, "/controller_manager/list_controllers",
                   SERVICE_TYPE "ListControllers", list_controllers, r);
    server_service(&r->manager.ros, "/controller_manager/switch_controller",
                   SERVICE_TYPE "SwitchController", switch_controllers, r);
}
