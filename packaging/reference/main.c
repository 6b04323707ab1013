/*
 * fill-reference TEMPLATE: copies the template to standard output. Between a comment that says
 * "begin generated PART" and one that says "end generated", it writes that part afresh. So its
 * output is a template too, and docs/options.md is its own.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "packaging/reference/reference.h"

#define BEGIN_MARK "begin generated "
#define END_MARK "end generated"

static const struct part {
    const char *name;
    void (*print)(void);
} parts[] = {
    {"markdown-commands", markdown_commands},
    {"markdown-options", markdown_options},
    {"markdown-settings", markdown_settings},
    {"man-title", man_title},
    {"man-commands", man_commands},
    {"man-patterns", man_patterns},
    {"man-options", man_options},
    {"man-examples", man_examples},
    {"bash-tables", bash_tables},
    {"zsh-tables", zsh_tables},
};

static bool print_part(const char *name)
{
    size_t length = strcspn(name, " \r\n");

    for (size_t index = 0; index < COUNT_OF(parts); index++)
        if (strlen(parts[index].name) == length && strncmp(name, parts[index].name, length) == 0) {
            parts[index].print();
            return true;
        }
    return false;
}

/* Returns what is wrong with the template, or NULL. */
static const char *fill(FILE *template)
{
    const char *problem = NULL;
    bool in_part = false;
    char *line = NULL;
    size_t capacity = 0;

    while (!problem && getline(&line, &capacity, template) >= 0) {
        const char *mark = strstr(line, BEGIN_MARK);
        if (mark && in_part)
            break;
        in_part = in_part && !strstr(line, END_MARK);
        if (!in_part)
            fputs(line, stdout);
        if (mark && !print_part(mark + strlen(BEGIN_MARK)))
            problem = "it names an unknown part";
        in_part = in_part || mark;
    }
    free(line);
    if (ferror(template))
        return "it could not be read";
    return !problem && in_part ? "a part lacks its \"" END_MARK "\"" : problem;
}

int main(int argument_count, char **arguments)
{
    if (argument_count != 2) {
        fputs("Usage: fill-reference TEMPLATE\n", stderr);
        return EXIT_USAGE;
    }
    FILE *template = fopen(arguments[1], "r");
    if (!template) {
        perror(arguments[1]);
        return EXIT_USAGE;
    }
    const char *problem = fill(template);
    fclose(template);
    if (problem) {
        fprintf(stderr, "%s: %s\n", arguments[1], problem);
        return EXIT_USAGE;
    }
    return fflush(stdout) != 0 || ferror(stdout) ? EXIT_IO : EXIT_DONE;
}
