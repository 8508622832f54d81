/* Reads the XML of a robot's description. No I/O. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum { XML_SIZE_MAX = 64 << 20, XML_DEPTH_MAX = 100 };

/* Gets each element as it opens; <robot> has depth 1. Any result but OK ends the walk. */
typedef status xml_visit(void *context, size_t depth, const char *element, const char **attributes,
                         error *err);

/*
 * Walks a document whose root is <robot>, and that errors call `kind`. ERR_DATA says where it is
 * malformed, and ERR_LIMIT which limit it is past. Entities may not be declared, and none is
 * fetched.
 */
status xml_walk(span xml, const char *kind, xml_visit *visit, void *context, error *err);

/* The value of an attribute, or NULL. */
const char *xml_attribute(const char **attributes, const char *name);
