/* Small compile-time helpers that every layer may use. */
#pragma once

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

static inline int64_t smaller(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static inline int64_t larger(int64_t left, int64_t right)
{
    return left > right ? left : right;
}

static inline int64_t clamp(int64_t value, int64_t lowest, int64_t highest)
{
    return larger(lowest, smaller(value, highest));
}

static inline int64_t divide_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step;
}

static inline int64_t round_up(int64_t value, int64_t step)
{
    return divide_up(value, step) * step;
}

static inline int64_t round_down(int64_t value, int64_t step)
{
    return value / step * step;
}
