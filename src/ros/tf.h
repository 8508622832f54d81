/* What was heard on /tf and /tf_static: the frames, their health, and look-ups between them. */
#pragma once

#include "base/clock.h"
#include "base/map.h"
#include "ros/rivalry.h"
#include "ros/transform.h"

enum {
    TF_FRAMES_MAX = 10000,
    TF_DEPTH_MAX = 1000, /* from a frame to its root, as in tf2 */
};

/* For tf_lookup: the latest time that all transforms of the chain have reached. */
#define TF_LATEST ((nanos)0)

/* A frame, with the edge that leads to its parent. Read-only, and valid while its buffer is. */
typedef struct tf_frame {
    const char *name;              /* without a leading slash */
    const struct tf_frame *parent; /* the last one heard; NULL for a root, which has no edge */
    const struct tf_frame *other_parent; /* another parent that was claimed for it, or NULL */
    size_t parent_changes;               /* 1 may be a hand-over; more is two publishers at odds */
    const char *defect;                  /* why tf2 would ignore some transform of it, or NULL */
    rivalry writers;                     /* of the edge to one and the same parent */
    bool both_kinds;                     /* it came as static and as dynamic */
    bool is_static;
    transform latest;     /* as it was published */
    nanos stamp;          /* of `latest`, on the robot's clock */
    nanos received;       /* of the last transform, in its source's time */
    nanos first_received; /* of the first */
    size_t count;         /* transforms heard */
    buf history;          /* private */
} tf_frame;

/* Start from {0}. One thread at a time. */
typedef struct tf_buffer {
    size_t dropped;        /* transforms left out: past TF_FRAMES_MAX, or with a name too long */
    size_t nameless;       /* transforms that name no frame or no child */
    size_t unreadable;     /* messages that could not be read */
    uint8_t publisher[16]; /* the caller sets it before tf_add; zeros if unknown */
    map by_name;           /* the rest is private */
    buf frames;
    size_t stored;
} tf_buffer;

/* Takes in one transform, received at a time of its source. */
void tf_add(tf_buffer *tf, const char *parent, const char *child, transform t, nanos stamp,
            bool is_static, nanos received);

/* The frames, roots included, in the order in which they were first heard of. */
size_t tf_count(const tf_buffer *tf);
const tf_frame *tf_at(const tf_buffer *tf, size_t index);

/* A frame id without its leading slashes, which tf2 ignores. */
const char *tf_plain_name(const char *name);

/* The frame of that name, with or without a leading slash, or NULL. */
const tf_frame *tf_find(const tf_buffer *tf, const char *name);

/* The root of a frame's tree; NULL if its parents lead into a cycle or past TF_DEPTH_MAX. */
const tf_frame *tf_root(const tf_frame *frame);

/* Whether the frame is its own ancestor. */
bool tf_in_cycle(const tf_frame *frame);

/* How often a dynamic edge arrives, in Hz. NaN for a static one, or one heard only once. */
double tf_rate(const tf_frame *frame);

typedef struct tf_answer {
    transform transform; /* takes points from the source frame to the target frame */
    bool is_static;      /* no edge of the chain is dynamic; then the rest is 0, but `common` */
    nanos stamp;         /* the time for which it holds, on the robot's clock */
    nanos received;      /* when the dynamic edge that was heard longest ago was last heard */
    /*
     * Where tf2 would refuse to extrapolate, an edge's nearest transform stands in. This is the
     * edge whose stamp is furthest off, and by how much (above 0: it is later); or NULL and 0.
     */
    const tf_frame *inexact;
    nanos gap;
    const tf_frame *common; /* where the two frames' ways to the root meet; NULL if they are one */
} tf_answer;

/*
 * The pose of `from` in `to` (tf2's source and target) at a stamp or at TF_LATEST, interpolated.
 * ERR_NOT_FOUND says where the chain breaks, and ERR_DATA what is wrong with it.
 */
status tf_lookup(const tf_buffer *tf, const char *to, const char *from, nanos stamp, tf_answer *out,
                 error *err);

/* Frees the contents and leaves tf empty. */
void tf_free(tf_buffer *tf);
