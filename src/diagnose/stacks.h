/*
 * What the names, parameters and log lines of well-known software mean. Each file in stacks/ holds
 * the tables of one stack, and the checks know a stack only through them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum word_role {
    /* These match any part of a name. */
    WORD_ORDER,    /* a topic that carries an order rather than a measurement */
    WORD_MISSION,  /* an action that others run under */
    WORD_DRIVE,    /* a mission that moves the base, and does not pause on purpose */
    WORD_STEP,     /* an action that runs under a mission */
    WORD_ONLOOKER, /* a node that only looks on */
    WORD_HELPER,   /* a node that a library makes for itself */
    WORD_NO_STATE, /* a type that is named like a state, and says nothing of the robot's own */
    WORD_TROUBLE,  /* in any case: a log line that tells of trouble, even at level INFO */
    /* These are shell patterns for a whole name. */
    WORD_RECOVERY,    /* a step that follows a failure */
    WORD_DOUBLED,     /* a node whose name several share when all is well */
    WORD_COMMAND,     /* a topic under a controller's name on which it is commanded */
    WORD_SETTING,     /* a parameter that some check reads */
    WORD_ARM_SETTING, /* the same for focus `arm` alone */
    WORD_LIMIT,       /* a parameter by which a node limits the speed */
    /* These match where a word begins, in snake_case and CamelCase alike; $ marks its end. */
    WORD_STATE,     /* a topic or type on which a robot reports on itself */
    WORD_ALARM,     /* a flag or a constant that stands for a stop or a fault */
    WORD_READY,     /* a flag without which the robot cannot move */
    WORD_ALL_CLEAR, /* turns a name with an alarm word into something else */
    WORD_LOCK,      /* a flag that makes a node of the velocity chain hold back */
    WORD_CHARGE,    /* a field that holds a battery's charge */
    WORD_ROLES,
} word_role;

typedef enum meaning {
    MEANS_UNKNOWN, /* it is judged by its level, its words and whether it repeats */
    MEANS_ROUTINE, /* a healthy robot says it */
    MEANS_LOAD,    /* the computer is busy */
    MEANS_OUTCOME, /* that something failed, without why */
    MEANS_DETAIL,  /* evidence for a finding, and no finding on its own */
    MEANS_CAUSE,   /* it names a cause */
    MEANS_REFUSAL, /* a controller that is not active was commanded */
    MEANS_HOLD,    /* the node stops the robot, until it says a release */
    MEANS_RELEASE,
    MEANS_ROUTE, /* a goal begins; its last four numbers are x and y of the start and of the end */
} meaning;

/* A log line or a diagnostic status, known by a part of its text. */
typedef struct phrase {
    const char *text;
    meaning means;
    const char *fix; /* takes the place of a finding's own advice; may be NULL */
} phrase;

/* A node that has all three parameters looks up, or broadcasts, the transform that two name. */
typedef struct frame_setting {
    const char *parent, *child;
    const char *mark; /* a broadcaster is switched off if it is false or 0 */
    bool broadcasts;
} frame_setting;

/* A lifecycle node that another one makes and steers, both by the last part of their names. */
typedef struct node_part {
    const char *part, *owner;
} node_part;

/* Any list may be NULL, and each ends with an item that is zero. Of phrases, the first fit counts.
 */
typedef struct stack {
    const char *const *words[WORD_ROLES];
    const phrase *phrases;
    const frame_setting *frames;
    const node_part *parts;
} stack;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

extern const stack stack_nav2, stack_ros2_control, stack_moveit, stack_common;

/* Whether a name or a text has a word of that role in some stack. */
bool stack_has_word(word_role role, const char *text);

/* What a text means; never NULL. */
const phrase *stack_phrase(const char *text);

/* The row at an index, counting through all stacks; NULL past the last. */
const frame_setting *stack_frame_setting(size_t index);

/* The last part of the name of the node that owns a part, or NULL. */
const char *stack_owner(const char *part);
