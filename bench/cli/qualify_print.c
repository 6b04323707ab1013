#include "bench/cli/qualify_print.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "bench/qualify/conclusion.h"
#include "bench/qualify/fleet.h"
#include "reports/render/grid.h"
#include "src/base/text.h"

#define LINE_COLUMNS 100
#define TEXT_BYTES (4 * REASON_BYTES)

struct safe_text {
    char text[4 * TEXT_BYTES];
};

static struct safe_text safe(const char *text)
{
    struct safe_text result;

    text_printable(result.text, sizeof result.text, text);
    return result;
}

void print_wrapped(struct text_buffer *out, const char *lead, const char *indent,
                   const char *format, ...)
{
    char raw[TEXT_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    struct safe_text whole = safe(raw);
    for (const char *rest = whole.text; *rest; lead = indent) {
        size_t room = LINE_COLUMNS - strlen(lead);
        size_t length = strlen(rest);
        if (length > room) {
            const char *space = memrchr(rest, ' ', room + 1);
            length = space ? (size_t)(space - rest) : strcspn(rest, " ");
        }
        text_buffer_format(out, "%s%.*s\n", lead, (int)length, rest);
        rest += length + strspn(rest + length, " ");
    }
}

static struct short_text verdict_text(enum verdict verdict, bool advisory)
{
    struct short_text result;

    text_format(result.text, sizeof result.text, "%s%s", verdict_names[verdict],
                advisory && verdict > VERDICT_PASS ? " (advisory)" : "");
    return result;
}

static void print_heading(struct text_buffer *out, const struct drive *drive)
{
    const struct device_identity *device = &drive->hardware.device;
    const char *facts[][2] = {
        {"", device->name},
        {"", device->model},
        {"serial ", device->serial},
        {"firmware ", device->firmware},
        {"", device->transport},
        {"cache: ", device->write_cache},
        {"", drive->hardware.filesystem.type},
    };
    char text[REASON_BYTES] = "";

    for (size_t index = 0; index < COUNT_OF(facts); index++)
        if (facts[index][1][0])
            text_append(text, sizeof text, "%s%s%s", text[0] ? ", " : "", facts[index][0],
                        facts[index][1]);
    print_wrapped(out, "", "  ", "%s (%s)", drive->path, text);
    if (drive->profile->check_count > 0)
        print_wrapped(out, "", "  ", "Profile %s: %s", drive->profile->name,
                      drive->class.profile ? drive->class.why : "chosen with --profile");
}

static int title_width(const struct drive *drive, bool checks_only)
{
    int64_t width = (int64_t)strlen("check");

    for (int index = 0; index < drive->list.count; index++)
        if (!checks_only || drive->list.items[index].check)
            width = larger(width, (int64_t)strlen(safe(drive->list.items[index].title).text));
    return (int)width;
}

static void print_laps(struct text_buffer *out, const struct thorough *thorough, int width)
{
    for (enum lap lap = 0; lap < LAP_COUNT; lap++) {
        int64_t slices = 0;
        int64_t bytes = 0;
        for (const struct slice *slice = thorough->slices;
             slice < thorough->slices + thorough->count; slice++) {
            slices += slice->lap == lap ? slice->bench_case.runs : 0;
            bytes += slice->lap == lap ? slice->bench_case.runs * slice_bytes(slice) : 0;
        }
        if (slices > 0)
            text_buffer_format(out, "  %-*s  %s %s, in %" PRId64 " slice%s\n", width,
                               lap_titles[lap], lap == LAP_SURFACE ? "reads" : "writes",
                               size_text(bytes).text, slices, slices == 1 ? "" : "s");
    }
}

void qualify_print_agenda(struct text_buffer *out, const struct drive *drive)
{
    int width = title_width(drive, false);

    if (drive->thorough.count > 0)
        width = (int)larger(width, (int64_t)strlen(lap_titles[LAP_SUSTAINED]));
    print_heading(out, drive);
    if (drive->class.profile)
        text_buffer_add(out, "The class probe, which a dry run leaves out, may choose another.\n");
    if (drive->thorough.count > 0)
        print_laps(out, &drive->thorough, width);
    for (int index = 0; index < drive->list.count; index++) {
        const struct experiment *experiment = &drive->list.items[index];
        const struct settings *settings = &experiment->bench_case.settings;
        text_buffer_format(out, "  %-*s  %s", width, safe(experiment->title).text,
                           option_choice(OPTION_PATTERN, settings->pattern));
        if (experiment->variant.text[0])
            text_buffer_format(out, ", %s", experiment->variant.text);
        if (experiment_is_skipped(experiment)) {
            text_buffer_format(out, ", skipped: %s\n", safe(experiment->bench_case.skipped).text);
            continue;
        }
        text_buffer_format(out, ", %" PRId64 " x ", experiment->bench_case.runs);
        if (has_trait(settings, TRAIT_SERVER) && settings->transactions > 0)
            text_buffer_format(out, "%" PRId64 " transactions", settings->transactions);
        else
            text_buffer_add(out, size_text(settings->size_pages * settings->page_bytes).text);
        if (settings->time_ns > 0)
            text_buffer_format(out, " or %s", duration_text(settings->time_ns).text);
        text_buffer_add(out, "\n");
    }
}

#define CHECK_LINE "  %-*s  %-14s %9s  %-18s %s\n"

/* A limit of suspicion is worth a line only once it is broken, or if the check has no other. */
static bool is_worth_showing(const struct judgement *judgement, const struct reading *reading)
{
    bool has_other = false;

    for (int index = 0; index < judgement->reading_count; index++)
        has_other |= !limit_is_suspicion(judgement->readings[index].limit);
    return !has_other || !limit_is_suspicion(reading->limit) ||
           limit_is_broken(reading->limit, reading->value);
}

static void print_check(struct text_buffer *out, const struct experiment *experiment, int width)
{
    static const char *const relations[RULE_COUNT] = {
        [RULE_MIN] = "at least",
        [RULE_MAX] = "at most",
        [RULE_SUSPECT_ABOVE] = "suspect >",
        [RULE_SUSPECT_BELOW] = "suspect <",
    };
    const struct judgement *judgement = &experiment->judgement;
    struct safe_text title = safe(experiment->title);
    enum verdict shown = VERDICT_SKIPPED;

    for (int index = 0; index < judgement->reading_count; index++) {
        const struct reading *reading = &judgement->readings[index];
        const struct limit *limit = reading->limit;
        char bound[64];
        if (!is_worth_showing(judgement, reading))
            continue;
        text_format(bound, sizeof bound, "%s %s", relations[limit->rule],
                    number_cell(limit->bound).text);
        text_buffer_format(out, CHECK_LINE, width, title.text, limit->column->name,
                           limit_value_text(limit, reading->value).text, bound,
                           verdict_text(reading->verdict, experiment->check->advisory &&
                                                              reading->verdict == VERDICT_FAIL)
                               .text);
        if (limit_takes_worst_run(limit))
            text_buffer_add(out, "      of the worst run, and no median\n");
        if (limit_is_broken(limit, reading->value))
            print_wrapped(out, "      ", "      ", "limit: %s", limit->why);
        if (reading->verdict > shown)
            shown = reading->verdict;
    }
    /* A stall, or having no figures, decides a check whatever its limits. */
    if (judgement->reading_count == 0 || judgement->finding.verdict > shown)
        text_buffer_format(out, CHECK_LINE, width, title.text, "", "", "",
                           verdict_names[judgement->finding.verdict]);
    print_wrapped(out, "      ", "      ", "%s", judgement->notes);
}

static void print_finding(struct text_buffer *out, const char *title, const struct finding *finding)
{
    char lead[64];

    text_format(lead, sizeof lead, "  %-22s", title);
    print_wrapped(out, lead, "                        ", "%s: %s",
                  verdict_text(finding->verdict, finding->advisory).text, finding->reason);
}

void qualify_print_drive(struct text_buffer *out, const struct drive *drive)
{
    int width = title_width(drive, true);
    bool any_check = false;

    text_buffer_add(out, "\n");
    print_heading(out, drive);
    for (int index = 0; index < drive->list.count; index++) {
        if (!drive->list.items[index].check)
            continue;
        if (!any_check)
            text_buffer_format(out, "\n" CHECK_LINE, width, "check", "column", "median", "limit",
                               "verdict");
        any_check = true;
        print_check(out, &drive->list.items[index], width);
    }
    if (any_check) {
        text_buffer_add(out, "\n");
        for (int question = 0; question < QUESTION_COUNT; question++)
            print_finding(out, question_titles[question], &drive->answers[question]);
    }
    for (enum aspect aspect = 0; aspect < ASPECT_PEERS; aspect++)
        if (drive->findings[aspect].reason[0])
            print_finding(out, aspect_titles[aspect], &drive->findings[aspect]);
}

static void print_totals(struct text_buffer *out, const struct drive *drives, int count)
{
    char totals[REASON_BYTES] = "";

    for (int index = 0; index < drives->list.count; index++) {
        const struct experiment *experiment = &drives->list.items[index];
        double total = fleet_total_rate(drives, count, experiment);
        if (!isnan(total))
            reason_add(totals, "%s %s %s", experiment->title, figure_text(total).text,
                       experiment_rate_column(experiment));
    }
    if (totals[0]) {
        print_wrapped(out, "", "  ", "All %d together: %s", count, totals);
        text_buffer_add(out, "\n");
    }
}

static const char *drive_name(const struct drive *drive)
{
    const struct device_identity *device = &drive->hardware.device;

    return device->serial[0] ? device->serial : device->name[0] ? device->name : "no device";
}

void qualify_print_summary(struct text_buffer *out, const struct drive *drives, int count)
{
    int64_t name_width = 0;
    int64_t path_width = 0;

    text_buffer_add(out, "\n");
    if (count > 1 && request_value(drives->command, OPTION_PARALLEL))
        print_totals(out, drives, count);
    for (const struct drive *drive = drives; drive < drives + count; drive++) {
        name_width = larger(name_width, (int64_t)strlen(safe(drive_name(drive)).text));
        path_width = larger(path_width, (int64_t)strlen(safe(drive->path).text));
        const struct finding *peers = &drive->findings[ASPECT_PEERS];
        if (peers->trouble) {
            print_wrapped(out, "", "  ", "%s (%s) is %s. %s", drive_name(drive), drive->path,
                          peers->trouble, peers->reason);
            text_buffer_add(out, "\n");
        }
    }
    for (const struct drive *drive = drives; drive < drives + count; drive++) {
        text_buffer_format(out, "%-7s  %-*s", verdict_names[drive->overall.verdict],
                           (int)name_width, safe(drive_name(drive)).text);
        text_buffer_format(out, "  %-*s", (int)path_width, safe(drive->path).text);
        text_buffer_format(out, "  %s\n", safe(drive->overall.reason).text);
    }
}
