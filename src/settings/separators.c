#include "src/settings/separators.h"

#include <string.h>

#include "src/base/text.h"

#define DIGITS "0123456789"

static bool takes_fractions(enum option_id id)
{
    enum option_type type = options[id].type;
    return type != TYPE_NUMBER && type != TYPE_PAGE_COUNT && type != TYPE_BYTE_COUNT;
}

/* The text with its first `mark` replaced. */
static struct short_text replaced(const char *text, char mark, const char *replacement)
{
    struct short_text result;
    const char *place = strchr(text, mark);

    text_format(result.text, sizeof result.text, "%.*s%s%s", (int)(place - text), text, replacement,
                place + 1);
    return result;
}

int separators_check(enum option_id id, const char *text, struct error *error)
{
    if (!option_is_numeric(id))
        return 0;
    for (const char *comma = strchr(text, ','); comma; comma = strchr(comma + 1, ','))
        if (comma > text && strchr(DIGITS, comma[-1]) && comma[1] == '0' &&
            strspn(comma + 1, DIGITS) > 1)
            return error_usage(error,
                               "in \"%s\" a comma seems to mark thousands or decimals, but it "
                               "parts the values of a list; write 2000 or 0.05",
                               text);
    for (const char *item = text; item; item = strchr(item, ',')) {
        item += strspn(item, ", ");
        size_t length = strspn(item, DIGITS ".");
        if (!takes_fractions(id) && number_may_have_thousands_dot(item) &&
            strchr(",/ ", item[length]))
            return error_usage(error, "the dot in \"%s\" seems to mark thousands; leave it out",
                               text);
    }
    return 0;
}

static bool is_power_of_two(int64_t number)
{
    return (number & (number - 1)) == 0;
}

/* As in 1,500 and 8,192. But 100,200 and 8,128 are the lists that they seem to be. */
static bool may_be_thousands(enum option_id id, const struct request_entry *entry, const char *text)
{
    size_t digits = strspn(text, DIGITS);
    int64_t first = entry->values[0].value;
    int64_t second = entry->values[1].value;

    if (takes_fractions(id) || first == 0 || digits > 2 || strspn(text + digits + 1, DIGITS) != 3)
        return false;
    int64_t joined = smaller(first, 100) * 1000 + smaller(second, 1000);
    return second < 1000 && joined <= options[id].maximum &&
           (is_power_of_two(joined) || !is_power_of_two(first) || !is_power_of_two(second));
}

/* As in 0,5ms and 12,5 per cent. But nobody ends decimals with 0, or wants a part of a page. */
static bool may_be_decimals(enum option_id id, const struct request_entry *entry, const char *text)
{
    size_t digits = strspn(text, DIGITS);
    size_t decimals = strspn(text + digits + 1, DIGITS);
    struct error ignored = {0};
    struct quantity other;

    if (!takes_fractions(id) || decimals == 0 || decimals > 2 || text[digits + decimals] == '0' ||
        (digits > 1 && entry->values[0].value < entry->values[1].value) ||
        quantity_parse(replaced(text, ',', ".").text, entry->values[1].unit, &other, &ignored) < 0)
        return false;
    if (other.unit == UNIT_BYTES)
        return other.value % (8 * KIB) == 0;
    return other.unit != UNIT_NS || other.value % NS_PER_US == 0;
}

void separators_doubt(enum option_id id, const char *text, struct request_entry *entry)
{
    size_t digits = strspn(text, DIGITS);

    if (!option_is_numeric(id) || digits == 0 || strlen(text) >= sizeof(struct short_text))
        return;
    if (entry->count == 1 && number_may_have_thousands_dot(text) &&
        entry->values[0].value <= options[id].maximum / 1000)
        text_format(entry->doubt, sizeof entry->doubt,
                    "the dot in \"%s\" is taken as a decimal point; for thousands, write %s", text,
                    replaced(text, '.', "").text);
    if (entry->count != 2 || text[digits] != ',')
        return;
    bool thousands = may_be_thousands(id, entry, text);
    if (thousands || may_be_decimals(id, entry, text))
        text_format(entry->doubt, sizeof entry->doubt,
                    "\"%s\" is taken as a list of two values; for one, write %s; to say that two "
                    "are meant, \"%s\"",
                    text, replaced(text, ',', thousands ? "" : ".").text,
                    replaced(text, ',', ", ").text);
}
