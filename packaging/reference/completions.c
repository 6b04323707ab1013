/* The tables of the bash and zsh completions. Their logic is in the templates. */
#include <stdio.h>

#include "packaging/reference/reference.h"

enum value_kind {
    VALUE_FREE, /* a number or text: nothing to offer */
    VALUE_WORD,
    VALUE_LIST,
    VALUE_FILE,
    VALUE_FOLDER,
    VALUE_PROFILE,
};

static const struct {
    const char *bash_name, *zsh_action;
} value_kinds[] = {
    [VALUE_FREE] = {"free", " "},
    [VALUE_WORD] = {"word", "compadd -"},
    [VALUE_LIST] = {"list", "_sequence compadd -"},
    [VALUE_FILE] = {"file", "_files"},
    [VALUE_FOLDER] = {"folder", "_files -/"},
    [VALUE_PROFILE] = {"profile", "_iobench_profiles_and_files"},
};

static enum value_kind value_kind(enum option_id id)
{
    switch (options[id].type) {
    case TYPE_SWITCH:
    case TYPE_CHOICE:
        return options[id].list ? VALUE_LIST : VALUE_WORD;
    case TYPE_PATH:
        return id == OPTION_PROFILE   ? VALUE_PROFILE
               : id == OPTION_WAL_DIR ? VALUE_FOLDER
                                      : VALUE_FILE;
    default:
        return VALUE_FREE;
    }
}

static void bash_option_names(enum command_id command)
{
    printf("    [%s]='", commands[command].name);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!(options[id].commands & COMMAND_BIT(command)))
            continue;
        printf(" --%s", options[id].name);
        if (option_has_alias_for(id, COMMAND_BIT(command)))
            printf(" --%s", option_alias(id).text);
    }
    puts("'");
}

static void bash_values(enum option_id id, const char *name)
{
    printf("    [--%s]='%s %s", name, options[id].type == TYPE_SWITCH ? "optional" : "required",
           value_kinds[value_kind(id)].bash_name);
    option_print_words(id);
    puts("'");
}

void bash_tables(void)
{
    fputs("_iobench_profiles='", stdout);
    print_profile_names();
    fputs("'\n_iobench_topics='all", stdout);
    option_print_words(OPTION_PATTERN);
    puts("'\n_iobench_options=(");
    for (enum command_id command = 0; command < COMMAND_COUNT; command++)
        bash_option_names(command);
    puts(")\n_iobench_values=(");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        bash_values(id, options[id].name);
        if (option_has_alias_for(id, ~0U))
            bash_values(id, option_alias(id).text);
    }
    puts(")");
}

/* One specification for _arguments. */
static void zsh_option(enum option_id id, const char *name)
{
    const struct option_row *option = &options[id];
    bool two_way = option_is_two_way(id);
    bool bare = option->type == TYPE_SWITCH && !two_way;

    printf("            \"--%s%s[", name, bare ? "" : two_way ? "=-" : "=");
    print_escaped(option->help, "\"$`\\[]");
    putchar(']');
    if (!bare) {
        printf(":%s:%s", two_way ? ":on or off" : option_placeholder(id),
               value_kinds[value_kind(id)].zsh_action);
        option_print_words(id);
    }
    puts("\"");
}

void zsh_tables(void)
{
    fputs("    profiles=(", stdout);
    print_profile_names();
    puts(" )\n    subcommands=(");
    for (enum command_id command = 0; command < COMMAND_COUNT; command++) {
        printf("        \"%s:", commands[command].name);
        print_escaped(commands[command].summary, "\"$`\\");
        puts("\"");
    }
    puts("    )\n    case $1 in");
    for (enum command_id command = 0; command < COMMAND_COUNT; command++) {
        printf("    %s)\n        specifications=(\n", commands[command].name);
        for (enum option_id id = 0; id < OPTION_COUNT; id++) {
            if (!(options[id].commands & COMMAND_BIT(command)))
                continue;
            zsh_option(id, options[id].name);
            if (option_has_alias_for(id, COMMAND_BIT(command)))
                zsh_option(id, option_alias(id).text);
        }
        puts("        ) ;;");
    }
    puts("    esac");
}
