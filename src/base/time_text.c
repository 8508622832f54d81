#include "base/time_text.h"

#include "base/number.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

/* Epoch times run from the year 2001 to 2255, which nanoseconds can still hold. */
#define EPOCH_LEAST 1e9
#define EPOCH_MOST 9e9

/* A double holds epoch seconds to a quarter of a microsecond. */
enum { FLOAT_SLACK = 500 };

/* Takes `.digits` off *at as a part of `unit`, and counts the digits. */
static nanos take_fraction(const char **at, nanos unit, int *digits)
{
    nanos part = 0;
    if (**at != '.' || !isdigit((unsigned char)(*at)[1]))
        return 0;
    for (++*at; isdigit((unsigned char)**at); ++*at, ++*digits)
        part += (**at - '0') * (unit /= 10);
    return part;
}

static bool read_number(const char *text, typed_time *out)
{
    double number;
    bool negative = *text == '-';
    text += negative || *text == '+';
    size_t size = strlen(text);
    size -= size > 1 && text[size - 1] == 's';
    size -= size > 1 && text[size - 1] == ' ';
    if (*text == '-' || !number_read_double(text, size, &number))
        return false;
    nanos unit = SECOND;
    double seconds = number;
    for (; unit > 1 && seconds >= 1000 * EPOCH_LEAST; unit /= 1000)
        seconds /= 1000;
    if (!(seconds < (negative ? EPOCH_LEAST : EPOCH_MOST)) || (negative && unit != SECOND))
        return false;
    /* Plain digits are read exactly, so that a time from a result names the same message. */
    int digits = 0;
    char *end;
    nanos exact = strtoll(text, &end, 10) * unit;
    const char *at = end;
    exact += take_fraction(&at, unit, &digits);
    bool plain = at == text + size;
    nanos offset = plain ? exact : llround(number * (double)unit);
    if (seconds >= EPOCH_LEAST)
        *out =
            (typed_time){FROM_EPOCH, offset, plain && (unit == 1 || digits >= 9) ? 0 : FLOAT_SLACK};
    else
        *out = (typed_time){negative ? FROM_END : FROM_START, negative ? -offset : offset, 0};
    return true;
}

static bool read_iso(const char *text, typed_time *out)
{
    static const char *const forms[] = {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y%m%dT%H%M%S",
                                        "%Y-%m-%dT%H:%M",    "%Y-%m-%d %H:%M",    "%Y-%m-%d"};
    struct tm date;
    const char *at = NULL;
    size_t form = 0;
    for (; !at && form < COUNT(forms); form++) {
        date = (struct tm){.tm_isdst = -1};
        at = strptime(text, forms[form], &date);
    }
    if (!at)
        return false;
    int digits = 0, day = date.tm_mday;
    nanos fraction = form <= 3 ? take_fraction(&at, SECOND, &digits) : 0;
    struct tm zone = {0};
    at += strspn(at, " ");
    bool local = !*at;
    if (!local && strcmp(at, "UTC") != 0 && (!(at = strptime(at, "%z", &zone)) || *at))
        return false;
    time_t seconds = local ? mktime(&date) : timegm(&date) - zone.tm_gmtoff;
    if (date.tm_mday != day || seconds < 0 || (double)seconds >= EPOCH_MOST)
        return false;
    *out = (typed_time){FROM_EPOCH, seconds * SECOND + fraction, 0};
    return true;
}

bool time_read(span text, typed_time *out)
{
    static const char minus_sign[] = "\xe2\x88\x92";
    char copy[64], *typed = copy;
    if (memchr(text.data, '\0', text.size) || !text_copy(copy, sizeof copy, text_trim(text)))
        return false;
    if (text_starts(copy, minus_sign))
        *(typed += strlen(minus_sign) - 1) = '-';
    bool is_start = strcasecmp(typed, "start") == 0;
    *out = (typed_time){is_start ? FROM_START : FROM_END, 0, 0};
    if (is_start || strcasecmp(typed, "now") == 0 || strcasecmp(typed, "end") == 0 ||
        read_number(typed, out))
        return true;
    for (char *c = typed; *c; c++)
        *c = (char)(*c == ',' ? '.' : toupper((unsigned char)*c));
    return read_iso(typed, out);
}

/* Appends `.digits` without the zeros at their end, if there is a fraction. */
static char *put_fraction(char *at, nanos time)
{
    at += snprintf(at, sizeof ".123456789", ".%09d", abs((int)(time % SECOND)));
    while (at[-1] == '0')
        at--;
    at -= at[-1] == '.';
    *at = '\0';
    return at;
}

const char *time_write_seconds(nanos time, char text[TIME_TEXT_SIZE])
{
    int size = snprintf(text, TIME_TEXT_SIZE, "%s%lld", time < 0 ? "-" : "", llabs(time / SECOND));
    put_fraction(text + size, time);
    return text;
}

const char *time_write_iso(nanos time, char text[TIME_TEXT_SIZE])
{
    time_t seconds = time / SECOND;
    struct tm date;
    size_t size = strftime(text, TIME_TEXT_SIZE, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &date));
    memcpy(put_fraction(text + size, time), "Z", sizeof "Z");
    return text;
}
