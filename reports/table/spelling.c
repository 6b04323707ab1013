#include "reports/table/spelling.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "src/base/text.h"

#define DIGITS "0123456789"
#define SPREADSHEET_DIGITS 15 /* all that a spreadsheet keeps of a number */
#define LARGEST_NUMBER 1e19
#define SECONDS_PER_DAY 86400
#define SPREADSHEET_DAYS_TO_1970 25569

static char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

bool number_reads_two_ways(const char *text)
{
    size_t before = strspn(text, DIGITS);

    return before >= 1 && before <= 3 && text[0] != '0' &&
           (text[before] == '.' || text[before] == ',') && strspn(text + before + 1, DIGITS) == 3 &&
           text[before + 4] == '\0';
}

/* The decimal mark that the text alone proves, or 0. */
static char proven_mark(const char *text)
{
    const char *first = strpbrk(text, ".,");

    if (!first || number_reads_two_ways(text))
        return 0;
    if (strchr(first, other_mark(*first)) || strchr(first + 1, *first))
        return other_mark(*first);
    return *first;
}

void conventions_learn_number(struct conventions *conventions, const char *text, bool whole)
{
    /* Once the point is proven, only a comma or a count can teach anything. */
    bool may_teach = false;
    for (const char *letter = text; *letter; letter++)
        may_teach |= *letter == ',' || (*letter == '.' && (whole || !conventions->decimal_point));
    if (!may_teach)
        return;
    char mark = proven_mark(text);

    /* A count has no fraction, though it may be shown with three zeros. */
    if (whole && number_reads_two_ways(text) && !strstr(text, "000"))
        mark = other_mark(*strpbrk(text, ".,"));
    conventions->decimal_point |= mark == '.';
    conventions->decimal_comma |= mark == ',';
}

/* The length of the thousands separator at `text`, or 0. */
static size_t separator_bytes(const char *text, char mark)
{
    static const char *const separators[] = {" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};

    if (*text == other_mark(mark))
        return 1;
    for (size_t index = 0; index < COUNT_OF(separators); index++)
        if (strncmp(text, separators[index], strlen(separators[index])) == 0)
            return strlen(separators[index]);
    return 0;
}

/* Copies the digits before the decimal mark. Returns what follows, or NULL if groups are amiss. */
static const char *copy_whole_part(const char *text, char mark, char *digits)
{
    size_t group = strspn(text, DIGITS);
    bool may_group = group >= 1 && group <= 3 && text[0] != '0';

    for (;;) {
        digits = mempcpy(digits, text, group);
        *digits = '\0';
        text += group;
        size_t separator = *text && *text != mark ? separator_bytes(text, mark) : 0;
        if (separator == 0)
            return text;
        text += separator;
        group = strspn(text, DIGITS);
        if (!may_group || group != 3)
            return NULL;
    }
}

static bool is_exponent(const char *text)
{
    if (*text != 'e' && *text != 'E')
        return false;
    text += 1 + (text[1] == '+' || text[1] == '-');
    return *text && text[strspn(text, DIGITS)] == '\0';
}

/* Drops the zeros that say nothing, at both ends. */
static bool copy_trimmed(char *number, struct short_text *cell)
{
    char *end = number + strlen(number);

    if (strchr(number, '.')) {
        while (end[-1] == '0')
            *--end = '\0';
        if (end[-1] == '.')
            end[-1] = '\0';
    }
    while (number[0] == '0' && isdigit((unsigned char)number[1]))
        number++;
    return strcspn(number, ".") <= (size_t)log10(LARGEST_NUMBER) &&
           (text_copy(cell->text, sizeof cell->text, number) || strchr(cell->text, '.'));
}

static bool read_with_mark(const char *text, char mark, struct short_text *cell)
{
    char number[80] = "0"; /* the zero is for ".5" */

    if (strlen(text) + 2 > sizeof number || !strpbrk(text, DIGITS))
        return false;
    const char *rest = copy_whole_part(text, mark, number + 1);
    if (!rest)
        return false;
    if (*rest == mark) {
        size_t decimals = strspn(rest + 1, DIGITS);
        char *end = number + strlen(number);
        *end++ = '.';
        *(char *)mempcpy(end, rest + 1, decimals) = '\0';
        rest += 1 + decimals;
    }
    if (*rest) {
        if (rest == text || !is_exponent(rest))
            return false;
        text_append(number, sizeof number, "%s", rest);
        double value = strtod(number, NULL);
        if (value >= LARGEST_NUMBER)
            return false;
        int64_t whole_digits = value > 0 ? (int64_t)floor(log10(value)) + 1 : 1;
        text_format(number, sizeof number, "%.*f",
                    (int)clamp(SPREADSHEET_DIGITS - whole_digits, 0, 20), value);
    }
    return copy_trimmed(number, cell);
}

/* Whether it is spelled as a cell is, and has one reading: nearly all of what iobench writes. */
static bool is_plain_number(const char *text)
{
    const char *end = text, *point = NULL;

    for (; (*end >= '0' && *end <= '9') || (*end == '.' && !point); end++)
        point = *end == '.' ? end : point;
    if (*end || end == text || end - text > SPREADSHEET_DIGITS || point == text)
        return false;
    if (text[0] == '0' && text[1] && text[1] != '.')
        return false;
    return !point || (end - point != 4 && end[-1] != '0' && end[-1] != '.');
}

enum number_reading spelling_read_number(const char *text, const struct conventions *conventions,
                                         char usual_mark, struct short_text *cell)
{
    if (is_plain_number(text)) {
        text_copy(cell->text, sizeof cell->text, text);
        return READING_GOOD;
    }
    char mark = proven_mark(text);

    if (number_reads_two_ways(text)) {
        if (conventions->decimal_point != conventions->decimal_comma)
            mark = conventions->decimal_point ? '.' : ',';
        else if (!conventions->decimal_point && usual_mark && strchr(text, usual_mark))
            mark = usual_mark;
        else
            return READING_AMBIGUOUS;
    }
    return read_with_mark(text, mark ? mark : '.', cell) ? READING_GOOD : READING_INVALID;
}

/* Reads what follows a date: nothing, or a time of day and perhaps a zone. */
static bool read_time_of_day(const char *text, struct tm *moment)
{
    text += strspn(text, "T, ");
    if (!*text)
        return true;
    text = strptime(text, "%H:%M", moment);
    if (text && *text == ':')
        text = strptime(text, ":%S", moment);
    if (!text)
        return false;
    if (*text == '.' || *text == ',')
        text += 1 + strspn(text + 1, DIGITS);
    text += strspn(text, " ");

    bool afternoon = strcasecmp(text, "PM") == 0;
    if (afternoon || strcasecmp(text, "AM") == 0) {
        moment->tm_hour = moment->tm_hour % 12 + (afternoon ? 12 : 0);
        return true;
    }
    if (!*text || strcasecmp(text, "UTC") == 0)
        return true;
    text = strptime(text, "%z", moment);
    return text && !*text;
}

static bool read_with_format(const char *text, const char *date_format, time_t *seconds)
{
    struct tm moment = {0};
    const char *rest = strptime(text, date_format, &moment);

    if (!rest || !read_time_of_day(rest, &moment))
        return false;
    if (moment.tm_year < 100 - 1900 && date_format[1] != 'Y')
        moment.tm_year += 2000; /* a year of two digits */
    if (moment.tm_year < 70)
        return false;
    long zone_seconds = moment.tm_gmtoff;
    int day = moment.tm_mday;
    *seconds = timegm(&moment) - zone_seconds;
    return moment.tm_mday == day;
}

#define DAY_FIRST "%d/%m/%Y"
#define MONTH_FIRST "%m/%d/%Y"

void conventions_learn_time(struct conventions *conventions, const char *text)
{
    time_t seconds;

    if (!strchr(text, '/'))
        return;
    bool day_first = read_with_format(text, DAY_FIRST, &seconds);
    bool month_first = read_with_format(text, MONTH_FIRST, &seconds);
    conventions->day_first |= day_first && !month_first;
    conventions->month_first |= month_first && !day_first;
}

static enum number_reading read_moment(const char *text, const struct conventions *conventions,
                                       time_t *seconds)
{
    static const char *const formats[] = {"%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y",
                                          "%d-%b-%Y", "%d %b %Y", "%b %d, %Y"};
    struct short_text number;
    time_t if_month_first = 0;

    for (size_t index = 0; index < COUNT_OF(formats); index++)
        if (read_with_format(text, formats[index], seconds))
            return READING_GOOD;

    bool day_first = read_with_format(text, DAY_FIRST, seconds);
    bool month_first = read_with_format(text, MONTH_FIRST, &if_month_first);
    if (day_first && month_first && *seconds != if_month_first &&
        conventions->day_first == conventions->month_first)
        return READING_AMBIGUOUS;
    if (month_first && (!day_first || conventions->month_first))
        *seconds = if_month_first;
    if (day_first || month_first)
        return READING_GOOD;

    /* A date that lost its format is a count of days. */
    if (spelling_read_number(text, conventions, 0, &number) != READING_GOOD)
        return READING_INVALID;
    double days = strtod(number.text, NULL) - SPREADSHEET_DAYS_TO_1970;
    if (days < 0 || days > 365 * 200)
        return READING_INVALID;
    *seconds = llround(days * SECONDS_PER_DAY);
    return READING_GOOD;
}

enum number_reading spelling_read_time(const char *text, const struct conventions *conventions,
                                       struct short_text *cell)
{
    time_t seconds = 0;
    struct tm utc;
    enum number_reading reading = read_moment(text, conventions, &seconds);

    if (reading != READING_GOOD)
        return reading;
    if (!gmtime_r(&seconds, &utc) ||
        !strftime(cell->text, sizeof cell->text, "%Y-%m-%dT%H:%M:%SZ", &utc))
        return READING_INVALID;
    return READING_GOOD;
}

int spelling_read_truth(const char *text)
{
    static const char *const words[][2] = {
        {"off", "on"},          {"0", "1"},         {"false", "true"},
        {"no", "yes"},          {"falsch", "wahr"}, {"faux", "vrai"},
        {"falso", "verdadero"}, {"falso", "vero"},  {"onwaar", "waar"},
    };

    for (size_t pair = 0; pair < COUNT_OF(words); pair++)
        for (int truth = 0; truth < 2; truth++)
            if (strcasecmp(text, words[pair][truth]) == 0)
                return truth;
    return -1;
}

bool text_needs_apostrophe(const char *text)
{
    struct short_text number;

    text += strspn(text, "'");
    if (*text && strchr("=+-@\t\r", text[strspn(text, " ")]) && text[strspn(text, " ")])
        return true;
    if (!isdigit((unsigned char)*text) || text[strspn(text, DIGITS ".eE")] != '\0')
        return false;
    /* Serial 007 would come back as 7, firmware 1.10 as 1.1, and 2E5 as 200000. */
    const char *rest = text + strspn(text, DIGITS);
    if (!*rest && rest - text > SPREADSHEET_DIGITS)
        return true;
    return is_exponent(rest) || (proven_mark(text) != ',' && read_with_mark(text, '.', &number) &&
                                 strcmp(number.text, text) != 0);
}
