/* Stops the controllers of ros2_control that take their commands on a topic, whoever gave those. */
#include "base/json_writer.h"
#include "base/text.h"
#include "control/command_topic.h"
#include "control/policy.h"
#include "control/stopping.h"
#include "ros/trajectory.h"

#include <stdio.h>

typedef struct stopping_joints {
    stopping *stop;
    managed_list controllers;
} stopping_joints;

static const guard *guard_of(const graph_entry *topic)
{
    resolved_name t = {.kind = NAME_TOPIC};
    text_copy(t.type_name, sizeof t.type_name, span_of(topic->type));
    if (text_ends(topic->name, "/commands") && joint_velocity_guard.matches(&t))
        return &joint_velocity_guard;
    return text_ends(topic->name, "/joint_trajectory") && trajectory_guard.matches(&t)
               ? &trajectory_guard
               : NULL;
}

/* An arm that is at rest gets no hold, which would slacken a hand that grips something. */
static status demand_stop(stopping *s, const graph_entry *topic, const guard *kind, arm *a,
                          error *err)
{
    robot *r = s->control->robot;
    resolved_name t;
    buf json = {0};
    guarded_command c = {&t, .arm = a};
    status rc = kind->lasts ? arm_read(a, r, &s->call, topic->name, ARM_REST, err) : OK;
    if (rc || (kind->lasts && joints_judge(&a->motion, a->joints, a->time).state != REST_MOVING) ||
        !stop_may_reach(s, WRITE_TOPIC, topic->name))
        return rc;
    jw_object(&json, NULL);
    name_list_write(&json, "joint_names", a->joints);
    jw_end_object(&json);
    name_query query = {NAME_TOPIC, topic->name, topic->type, .to_write = true};
    rc = json.failed ? error_memory(err) : value_open_json(buf_span(&json), &c.content, err);
    if (rc == OK)
        rc = robot_resolve(r, &s->call, query, stop_step_deadline(s), &t, err);
    if (rc == OK)
        rc = command_topic_demand_zero(s->control, kind, c, err);
    buf_free(&json);
    return rc;
}

static void stop_topic(void *context, size_t index)
{
    const stopping_joints *job = context;
    stopping *s = job->stop;
    const graph_entry *topic = &s->graphs[NAME_TOPIC]->entries[NAME_TOPIC][index];
    const guard *kind = guard_of(topic);
    const managed *owner = kind ? managed_find_owner(job->controllers, topic->name) : NULL;
    if (!owner || !managed_is_active(owner) || (!kind->lasts && !managed_takes_velocities(owner)))
        return;
    char action[2 * ROS_NAME_MAX];
    snprintf(action, sizeof action, "%s/follow_joint_trajectory", owner->node);
    if (policy_spares(s->control->settings, action, ""))
        return;
    arm a = {owner->joints, .controller = owner};
    error err;
    if (demand_stop(s, topic, kind, &a, &err))
        stop_note(s, (stop_step){kind->lasts ? STEP_HOLD : STEP_ZERO, topic->name, err.text, true});
    arm_free(&a);
}

void stop_joints(stopping *s)
{
    const graph *g = s->graphs[NAME_TOPIC];
    size_t count = g->counts[NAME_TOPIC], first = 0;
    while (first < count && !guard_of(&g->entries[NAME_TOPIC][first]))
        first++;
    if (first == count)
        return;
    stopping_joints job = {.stop = s};
    arena memory = {0};
    error err;
    if (managed_read(s->control->robot, &s->call, NULL, LIST_CONTROLLERS, stop_step_deadline(s),
                     &memory, &job.controllers, &err))
        stop_note(s, (stop_step){STEP_SEARCH, "controllers", err.text, true});
    run_side_by_side(count, STEPS_AT_ONCE, stop_topic, &job);
    arena_free(&memory);
}
