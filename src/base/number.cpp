// The project's only C++: no C library writes and reads numbers as fast.
#include "base/number.h"

#define FMT_USE_FULL_CACHE_DRAGONBOX 1 // quicker, for 10 KB of tables
#include <fmt/compile.h>

#include <charconv>
#include <cmath>

namespace
{

template <typename T> __attribute__((flatten, nonnull)) char *write(char *at, T number)
{
    return fmt::format_to(at, FMT_COMPILE("{}"), number);
}

// fmt writes a whole number with no point, until it is large enough for an exponent.
template <typename T> char *write_real(char *at, T number, T exponent_from)
{
    T size = std::fabs(number);
    if (size >= exponent_from || size != static_cast<T>(static_cast<int64_t>(size)))
        return write(at, number);
    if (std::signbit(number))
        *at++ = '-';
    at = write(at, static_cast<uint64_t>(size));
    *at++ = '.';
    *at++ = '0';
    return at;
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
    return write_real(at, number, 1e16);
}

char *number_write_float(char *at, float number)
{
    return write_real(at, number, 1e7F);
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
