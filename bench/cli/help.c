#include "bench/cli/help.h"

#include <stdio.h>
#include <string.h>

#include "src/base/text.h"

#define TEXT_COLUMN 28
#define LINE_COLUMNS 80

static void print_wrapped(int column, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column >= TEXT_COLUMN && column + 1 + length >= LINE_COLUMNS) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", (int)larger(1, TEXT_COLUMN - column), "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_option(enum option_id id)
{
    const struct option_row *option = &options[id];
    struct short_text buffer;
    const char *initial = option_default_text(id, &buffer);
    char text[512] = "";

    int column = printf("  --%s", option->name);
    if (option->type != TYPE_SWITCH)
        column += printf(" %s%s", option_placeholder(id), option->list ? ",..." : "");
    else if (option->list)
        column += printf("[=on,off]");
    if (column >= TEXT_COLUMN) {
        putchar('\n');
        column = 0;
    }
    text_copy(text, sizeof text, option->help);
    for (int index = 0; option_choice(id, index); index++)
        text_append(text, sizeof text, "%s%s", index ? ", " : ": ", option_choice(id, index));
    if (*initial)
        text_append(text, sizeof text, " (default: %s)", initial);
    print_wrapped(column, text);
}

static void print_options(enum command_id command)
{
    const char *group = NULL;

    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!(options[id].commands & COMMAND_BIT(command)))
            continue;
        if (options[id].group != group)
            printf("\n%s:\n", group = options[id].group);
        print_option(id);
    }
}

void help_print(const struct invocation *invocation)
{
    const struct command *command = &commands[invocation->command];

    if (invocation->command_named) {
        printf("Usage: iobench %s [OPTIONS] %s\n  %s\n", command->name, command->operands,
               command->summary);
    } else {
        puts("iobench measures what PostgreSQL's bulk I/O costs on a device.\n\n"
             "Usage: iobench [run] [OPTIONS] TARGET...\n"
             "       iobench COMMAND [OPTIONS] ARGUMENT...\n\n"
             "Commands (each has its own --help):");
        for (enum command_id id = 0; id < COMMAND_COUNT; id++)
            printf("  %-9s %s\n", commands[id].name, commands[id].summary);
    }
    printf("\nExamples:\n%s", command->examples);
    if (invocation->command == COMMAND_RUN)
        puts(
            "\nA TARGET is a directory (for scratch files), a file or a block device. Devices and\n"
            "files that iobench did not prepare are only read; --destroy-data changes that for\n"
            "devices. Lists multiply into cases. Sizes are powers of 1024: 1MB = 1M = 1MiB.");
    print_options(invocation->command);
    puts("\nExit codes: 0 done or passed, 1 a limit missed or a regression, 2 bad usage or a\n"
         "refusal, 3 I/O failure or corrupt page, 4 no trustworthy verdict, 128+N signal N.");
}
