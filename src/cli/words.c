#include "cli/words.h"

#include "base/number.h"
#include "base/text.h"

#include <limits.h>
#include <strings.h>

static status refuse(span text, const char *wanted, error *err)
{
    return error_set(err, ERR_INPUT, "must be %s, not '%.*s'", wanted,
                     text.size < 60 ? (int)text.size : 60, text.data);
}

status word_switch(span text, bool *out, error *err)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    text = text_trim(text);
    for (size_t i = 0; i < COUNT(words); i++) {
        if (strlen(words[i]) == text.size && strncasecmp(words[i], text.data, text.size) == 0) {
            *out = i % 2;
            return OK;
        }
    }
    return refuse(text, "true or false", err);
}

status word_domain(span text, int *out, error *err)
{
    uint64_t number;
    text = text_trim(text);
    /* The usual 232 is a limit of DDS ports, which Zenoh does not have. */
    if (!number_read_uint(text.data, text.size, &number) || number > INT_MAX)
        return refuse(text, "a whole number, 0 or more", err);
    *out = (int)number;
    return OK;
}

status word_budget(span text, size_t *out, error *err)
{
    uint64_t number;
    text = text_trim(text);
    if (!number_read_uint(text.data, text.size, &number))
        return refuse(text, "a number of bytes, or 0 for no budget", err);
    *out = number;
    return OK;
}

status word_history(span text, double *out, error *err)
{
    double seconds;
    text = text_trim(text);
    if (!number_read_double(text.data, text.size, &seconds) ||
        !(seconds == 0 || (seconds >= 1 && seconds <= 86400)))
        return refuse(text, "from 1 to 86400 seconds, or 0 for no history", err);
    *out = seconds;
    return OK;
}

status word_wait(span text, double *out, error *err)
{
    double seconds;
    text = text_trim(text);
    if (!number_read_double(text.data, text.size, &seconds) ||
        !(seconds == 0 || (seconds >= 0.1 && seconds <= 86400)))
        return refuse(text, "from 0.1 to 86400 seconds, or 0 for no limit", err);
    *out = seconds;
    return OK;
}
