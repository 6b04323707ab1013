#include "src/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "src/base/text.h"

static const struct suffix {
    const char *spellings[3];
    enum unit unit;
    int64_t factor;
} suffixes[] = {
    {{"B", "byte", "bytes"}, UNIT_BYTES, 1},
    {{"kB", "K", "KiB"}, UNIT_BYTES, KIB},
    {{"MB", "M", "MiB"}, UNIT_BYTES, MIB},
    {{"GB", "G", "GiB"}, UNIT_BYTES, GIB},
    {{"TB", "T", "TiB"}, UNIT_BYTES, TIB},
    {{"pages", "page"}, UNIT_PAGES, 1},
    {{"ns"}, UNIT_NS, 1},
    {{"us", "\xc2\xb5s"}, UNIT_NS, NS_PER_US},
    {{"ms"}, UNIT_NS, NS_PER_MS},
    {{"s", "sec"}, UNIT_NS, NS_PER_SECOND},
    {{"min"}, UNIT_NS, 60 * NS_PER_SECOND},
    {{"h"}, UNIT_NS, 3600 * NS_PER_SECOND},
    {{"d"}, UNIT_NS, 86400 * NS_PER_SECOND},
    {{"%"}, UNIT_PPM, PPM_PER_PERCENT},
};

static const struct suffix *find_suffix(const char *text)
{
    for (size_t row = 0; row < COUNT_OF(suffixes); row++)
        for (size_t index = 0; index < COUNT_OF(suffixes[row].spellings); index++) {
            const char *spelling = suffixes[row].spellings[index];
            if (spelling && strcasecmp(text, spelling) == 0)
                return &suffixes[row];
        }
    return NULL;
}

/* A decimal number as whole + billionths, which stays exact where a double would not. */
struct decimal {
    int64_t whole;
    int64_t billionths;
    bool too_large;
    bool has_more_digits;
};

/* Returns the text after the number, or NULL if there is no number. */
static const char *read_decimal(const char *text, struct decimal *number)
{
    int digits = 0;

    for (; isdigit((unsigned char)*text); text++, digits++)
        if (__builtin_mul_overflow(number->whole, 10, &number->whole) ||
            __builtin_add_overflow(number->whole, *text - '0', &number->whole))
            number->too_large = true;
    if (*text == '.')
        text++;
    for (int64_t weight = NS_PER_SECOND / 10; isdigit((unsigned char)*text); text++, digits++) {
        number->billionths += (*text - '0') * weight;
        number->has_more_digits |= weight == 0 && *text != '0';
        weight /= 10;
    }
    return digits > 0 ? text : NULL;
}

static int parse_rounding(const char *text, enum unit bare_unit, bool upwards,
                          struct quantity *quantity, struct error *error)
{
    struct decimal number = {0};
    const char *rest = read_decimal(text, &number);

    if (!rest)
        return error_usage(error, "\"%s\" is not a number of 0 or more", text);
    rest += strspn(rest, " \t");

    struct suffix bare = {.unit = bare_unit, .factor = bare_unit == UNIT_PPM ? PPM_PER_PERCENT : 1};
    const struct suffix *suffix = *rest ? find_suffix(rest) : &bare;
    if (!suffix)
        return error_usage(error,
                           "\"%s\" has an unknown unit; sizes take B, kB, MB, GB, TB or pages, and "
                           "durations take us, ms, s, min or h",
                           text);
    if (suffix->factor == 1 && number.billionths != 0)
        return error_usage(error, "\"%s\" is not a whole number", text);

    number.billionths += upwards && number.has_more_digits;
    int64_t fraction =
        suffix->factor / NS_PER_SECOND * number.billionths +
        (suffix->factor % NS_PER_SECOND * number.billionths + (upwards ? NS_PER_SECOND - 1 : 0)) /
            NS_PER_SECOND;
    if (number.too_large ||
        __builtin_mul_overflow(number.whole, suffix->factor, &quantity->value) ||
        __builtin_add_overflow(quantity->value, fraction, &quantity->value))
        return error_usage(error, "\"%s\" is too large", text);
    if (quantity->value == 0 && number.billionths != 0)
        return error_usage(error, "\"%s\" is too small to tell from 0", text);
    quantity->unit = suffix->unit;
    return 0;
}

int quantity_parse(const char *text, enum unit bare_unit, struct quantity *quantity,
                   struct error *error)
{
    return parse_rounding(text, bare_unit, false, quantity, error);
}

int quantity_parse_upwards(const char *text, enum unit bare_unit, struct quantity *quantity,
                           struct error *error)
{
    return parse_rounding(text, bare_unit, true, quantity, error);
}

bool number_may_have_thousands_dot(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return text[0] != '0' && digits >= 1 && digits <= 3 && text[digits] == '.' &&
           strspn(text + digits + 1, "0123456789") == 3;
}

struct short_text decimal_text(int64_t value, int decimals)
{
    struct short_text result;
    int64_t scale = 1;

    for (int digit = 0; digit < decimals; digit++)
        scale *= 10;
    int64_t fraction = value % scale;
    for (; decimals > 0 && fraction % 10 == 0; decimals--)
        fraction /= 10;
    text_format(result.text, sizeof result.text, "%" PRId64, value / scale);
    if (decimals > 0)
        text_append(result.text, sizeof result.text, ".%0*" PRId64, decimals, fraction);
    return result;
}

/* value / factor to one decimal, followed by the unit. */
static struct short_text scaled_text(int64_t value, int64_t factor, const char *unit)
{
    int64_t tenths = value / factor * 10 + (value % factor * 10 + factor / 2) / factor;
    struct short_text result = decimal_text(tenths, 1);

    text_append(result.text, sizeof result.text, " %s", unit);
    return result;
}

struct short_text size_text(int64_t bytes)
{
    static const char *const names[] = {"B", "kB", "MB", "GB", "TB"};
    size_t index = 0;
    int64_t factor = 1;

    for (; index + 1 < COUNT_OF(names) && bytes / factor >= KIB; index++)
        factor *= KIB;
    return scaled_text(bytes, factor, names[index]);
}

struct short_text size_bound_text(int64_t bytes)
{
    int64_t factor = 1;

    while (factor < TIB && bytes / factor >= KIB)
        factor *= KIB;
    int64_t tenths = divide_up(bytes % factor * 10, factor);
    return size_text(round_down(bytes, factor) + tenths * factor / 10);
}

struct short_text duration_text(int64_t duration_ns)
{
    if (duration_ns < NS_PER_MS)
        return scaled_text(duration_ns, NS_PER_US, "us");
    if (duration_ns < NS_PER_SECOND)
        return scaled_text(duration_ns, NS_PER_MS, "ms");
    if (duration_ns < 100 * NS_PER_SECOND)
        return scaled_text(duration_ns, NS_PER_SECOND, "s");

    struct short_text result;
    int64_t seconds = duration_ns / NS_PER_SECOND;
    bool hours = seconds >= 3600;
    int64_t lesser = hours ? seconds / 60 : seconds;
    text_format(result.text, sizeof result.text, "%" PRId64 " %s %" PRId64 " %s", lesser / 60,
                hours ? "h" : "min", lesser % 60, hours ? "min" : "s");
    return result;
}
