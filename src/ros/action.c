#include "ros/action.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

const char *goal_id_write(goal_id id, char text[GOAL_ID_TEXT_SIZE])
{
    for (size_t i = 0; i < sizeof id.bytes; i++)
        snprintf(text + 2 * i, 3, "%02x", id.bytes[i]);
    return text;
}

status goal_id_read(const char *text, goal_id *out, error *err)
{
    char digits[GOAL_ID_TEXT_SIZE];
    size_t count = 0;
    for (const char *at = text; *at && count < sizeof digits; at++)
        if (*at != '-')
            digits[count++] = *at;
    if (count != 2 * sizeof out->bytes ||
        !text_read_hex(out->bytes, sizeof out->bytes, (span){digits, count}))
        return error_set(err, ERR_INPUT,
                         "'%.60s' is no goal_id: that is the 32 hex digits which send_action_goal "
                         "or get_action_status gave",
                         text);
    if (memcmp(out, &(goal_id){0}, sizeof *out) == 0)
        return error_set(err, ERR_INPUT,
                         "a goal_id of zeros stands for every goal. Name one, or call stop_robot");
    return OK;
}

const char *goal_status_text(goal_status state)
{
    static const char *const texts[] = {"unknown",   "accepted", "executing", "canceling",
                                        "succeeded", "canceled", "aborted"};
    return (size_t)state < COUNT(texts) ? texts[state] : texts[GOAL_UNKNOWN];
}

const char *cancel_outcome_text(cancel_outcome outcome)
{
    static const char *const texts[] = {"sent", "accepted", "refused", "unknown_goal",
                                        "already_ended"};
    return texts[outcome];
}

static int by_acceptance(const void *a, const void *b)
{
    nanos first = ((const listed_goal *)a)->accepted, second = ((const listed_goal *)b)->accepted;
    return (first > second) - (first < second);
}

void action_read_status(value status_array, buf *goals)
{
    buf scratch = {0};
    goals->size = 0;
    for (value_walk w = value_items(value_get(status_array, "status_list")); value_next(&w);) {
        span id = value_bytes(value_get(w.item, "goal_info.goal_id.uuid"), &scratch);
        int64_t state = value_int(value_get(w.item, "status"));
        listed_goal one = {.status = state >= 0 && state <= GOAL_ABORTED ? (goal_status)state
                                                                         : GOAL_UNKNOWN,
                           .accepted = value_time(value_get(w.item, "goal_info.stamp"))};
        if (id.size != sizeof one.id.bytes)
            continue;
        memcpy(one.id.bytes, id.data, id.size);
        buf_add(goals, &one, sizeof one);
    }
    if (goals->size)
        qsort(goals->data, goals->size / sizeof(listed_goal), sizeof(listed_goal), by_acceptance);
    buf_free(&scratch);
}

cancel_outcome action_read_cancel(value response, bool one_goal)
{
    /* The return codes of action_msgs/srv/CancelGoal. */
    enum { CODE_NONE, CODE_REJECTED, CODE_UNKNOWN_GOAL, CODE_TERMINATED };
    if (value_count(value_get(response, "goals_canceling")))
        return CANCEL_ACCEPTED;
    switch (value_int(value_get(response, "return_code"))) {
    case CODE_UNKNOWN_GOAL:
        return CANCEL_UNKNOWN_GOAL;
    case CODE_TERMINATED:
        return CANCEL_ALREADY_ENDED;
    case CODE_NONE: /* rclpy refuses with no error and an empty list */
        return one_goal ? CANCEL_REFUSED : CANCEL_SENT;
    default:
        return CANCEL_REFUSED;
    }
}

const listed_goal *action_find_goal(const buf *goals, const goal_id *id)
{
    const listed_goal *list = (const listed_goal *)goals->data;
    for (size_t i = 0; i < goals->size / sizeof *list; i++)
        if (id ? memcmp(&list[i].id, id, sizeof *id) == 0 : list[i].status < GOAL_SUCCEEDED)
            return &list[i];
    return NULL;
}
