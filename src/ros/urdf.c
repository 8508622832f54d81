#include "ros/urdf.h"

#include "base/number.h"
#include "base/text.h"

#include <ctype.h>

typedef struct xml_tag {
    span name, attributes;
    bool opens, closes;
} xml_tag;

static bool begins(span text, const char *part)
{
    return text.size >= strlen(part) && memcmp(text.data, part, strlen(part)) == 0;
}

/* Moves past the next `mark`, or to the end and then false. */
static bool pass(span *rest, const char *mark)
{
    const char *end = rest->data + rest->size,
               *at = memmem(rest->data, rest->size, mark, strlen(mark));
    rest->data = at ? at + strlen(mark) : end;
    rest->size = (size_t)(end - rest->data);
    return at != NULL;
}

/* The length of a tag's inside, up to a `>` that is not in quotes. */
static size_t tag_size(span rest)
{
    char quote = 0;
    size_t size = 0;
    for (; size < rest.size && (quote || rest.data[size] != '>'); size++)
        if (rest.data[size] == '"' || rest.data[size] == '\'')
            quote = (char)(!quote ? rest.data[size] : quote == rest.data[size] ? 0 : quote);
    return size;
}

static bool next_tag(span *rest, xml_tag *tag)
{
    while (pass(rest, "<")) {
        if (begins(*rest, "!") || begins(*rest, "?")) {
            pass(rest, begins(*rest, "!--") ? "-->" : begins(*rest, "![CDATA[") ? "]]>" : ">");
            continue;
        }
        span inside = {rest->data, tag_size(*rest)};
        if (!inside.size || inside.size == rest->size)
            return false;
        *rest = (span){rest->data + inside.size, rest->size - inside.size};
        size_t size = 0;
        while (size < inside.size && !isspace((unsigned char)inside.data[size]) &&
               inside.data[size] != '/')
            size++;
        bool opens = inside.data[0] != '/';
        *tag = (xml_tag){{inside.data, size},
                         {inside.data + size, inside.size - size},
                         opens,
                         !opens || inside.data[inside.size - 1] == '/'};
        return true;
    }
    return false;
}

static span attribute(const xml_tag *tag, const char *name)
{
    for (span rest = tag->attributes;;) {
        const char *start = rest.data;
        if (!pass(&rest, "="))
            return span_of("");
        span key = text_trim((span){start, (size_t)(rest.data - start) - 1});
        rest = text_trim(rest);
        const char *quote = begins(rest, "'") ? "'" : "\"";
        pass(&rest, quote);
        start = rest.data;
        if (pass(&rest, quote) && span_is(key, name))
            return (span){start, (size_t)(rest.data - start) - 1};
    }
}

/* A limit that is left out is zero. */
static double number_attribute(const xml_tag *tag, const char *name)
{
    span text = text_trim(attribute(tag, name));
    size_t sign = begins(text, "+");
    double number;
    return number_read_double(text.data + sign, text.size - sign, &number) ? number : 0;
}

bool urdf_read_joints(span xml, buf *joints)
{
    xml_tag tag;
    urdf_joint *joint = NULL;
    bool endless = false;
    if (!next_tag(&xml, &tag) || !span_is(tag.name, "robot"))
        return false;
    /* <ros2_control> and <transmission> have <joint> elements too, one level further in. */
    size_t depth = !tag.closes;
    while (depth && next_tag(&xml, &tag)) {
        if (tag.opens && depth == 1) {
            span type = span_is(tag.name, "joint") ? attribute(&tag, "type") : span_of("");
            bool prismatic = span_is(type, "prismatic");
            endless = span_is(type, "continuous");
            joint = prismatic || endless || span_is(type, "revolute")
                        ? buf_push(joints, sizeof *joint)
                        : NULL;
            if (joint)
                *joint = (urdf_joint){attribute(&tag, "name"), .prismatic = prismatic};
        } else if (joint && depth == 2 && span_is(tag.name, "limit")) {
            joint->lower = number_attribute(&tag, "lower");
            joint->upper = number_attribute(&tag, "upper");
            joint->limited = !endless && joint->lower < joint->upper;
        } else if (joint && depth == 2 && span_is(tag.name, "mimic")) {
            joint->mimics = true;
        }
        depth = depth + tag.opens - tag.closes;
    }
    return depth == 0;
}
