// The project's only C++: the C library has nothing like std::to_chars.
#include "base/number.h"

#include <charconv>
#include <cmath>

namespace
{

template <typename T> char *write(char *at, T number)
{
    return std::to_chars(at, at + NUMBER_TEXT_MAX, number).ptr;
}

template <typename T> char *write_real(char *at, T number)
{
    char *end = at;
    if (number == 0 && !std::signbit(number)) // most of every covariance
        *end++ = '0';
    else
        end = write(at, number);
    for (const char *c = at; c < end; c++)
        if (*c == '.' || *c == 'e')
            return end;
    *end++ = '.';
    *end++ = '0';
    return end;
}

template <typename T> bool read(const char *text, size_t size, T *out)
{
    auto result = std::from_chars(text, text + size, *out);
    return result.ec == std::errc() && result.ptr == text + size;
}

} // namespace

char *number_write_int(char *at, int64_t number)
{
    return write(at, number);
}

char *number_write_uint(char *at, uint64_t number)
{
    return write(at, number);
}

char *number_write_double(char *at, double number)
{
    return write_real(at, number);
}

char *number_write_float(char *at, float number)
{
    return write_real(at, number);
}

bool number_read_int(const char *text, size_t size, int64_t *out)
{
    return read(text, size, out);
}

bool number_read_uint(const char *text, size_t size, uint64_t *out)
{
    return read(text, size, out);
}

bool number_read_double(const char *text, size_t size, double *out)
{
    return read(text, size, out);
}
