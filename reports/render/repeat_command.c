#include "reports/render/repeat_command.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reports/analysis/variation.h"
#include "src/base/random.h"
#include "src/base/text.h"
#include "src/settings/cases.h"

#define MOST_COMMANDS 100
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%"

/* A command in the making. */
struct draft {
    struct arena *arena;
    const char *arguments[OPTION_COUNT]; /* NULL for an option that is left out */
    struct request request;
    int written_count;
};

static void add_quoted(struct text_buffer *out, const char *word)
{
    size_t start = out->length;

    if (*word && !word[strspn(word, PLAIN_CHARACTERS)]) {
        text_buffer_add(out, word);
        return;
    }
    text_buffer_add_printable(out, word);
    bool printable = out->length - start == strlen(word);
    text_buffer_cut(out, start);

    /* Within $'...', the shell turns \xNN back into the byte. */
    text_buffer_add(out, printable ? "'" : "$'");
    for (const unsigned char *byte = (const unsigned char *)word; *byte; byte++) {
        if (printable && *byte == '\'')
            text_buffer_add(out, "'\\''");
        else if (printable || strchr(PLAIN_CHARACTERS " ", *byte))
            text_buffer_add_bytes(out, (const char *)byte, 1);
        else
            text_buffer_format(out, "\\x%02x", *byte);
    }
    text_buffer_add(out, "'");
}

/* The column's different values as a comma list. NULL if it has none. */
static const char *argument_of(const struct column *column, struct case_selection selection,
                               struct arena *arena)
{
    const char *list = NULL;

    for (int index = 0; index < selection.count; index++) {
        const struct row *row = selection.cases[index]->first;
        struct short_text buffer;
        bool is_new =
            *row_cell(row, column) || (column->option == OPTION_POSTGRES && selection.count > 1);

        for (int earlier = 0; is_new && earlier < index; earlier++)
            is_new = strcmp(row_cell(selection.cases[earlier]->first, column),
                            row_cell(row, column)) != 0;
        if (!is_new)
            continue;
        const char *value = *row_cell(row, column) ? cell_display(row, column, &buffer) : "none";
        const char *space = value == buffer.text ? strchr(value, ' ') : NULL;
        list = arena_format(arena, "%s%s%.*s%s", list ? list : "", list ? "," : "",
                            (int)(space ? (size_t)(space - value) : strlen(value)), value,
                            space ? space + 1 : "");
    }
    return list;
}

static bool give_option(struct draft *draft, const struct column *column,
                        struct case_selection selection)
{
    struct error ignored = {0};
    const char *argument = argument_of(column, selection, draft->arena);

    draft->arguments[column->option] = argument;
    return !argument || request_set(&draft->request, column->option, argument, &ignored) == 0;
}

/* Sums over cases, which do not depend on their order: one for each column, and one of whole rows.
 */
struct fingerprint {
    uint64_t columns[MOST_COLUMNS];
    uint64_t rows;
    int count;
};

static void add_to_fingerprint(struct fingerprint *fingerprint, const struct row *row,
                               const struct column_list *settings)
{
    for (int position = 0; position < settings->count; position++)
        fingerprint->columns[position] += row_key_part(row, settings->columns[position]);
    fingerprint->rows += random_mix(row_key(row, settings));
    fingerprint->count++;
}

/* Of the cases that the draft would run. */
static struct fingerprint draft_fingerprint(struct draft *draft, const struct column_list *settings)
{
    struct fingerprint fingerprint = {0};
    struct case_list list = {0};
    struct arena passing = {0};
    struct error error = {0};
    int status = cases_expand(&list, &draft->request, &error);

    for (int index = 0; status == 0 && index < list.count; index++) {
        struct result result = {.settings = list.cases[index].settings};
        struct row row;
        if (!list.cases[index].skipped[0] &&
            (status = row_from_result(&row, &result, &passing, &error)) == 0)
            add_to_fingerprint(&fingerprint, &row, settings);
    }
    draft->arena->failed |= status == -ENOMEM;
    arena_free(&passing);
    cases_free(&list);
    return fingerprint;
}

/*
 * Finds options that expand to exactly these cases. It starts with those that vary or whose default
 * depends on the target, and adds one at a time where the defaults lead elsewhere.
 */
static bool fit_options(struct draft *draft, struct case_selection selection)
{
    struct column_list settings = {0}, given = {0};
    struct fingerprint wanted = {0};

    memset(draft->arguments, 0, sizeof draft->arguments);
    memset(&draft->request, 0, sizeof draft->request);
    column_list_add_settings(&settings);
    given = settings;
    variation_keep_varying(&given, selection);
    variation_keep_needed(&given, selection, draft->arena);
    column_list_add_names(&given, "pattern size_pages cache");
    for (int position = 0; position < given.count; position++)
        if (!give_option(draft, given.columns[position], selection))
            return false;

    for (int position = settings.count - 1; position >= 0; position--)
        if (!argument_of(settings.columns[position], selection, draft->arena))
            column_list_remove(&settings, settings.columns[position]);
    for (int index = 0; index < selection.count; index++)
        add_to_fingerprint(&wanted, selection.cases[index]->first, &settings);

    for (;;) {
        struct fingerprint got = draft_fingerprint(draft, &settings);
        int position = 0;

        if (got.count != wanted.count || got.rows == wanted.rows)
            return got.count == wanted.count;
        while (position < settings.count && (got.columns[position] == wanted.columns[position] ||
                                             draft->arguments[settings.columns[position]->option]))
            position++;
        if (position == settings.count ||
            !give_option(draft, settings.columns[position], selection))
            return false;
    }
}

static void give_every_option(struct draft *draft, struct case_selection single)
{
    for (int index = 0; index < column_count(); index++)
        if (column_at(index)->source == SOURCE_OPTION)
            draft->arguments[column_at(index)->option] =
                argument_of(column_at(index), single, draft->arena);
}

/* A device is written by the writing patterns, and by the fill before a read. */
static bool wrote_to_device(const struct row *row)
{
    return *row_text(row, "device") && !*row_text(row, "filesystem") &&
           ((row_traits(row)->flags & TRAIT_LOGS) || *row_text(row, "fill"));
}

static void add_targets(struct text_buffer *line, struct case_selection all_targets)
{
    for (int index = 0; index < all_targets.count; index++) {
        const char *target = row_text(all_targets.cases[index]->first, "target");
        int earlier = 0;

        while (!row_is(all_targets.cases[earlier]->first, "target", target))
            earlier++;
        if (earlier < index)
            continue;
        /* It must not pass for an option, least of all for --destroy-data. */
        text_buffer_add(line, target[0] == '-' ? " ./" : " ");
        add_quoted(line, *target ? target : "TARGET");
    }
}

static void write_command(struct text_buffer *out, struct draft *draft, const char *command,
                          const struct row *row, struct case_selection all_targets)
{
    struct text_buffer line = {0};

    if (wrote_to_device(row))
        text_buffer_add(&line, "# This overwrote the device. Check that the name still means that "
                               "drive, then add --destroy-data.\n");
    text_buffer_format(&line, "iobench %s", command);
    draft->arguments[OPTION_LABEL] = *row_text(row, "label") ? row_text(row, "label") : NULL;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const char *argument = draft->arguments[id];
        if (!argument)
            continue;
        text_buffer_format(&line, " --%s%s", options[id].name,
                           options[id].type == TYPE_SWITCH || argument[0] == '-' ? "=" : " ");
        add_quoted(&line, argument);
    }
    add_targets(&line, all_targets);
    text_buffer_add(&line, "\n");

    out->failed |= line.failed;
    if (!strstr(text_buffer_text(out), text_buffer_text(&line)))
        text_buffer_add(out, text_buffer_text(&line));
    draft->written_count++;
    text_buffer_free(&line);
}

static const char *repeat_argument(struct case_selection selection, struct arena *arena)
{
    double most = 1;

    for (int index = 0; index < selection.count; index++)
        for (int repeat = 0; repeat < selection.cases[index]->count; repeat++)
            most = fmax(most, row_number(selection.cases[index]->rows[repeat], "repeat"));
    return most > 1 ? arena_text(arena, number_cell(most).text) : NULL;
}

/* One command with lists if they give exactly these cases, and otherwise one for each. */
static void write_run(struct text_buffer *out, struct draft *draft,
                      struct case_selection all_targets)
{
    const struct row *row = all_targets.cases[0]->first;
    struct case_selection own = {
        arena_array(draft->arena, (size_t)all_targets.count, sizeof(struct case_summary *)), 0};

    if (*row_text(row, "profile")) {
        memset(draft->arguments, 0, sizeof draft->arguments);
        draft->arguments[OPTION_PROFILE] = row_text(row, "profile");
        draft->arguments[OPTION_PARALLEL] = row_is(row, "parallel", "on") ? "on" : NULL;
        for (int index = 0; index < all_targets.count; index++)
            row = wrote_to_device(row) ? row : all_targets.cases[index]->first;
        write_command(out, draft, "qualify", row, all_targets);
        return;
    }
    for (int index = 0; own.cases && index < all_targets.count; index++)
        if (row_is(all_targets.cases[index]->first, "target", row_text(row, "target")))
            own.cases[own.count++] = all_targets.cases[index];

    bool together = own.count > 1 && own.count <= 4 * LONGEST_LIST && fit_options(draft, own);
    for (int index = 0; index < (together ? 1 : own.count) && draft->written_count <= MOST_COMMANDS;
         index++) {
        struct case_selection part = together ? own : (struct case_selection){&own.cases[index], 1};
        if (!together && !fit_options(draft, part))
            give_every_option(draft, part);
        draft->arguments[OPTION_REPEAT] = repeat_argument(part, draft->arena);
        write_command(out, draft, "run", part.cases[0]->first, all_targets);
    }
}

/* Equal for cases that one command can repeat. */
static uint64_t run_key(const struct row *row, const void *context)
{
    (void)context;
    uint64_t key = row_key_part(row, column_find("run_id")) +
                   row_key_part(row, column_find("label")) + row_key_part(row, column_find("host"));

    if (!row_is(row, "parallel", "on"))
        key += row_key_part(row, column_find("target"));
    return key + row_key_part(row, column_find(*row_text(row, "profile") ? "profile" : "pattern"));
}

void repeat_commands_write(struct text_buffer *out, struct summary *summary)
{
    struct arena *arena = &summary->arena;
    struct draft *draft = arena_array(arena, 1, sizeof *draft);
    struct case_groups runs = summary_group(summary, summary->all, run_key, NULL);

    if (!draft)
        return;
    draft->arena = arena;
    for (int index = 0; index < runs.count && draft->written_count <= MOST_COMMANDS; index++)
        write_run(out, draft, runs.groups[index]);
    if (draft->written_count > MOST_COMMANDS)
        text_buffer_add(out, "# Further commands are left out.\n");
}
