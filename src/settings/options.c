/* Looking options up, and turning their values back into text. */
#include "src/settings/options.h"

#include <ctype.h>
#include <string.h>

#include "src/base/text.h"

static int fold(char letter)
{
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool option_names_match(const char *left, const char *right)
{
    for (; *left && fold(*left) == fold(*right); left++)
        right++;
    return *left == '\0' && *right == '\0';
}

enum option_id option_find(const char *name)
{
    enum option_id id = 0;

    while (id < OPTION_COUNT && !option_names_match(name, options[id].name))
        id++;
    return id;
}

enum option_id option_find_for(const char *name, unsigned commands)
{
    enum option_id found = option_find(name);

    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (found != OPTION_COUNT && (options[found].commands & commands))
            break;
        if (options[id].setting && option_names_match(name, options[id].setting) &&
            (found == OPTION_COUNT || (options[id].commands & commands)))
            found = id;
    }
    return found;
}

struct long_name option_alias(enum option_id id)
{
    struct long_name alias = {""};

    text_copy(alias.text, sizeof alias.text, options[id].setting ? options[id].setting : "");
    for (char *letter = alias.text; *letter; letter++)
        *letter = (char)fold(*letter);
    return alias;
}

bool option_has_alias(enum option_id id)
{
    return options[id].setting && !option_names_match(options[id].name, options[id].setting);
}

bool option_has_alias_for(enum option_id id, unsigned commands)
{
    return option_has_alias(id) && option_find_for(options[id].setting, commands) == id;
}

bool option_is_for(enum option_id id, const struct traits *traits)
{
    for (const enum option_id *own = traits->options; own && *own != OPTION_COUNT; own++)
        if (*own == id)
            return true;
    return (options[id].traits & traits->flags) && !(options[id].unless & traits->flags);
}

bool option_affects(enum option_id id, const struct settings *settings)
{
    const struct condition *condition = options[id].condition;
    return option_is_for(id, traits_of(settings)) && (!condition || condition->holds(settings));
}

bool option_reaches(enum option_id id, const struct traits *traits)
{
    return option_is_for(id, traits) || (options[id].steers & traits->flags);
}

bool option_matters(enum option_id id, const struct settings *settings)
{
    return option_affects(id, settings) || settings->consulted[id];
}

bool settings_append_exactly(const struct settings *settings)
{
    return option_affects(OPTION_FLUSH, settings) && settings->flush == FLUSH_BATCH;
}

const char *option_choice(enum option_id id, int64_t index)
{
    if (options[id].choice_at)
        return options[id].choice_at((int)index);
    return options[id].choices ? options[id].choices[index] : NULL;
}

bool option_is_numeric(enum option_id id)
{
    enum option_type type = options[id].type;
    return type != TYPE_SWITCH && type != TYPE_CHOICE && type != TYPE_TEXT && type != TYPE_PATH;
}

int64_t option_value(enum option_id id, const struct settings *settings)
{
    int64_t value;
    memcpy(&value, (const char *)settings + options[id].field, sizeof value);
    return value;
}

/* Release 1.0.0 filled some cells in every row of a pattern, and its rows must still match ours. */
static bool shows_default(enum option_id id, const struct settings *settings)
{
    return options[id].condition && options[id].condition->keeps_cell &&
           option_is_for(id, traits_of(settings)) && !option_affects(id, settings);
}

/* Only an option that was left out can be below its minimum: it has no value at all. */
static bool lacks_value(enum option_id id, const struct settings *settings)
{
    return option_is_numeric(id) && option_value(id, settings) < options[id].minimum;
}

static const char *value_text(enum option_id id, int64_t value, struct short_text *buffer)
{
    switch (options[id].type) {
    case TYPE_SWITCH:
        return value ? "on" : "off";
    case TYPE_CHOICE:
        return option_choice(id, value);
    case TYPE_SECONDS:
        *buffer = decimal_text(value, 9);
        break;
    case TYPE_MICROS:
        *buffer = decimal_text(value, 3);
        break;
    case TYPE_PERCENT:
        *buffer = decimal_text(value, 4);
        break;
    case TYPE_FACTOR:
        *buffer = decimal_text(value, 6);
        break;
    default:
        *buffer = decimal_text(value, 0);
    }
    return buffer->text;
}

const char *option_cell(enum option_id id, const struct settings *settings,
                        struct short_text *buffer)
{
    const struct option_row *option = &options[id];

    if (shows_default(id, settings))
        return value_text(id, option->initial, buffer);
    if (!option_affects(id, settings) || lacks_value(id, settings))
        return "";
    if (option->type == TYPE_TEXT || option->type == TYPE_PATH) {
        const char *text;
        memcpy(&text, (const char *)settings + option->field, sizeof text);
        return text ? text : "";
    }
    if (id == OPTION_POSTGRES && !postgres_of(settings)->is_server)
        return "";
    return value_text(id, option_value(id, settings), buffer);
}

const char *option_cell_unit(enum option_id id)
{
    switch (options[id].type) {
    case TYPE_PAGES:
    case TYPE_REGION:
        return "pages";
    case TYPE_BYTES:
        return "B";
    case TYPE_SECONDS:
        return "s";
    case TYPE_MICROS:
        return "us";
    default:
        return "";
    }
}

struct short_text option_exact_text(enum option_id id, int64_t amount)
{
    static const char *const sizes[] = {"B", "kB", "MB", "GB", "TB", NULL};
    static const char *const durations[] = {"ns", "us", "ms", "s", NULL};
    bool is_duration = options[id].type == TYPE_SECONDS || options[id].type == TYPE_MICROS;
    const char *const *units = is_duration ? durations : sizes;
    int64_t step = is_duration ? 1000 : KIB;

    for (; amount > 0 && units[1] && amount % step == 0; units++)
        amount /= step;
    struct short_text result = decimal_text(amount, 0);
    if (amount > 0)
        text_append(result.text, sizeof result.text, " %s", *units);
    return result;
}

const char *option_display(enum option_id id, const struct settings *settings,
                           struct short_text *buffer)
{
    if (options[id].keeps_automatic && option_value(id, settings) == AUTOMATIC_VALUE)
        return options[id].synonyms->word;
    if (!option_matters(id, settings) || lacks_value(id, settings))
        return "";
    switch (options[id].type) {
    case TYPE_TEXT:
    case TYPE_PATH:
        return option_cell(id, settings, buffer);
    case TYPE_PAGES:
    case TYPE_REGION:
        *buffer = option_exact_text(id, option_value(id, settings) * settings->page_bytes);
        return buffer->text;
    case TYPE_BYTES:
    case TYPE_BYTE_COUNT:
    case TYPE_SECONDS:
    case TYPE_MICROS:
        *buffer = option_exact_text(id, option_value(id, settings));
        return buffer->text;
    default:
        return value_text(id, option_value(id, settings), buffer);
    }
}

const char *option_default_text(enum option_id id, struct short_text *buffer)
{
    const struct option_row *option = &options[id];

    if (option->default_help)
        return option->default_help;
    switch (option->type) {
    case TYPE_TEXT:
    case TYPE_PATH:
        return "";
    case TYPE_SWITCH:
        return option->initial ? "on" : "";
    case TYPE_CHOICE:
        return option_choice(id, option->initial);
    default:
        *buffer = option_amount_text(id, option->initial);
        return buffer->text;
    }
}

struct short_text option_amount_text(enum option_id id, int64_t amount)
{
    enum option_type type = options[id].type;

    if (type == TYPE_PERCENT || type == TYPE_FACTOR)
        return decimal_text(amount, type == TYPE_PERCENT ? 4 : 6);
    if (amount == 0 || type == TYPE_NUMBER || type == TYPE_PAGE_COUNT)
        return decimal_text(amount, 0);
    return type == TYPE_SECONDS || type == TYPE_MICROS ? duration_text(amount) : size_text(amount);
}

const char *option_placeholder(enum option_id id)
{
    static const char *const placeholders[] = {
        [TYPE_SWITCH] = "",          [TYPE_CHOICE] = "WORD",      [TYPE_NUMBER] = "N",
        [TYPE_PAGE_COUNT] = "PAGES", [TYPE_PAGES] = "SIZE",       [TYPE_REGION] = "SIZE",
        [TYPE_BYTES] = "SIZE",       [TYPE_BYTE_COUNT] = "BYTES", [TYPE_SECONDS] = "TIME",
        [TYPE_MICROS] = "TIME",      [TYPE_PERCENT] = "PCT",      [TYPE_TEXT] = "TEXT",
        [TYPE_PATH] = "PATH",        [TYPE_FACTOR] = "NUMBER",
    };
    return placeholders[options[id].type];
}
