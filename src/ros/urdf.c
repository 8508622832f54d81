#include "ros/urdf.h"

#include "base/number.h"
#include "base/text.h"

#include <expat.h>
#include <math.h>

/* <ros2_control> and <transmission> have <joint> elements too, one level further in. */
enum { DEPTH_ROBOT = 1, DEPTH_JOINT, DEPTH_JOINT_PART };

typedef struct urdf_reader {
    XML_Parser parser;
    arena *memory;
    buf joints;
    urdf_joint *joint; /* the one that is open, or NULL */
    bool continuous;
    size_t depth;
    status rc;
    error *err;
} urdf_reader;

static void stop(urdf_reader *r, status rc)
{
    r->rc = rc;
    XML_StopParser(r->parser, XML_FALSE);
}

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return NULL;
}

/* A limit that is left out is zero. One that cannot be read must not pass for that. */
static double read_limit(urdf_reader *r, const char **attributes, const char *name)
{
    const char *given = attribute(attributes, name);
    span text = text_trim(span_of(given ? given : "0"));
    size_t sign = text.size && *text.data == '+';
    double number = 0;
    if (!number_read_double(text.data + sign, text.size - sign, &number) || isnan(number))
        stop(r, error_set(r->err, ERR_DATA,
                          "the %s limit of the URDF's joint %.100s is '%.60s', not a number", name,
                          r->joint->name, given));
    return number;
}

static void open_joint(urdf_reader *r, const char **attributes)
{
    const char *name = attribute(attributes, "name"), *type = attribute(attributes, "type");
    if (!name || !type)
        return;
    bool prismatic = strcmp(type, "prismatic") == 0;
    r->continuous = strcmp(type, "continuous") == 0;
    if (!prismatic && !r->continuous && strcmp(type, "revolute") != 0)
        return;
    if (r->joints.size == URDF_JOINTS_MAX * sizeof *r->joint)
        stop(r, error_set(r->err, ERR_LIMIT, "the URDF has over %d joints", URDF_JOINTS_MAX));
    else if ((name = arena_copy(r->memory, span_of(name))) &&
             (r->joint = buf_push(&r->joints, sizeof *r->joint)))
        *r->joint = (urdf_joint){name, .prismatic = prismatic};
    else
        stop(r, error_memory(r->err));
}

static void read_joint_part(urdf_reader *r, const char *element, const char **attributes)
{
    urdf_joint *joint = r->joint;
    joint->mimics |= strcmp(element, "mimic") == 0;
    if (strcmp(element, "limit") != 0)
        return;
    joint->lower = read_limit(r, attributes, "lower");
    joint->upper = read_limit(r, attributes, "upper");
    joint->velocity = fmax(0, read_limit(r, attributes, "velocity"));
    joint->limited = !r->continuous && joint->lower < joint->upper;
}

static void on_start(void *context, const char *element, const char **attributes)
{
    urdf_reader *r = context;
    if (++r->depth > URDF_DEPTH_MAX)
        stop(r, error_set(r->err, ERR_LIMIT, "the URDF is nested over %d deep", URDF_DEPTH_MAX));
    else if (r->depth == DEPTH_ROBOT && strcmp(element, "robot") != 0)
        stop(r, error_set(r->err, ERR_DATA, "a URDF begins with <robot>, not <%.60s>", element));
    else if (r->depth == DEPTH_JOINT && strcmp(element, "joint") == 0)
        open_joint(r, attributes);
    else if (r->depth == DEPTH_JOINT_PART && r->joint)
        read_joint_part(r, element, attributes);
}

static void on_end(void *context, const char *element)
{
    (void)element;
    urdf_reader *r = context;
    if (r->depth-- == DEPTH_JOINT)
        r->joint = NULL;
}

/* Only a DTD can make a small text expand, and ROS's own parser ignores it. */
static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_declarations)
{
    (void)name, (void)system_id, (void)public_id;
    urdf_reader *r = context;
    if (has_declarations)
        stop(r, error_set(r->err, ERR_DATA,
                          "the URDF has a DOCTYPE with declarations, which are not read"));
}

status urdf_read_joints(span xml, arena *memory, const urdf_joint **joints, size_t *count,
                        error *err)
{
    *joints = NULL;
    *count = 0;
    if (xml.size > URDF_SIZE_MAX)
        return error_set(err, ERR_LIMIT, "the URDF has over %d MiB", URDF_SIZE_MAX >> 20);
    /* A ROS string is UTF-8 whatever it declares, and ROS lets space come before the declaration.
     */
    xml = text_trim(xml);
    urdf_reader r = {XML_ParserCreate("UTF-8"), memory, .err = err};
    if (!r.parser)
        return error_memory(err);
    XML_SetUserData(r.parser, &r);
    XML_SetElementHandler(r.parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(r.parser, on_doctype);
    if (XML_Parse(r.parser, xml.data, (int)xml.size, XML_TRUE) != XML_STATUS_OK && r.rc == OK)
        r.rc = error_set(err, ERR_DATA, "the URDF is not well-formed XML in line %lu: %s",
                         (unsigned long)XML_GetCurrentLineNumber(r.parser),
                         XML_ErrorString(XML_GetErrorCode(r.parser)));
    if (r.rc == OK && !(*joints = (const urdf_joint *)arena_copy(memory, buf_span(&r.joints))))
        r.rc = error_memory(err);
    if (r.rc == OK)
        *count = r.joints.size / sizeof **joints;
    XML_ParserFree(r.parser);
    buf_free(&r.joints);
    return r.rc;
}

const urdf_joint *urdf_find_joint(const urdf_joint *joints, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(joints[i].name, name) == 0)
            return &joints[i];
    return NULL;
}
