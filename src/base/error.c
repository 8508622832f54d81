#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

error *error_format(error *err, const char *format, ...)
{
    char text[sizeof err->text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    memcpy(err->text, text, strlen(text) + 1);
    return err;
}
