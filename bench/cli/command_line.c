#include "bench/cli/command_line.h"

#include <string.h>
#include <strings.h>

#include "src/base/text.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%"

/* Consent is never passed on, and whoever repeats a run chooses where its results go. */
static const enum option_id left_out[] = {OPTION_DESTROY_DATA, OPTION_CSV,    OPTION_CSV_DIALECT,
                                          OPTION_INTERVALS,    OPTION_ADVICE, OPTION_FORMAT,
                                          OPTION_QUIET};

static void add(struct command_line *line, const char *text, size_t length)
{
    line->too_long =
        line->too_long || !text_append(line->text, sizeof line->text, "%.*s", (int)length, text);
    if (line->too_long)
        line->text[0] = '\0';
}

static void add_text(struct command_line *line, const char *text)
{
    add(line, text, strlen(text));
}

static void add_quoted(struct command_line *line, const char *word)
{
    bool harmless = true;

    if (*word && !word[strspn(word, PLAIN_CHARACTERS)]) {
        add_text(line, word);
        return;
    }
    for (const char *rest = word; *rest; rest += text_character(rest).bytes)
        harmless &= text_character(rest).harmless;

    /* Within $'...', the shell turns \xNN back into the byte. */
    add_text(line, harmless ? "'" : "$'");
    for (; *word; word++) {
        char spelled[sizeof "'\\''"] = {*word};
        if (harmless && *word == '\'')
            text_copy(spelled, sizeof spelled, "'\\''");
        else if (!harmless && !strchr(PLAIN_CHARACTERS " ", *word))
            text_format(spelled, sizeof spelled, "\\x%02x", (unsigned char)*word);
        add_text(line, spelled);
    }
    add_text(line, "'");
}

void command_line_begin(struct command_line *line, const char *command)
{
    add_text(line, "iobench ");
    add_text(line, command);
}

void command_line_add_option(struct command_line *line, enum option_id id, const char *typed,
                             const char *value)
{
    for (size_t index = 0; index < COUNT_OF(left_out); index++)
        if (id == left_out[index])
            return;
    add_text(line, " ");
    add(line, typed, strcspn(typed, "="));
    if (value) {
        add_text(line, options[id].type == TYPE_SWITCH || value[0] == '-' ? "=" : " ");
        add_quoted(line, value);
    }
}

void command_line_add_operand(struct command_line *line, const char *operand)
{
    /* It must not pass for an option, least of all for --destroy-data, or for a switch's value. */
    bool is_ambiguous = operand[0] == '-' || strncasecmp(operand, "on", 2) == 0 ||
                        strncasecmp(operand, "off", 3) == 0;

    add_text(line, is_ambiguous ? " ./" : " ");
    add_quoted(line, operand);
}
