#include "ros/xml.h"

#include "base/text.h"

#include <expat.h>

typedef struct walk {
    XML_Parser parser;
    const char *kind;
    xml_visit *visit;
    void *context;
    size_t depth;
    status rc;
    error *err;
} walk;

const char *xml_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return NULL;
}

static void on_start(void *context, const char *element, const char **attributes)
{
    walk *w = context;
    if (++w->depth > XML_DEPTH_MAX)
        w->rc =
            error_set(w->err, ERR_LIMIT, "the %s is nested over %d deep", w->kind, XML_DEPTH_MAX);
    else if (w->depth == 1 && strcmp(element, "robot") != 0)
        w->rc =
            error_set(w->err, ERR_DATA, "a %s begins with <robot>, not <%.60s>", w->kind, element);
    else
        w->rc = w->visit(w->context, w->depth, element, attributes, w->err);
    if (w->rc)
        XML_StopParser(w->parser, XML_FALSE);
}

static void on_end(void *context, const char *element)
{
    (void)element;
    ((walk *)context)->depth--;
}

/* Only a DTD can make a small text expand, and ROS's own parser ignores it. */
static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_declarations)
{
    (void)name, (void)system_id, (void)public_id;
    walk *w = context;
    if (!has_declarations)
        return;
    w->rc = error_set(w->err, ERR_DATA,
                      "the %s has a DOCTYPE with declarations, which are not read", w->kind);
    XML_StopParser(w->parser, XML_FALSE);
}

status xml_walk(span xml, const char *kind, xml_visit *visit, void *context, error *err)
{
    if (xml.size > XML_SIZE_MAX)
        return error_set(err, ERR_LIMIT, "the %s has over %d MiB", kind, XML_SIZE_MAX >> 20);
    /* A ROS string is UTF-8 whatever it declares, and space may come before the declaration. */
    xml = text_trim(xml);
    walk w = {XML_ParserCreate("UTF-8"), kind, visit, context, .err = err};
    if (!w.parser)
        return error_memory(err);
    XML_SetUserData(w.parser, &w);
    XML_SetElementHandler(w.parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(w.parser, on_doctype);
    if (XML_Parse(w.parser, xml.data, (int)xml.size, XML_TRUE) != XML_STATUS_OK && w.rc == OK)
        w.rc = error_set(err, ERR_DATA, "the %s is not well-formed XML in line %lu: %s", kind,
                         (unsigned long)XML_GetCurrentLineNumber(w.parser),
                         XML_ErrorString(XML_GetErrorCode(w.parser)));
    XML_ParserFree(w.parser);
    return w.rc;
}
