/*
 * getopt_long is not used because it takes any unique prefix: `--des` would grant --destroy-data,
 * and each new option would break the scripts that shortened an old one.
 */
#include "bench/cli/arguments.h"

#include <string.h>
#include <unistd.h>

#include "src/base/text.h"

static enum command_id find_command(const char *word)
{
    enum command_id id = 0;

    while (id < COMMAND_COUNT && strcmp(word, commands[id].name) != 0)
        id++;
    return id;
}

/* So that `--full-page-writes off` works, while `--direct /dev/sdb` keeps its target. */
static bool is_switch_value(const char *word)
{
    static const char *const values[] = {"on", "off", "on,off", "off,on"};

    for (size_t index = 0; index < COUNT_OF(values); index++)
        if (option_names_match(word, values[index]))
            return true;
    return false;
}

static int look_up(const struct invocation *invocation, const char *word, enum option_id *id,
                   struct error *error)
{
    const char *start = word + strspn(word, "-");
    const char *command = commands[invocation->command].name;
    char name[64];

    text_copy(name, (size_t)smaller(sizeof name, (int64_t)strcspn(start, "=") + 1), start);
    *id = strcmp(word, "-h") == 0 ? OPTION_HELP
          : start == word + 2     ? option_find_for(name, COMMAND_BIT(invocation->command))
                                  : OPTION_COUNT;
    if (*id == OPTION_COUNT)
        return error_usage(error, "unknown option \"%s\"; did you mean --%s? See iobench %s --help",
                           word, option_nearest(name, COMMAND_BIT(invocation->command)), command);
    if (!(options[*id].commands & COMMAND_BIT(invocation->command)))
        return error_usage(error, "%s does not take --%s; see iobench %s --help", command,
                           options[*id].name, command);
    if (request_has(&invocation->request, *id) && options[*id].list)
        return error_usage(error, "--%s is given twice; write several values as one comma list",
                           options[*id].name);
    return 0;
}

/* Takes the option at words[*index], and its value. `words` ends with NULL. */
static int take_option(struct invocation *invocation, char **words, int *index, struct error *error)
{
    const char *equals = strchr(words[*index], '=');
    const char *next = words[*index + 1];
    const char *value = equals ? equals + 1 : NULL;
    enum option_id id;

    int status = look_up(invocation, words[*index], &id, error);
    if (status < 0)
        return status;
    bool is_switch = options[id].type == TYPE_SWITCH;
    if (!value && next && (is_switch ? is_switch_value(next) : strncmp(next, "--", 2) != 0))
        value = words[++*index];
    if (!value && !is_switch)
        return error_usage(error, "--%s needs a value: %s", options[id].name, options[id].help);
    return request_set(&invocation->request, id, value, error);
}

static int check_operands(const struct invocation *invocation, struct error *error)
{
    const struct command *command = &commands[invocation->command];
    int count = invocation->operand_count;

    if (count < command->fewest_operands || count > command->most_operands)
        return error_usage(error, "too %s arguments; usage: iobench %s [OPTIONS] %s",
                           count < command->fewest_operands ? "few" : "many", command->name,
                           command->operands);
    if (invocation->command_named || access(invocation->operands[0], F_OK) == 0)
        return 0;

    /* The first word is no path, so it may be a mistyped or misplaced command. */
    struct nearest_name nearest = {.word = invocation->operands[0]};
    for (enum command_id id = 0; id < COMMAND_COUNT; id++)
        nearest_name_offer(&nearest, commands[id].name);
    if (nearest.distance > strlen(nearest.name) / 3)
        return 0;
    return error_usage(error, "\"%s\" does not exist; for the command, start with iobench %s",
                       nearest.word, nearest.name);
}

int arguments_parse(struct invocation *invocation, int word_count, char **words,
                    struct error *error)
{
    struct request *request = &invocation->request;
    bool options_ended = false;
    int index = 0;
    int status = 0;

    if (word_count > 0 && strcmp(words[0], "help") == 0) {
        status = request_set(request, OPTION_HELP, NULL, error);
        index++;
    }
    if (index < word_count && find_command(words[index]) != COMMAND_COUNT) {
        invocation->command = find_command(words[index++]);
        invocation->command_named = true;
    }
    invocation->operands = words;
    for (; index < word_count && status == 0; index++) {
        if (options_ended || words[index][0] != '-' || words[index][1] == '\0')
            words[invocation->operand_count++] = words[index];
        else if (strcmp(words[index], "--") == 0)
            options_ended = true;
        else
            status = take_option(invocation, words, &index, error);
    }
    if (status < 0 || request_value(request, OPTION_HELP) || request_value(request, OPTION_VERSION))
        return status;
    return check_operands(invocation, error);
}
