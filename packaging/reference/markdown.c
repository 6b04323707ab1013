/* The tables of docs/options.md. */
#include <stdio.h>

#include "packaging/reference/reference.h"

static void print_cell(const char *text)
{
    putchar(' ');
    print_escaped(text, "|*<\\");
    fputs(*text ? " |" : "|", stdout);
}

void markdown_commands(void)
{
    puts("\n| Command | What it does |\n|---|---|");
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        printf("| `iobench %s [OPTIONS]%s", commands[id].name, *commands[id].operands ? " " : "");
        print_escaped(commands[id].operands, "|");
        fputs("` |", stdout);
        print_cell(commands[id].summary);
        putchar('\n');
    }
    putchar('\n');
}

void markdown_options(void)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        struct wording wording = option_wording(id);

        if (id == 0 || options[id].group != options[id - 1].group)
            printf("\n### %s\n\n| Option | Meaning | Default | For | Column |\n"
                   "|---|---|---|---|---|\n",
                   options[id].group);
        fputs("| `", stdout);
        print_escaped(wording.usage, "|");
        fputs("` |", stdout);
        print_cell(wording.meaning);
        print_cell(wording.initial);
        print_cell(wording.scope);
        if (options[id].column)
            printf(" `%s`", options[id].column);
        puts(" |");
    }
    putchar('\n');
}

/* In the order of the names, as a reader looks them up. */
void markdown_settings(void)
{
    puts("\n| In postgresql.conf | Option | A bare number is in | Column |\n|---|---|---|---|");
    for (const struct parameter *row = parameters; row < parameters + parameter_count; row++)
        for (enum option_id id = 0; id < OPTION_COUNT; id++) {
            const struct option_row *option = &options[id];
            if (!option->setting || parameter_find(option->setting, NULL) != row)
                continue;
            printf("| `%s` | `--%s`", row->name, option_alias(id).text);
            if (option_has_alias(id))
                printf(", `--%s`", option->name);
            fputs(" |", stdout);
            print_cell(row->unit ? row->unit : option->type == TYPE_MICROS ? "us" : "");
            if (option->column)
                printf(" `%s`", option->column);
            puts(" |");
        }
    putchar('\n');
}
