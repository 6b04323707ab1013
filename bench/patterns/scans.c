/* forward, backward and random: read each page of the region once, and look at it. */
#include "src/storage/scan.h"

#include <fcntl.h>

#include "bench/patterns/pattern.h"

struct scanner {
    struct trial *trial;
    struct file file;
    struct scan scan;
    int64_t first_page, last_page, pages, zero_pages;
};

extern const struct pattern forward_pattern, backward_pattern, random_pattern;

static struct scan_config config_of(const struct settings *settings)
{
    const struct pattern *pattern = pattern_of(settings);
    return scan_config_of(settings, pattern == &forward_pattern    ? SCAN_FORWARD
                                    : pattern == &backward_pattern ? SCAN_BACKWARD
                                                                   : SCAN_RANDOM);
}

static void scan_plan(const struct settings *settings, struct needs *needs)
{
    struct scan_config config = config_of(settings);
    struct scan_shape shape = scan_shape_of(&config);

    needs->reads_heap = true;
    needs->threads = settings->jobs;
    needs->work_bytes = settings->size_pages * settings->page_bytes;
    needs->depth = shape.depth;
    needs->memory_bytes = needs->locked_bytes = settings->jobs * shape.buffer_bytes;
}

/* Our own pages must be the right ones. Of other pages we can only ask whether they are blank. */
static int look_at(struct scanner *reader, const struct page_run *run, struct error *error)
{
    const struct heap *heap = &reader->trial->heap;
    const struct settings *settings = reader->trial->settings;
    bool backward = reader->scan.direction == SCAN_BACKWARD;

    for (int64_t step = 0; step < run->pages; step++) {
        int64_t index = backward ? run->pages - 1 - step : step;
        int64_t page_number = run->first_page + index;
        const char *page = run->data + index * settings->page_bytes;

        if (heap->format.fill == FILL_FOREIGN)
            reader->zero_pages += page_is_zero(page, settings->page_bytes);
        else if (!page_is_sound(page, &heap->format, page_number, settings->verify))
            return page_report(page, &heap->format, page_number, reader->file.path, 0, error);
        if (reader->pages++ == 0)
            reader->first_page = page_number;
        reader->last_page = page_number;
    }
    trial_think(reader->trial, run->pages);
    return 0;
}

static int read_pages(struct actor *actor, struct error *error)
{
    struct scanner *reader = actor->state;
    struct trial *trial = reader->trial;
    struct scan *scan = &reader->scan;
    struct page_run run;
    int status = 0;

    while (!trial_is_broken_off(trial) && (status = scan_next(scan, &run, error)) > 0) {
        status = look_at(reader, &run, error);
        int64_t now_ns = scan->queue.now_ns;
        if (status == 0 && trial_is_due_to_pause(trial, now_ns))
            status = io_queue_settle(&scan->queue, error);
        if (status < 0)
            return status;
        /* At the time cap, what was already asked for is still read and counted. */
        if ((scan_has_more_to_ask(scan) || trial_is_due_to_pause(trial, now_ns)) &&
            !trial_goes_on(trial, &now_ns))
            scan_wind_down(scan);
    }
    return first_failure(status, 0);
}

static void add_findings(const struct scanner *reader)
{
    struct trial *trial = reader->trial;
    struct findings *findings = &trial->findings;
    enum scan_order order = reader->scan.direction;
    /* With several jobs, the ends of the whole scan; a random one has none. */
    int64_t (*earlier)(int64_t, int64_t) = order == SCAN_BACKWARD ? larger : smaller;
    int64_t (*later)(int64_t, int64_t) = order == SCAN_BACKWARD ? smaller : larger;

    pthread_mutex_lock(&trial->lock);
    if (reader->pages > 0 && (order != SCAN_RANDOM || trial->meter_count == 1)) {
        bool alone = findings->first_page < 0 || trial->meter_count == 1;
        findings->first_page =
            alone ? reader->first_page : earlier(findings->first_page, reader->first_page);
        findings->last_page =
            alone ? reader->last_page : later(findings->last_page, reader->last_page);
    }
    findings->grant = reader->scan.queue.grant;
    findings->heap_pages += reader->pages;
    findings->zero_pages += reader->zero_pages;
    pthread_mutex_unlock(&trial->lock);
}

static int close_scanner(struct actor *actor, struct error *error)
{
    struct scanner *reader = actor->state;

    (void)error;
    add_findings(reader);
    scan_close(&reader->scan);
    file_close(&reader->file);
    return 0;
}

/* Each job opens the file for itself, because the kernel keeps read-ahead state in the open file.
 */
static int open_scanner(struct actor *actor, struct error *error)
{
    struct trial *trial = actor->trial;
    struct scanner *reader = actor->state;
    struct scan_config config = config_of(trial->settings);

    reader->trial = trial;
    int status = file_open_for_case(&reader->file, &trial->heap.place, O_RDONLY,
                                    access_of(trial->settings), error);
    if (status == 0)
        status =
            scan_open(&reader->scan, &reader->file, &config, actor->index, actor->meter, error);
    return status < 0 ? first_failure(status, close_scanner(actor, error)) : 0;
}

static int scan_cast(struct trial *trial, struct error *error)
{
    static const struct role role = {"a job", sizeof(struct scanner), .open = open_scanner,
                                     .run = read_pages, .close = close_scanner};

    (void)error;
    cast_add(trial, (struct casting){&role, trial->meter_count, .leads = true});
    return 0;
}

static bool can_prefetch(const struct settings *settings)
{
    return settings->driver != DRIVER_SYNC || !settings->direct;
}

/* A sequential scan never gives advice: it leaves that to the kernel's read-ahead. */
static void forward_suggest(struct settings *settings)
{
    const struct postgres_version *version = postgres_of(settings);

    defaults_suggest_io_method(settings);
    SUGGEST(OPTION_COMBINE, combine_pages,
            larger(1, version->combine_bytes / settings->page_bytes));
    if (version->has_io_method && settings->driver != DRIVER_SYNC) {
        SUGGEST(OPTION_PREFETCH_MODE, prefetch_mode, PREFETCH_STREAM);
        SUGGEST(OPTION_PREFETCH, prefetch_pages, defaults_stream_pages(settings));
    }
}

static void backward_suggest(struct settings *settings)
{
    if (postgres_of(settings)->is_server && can_prefetch(settings))
        SUGGEST(OPTION_PREFETCH, prefetch_pages, TRUNCATION_WINDOW_PAGES);
}

static void random_suggest(struct settings *settings)
{
    defaults_suggest_io_method(settings);
    if (can_prefetch(settings))
        SUGGEST(OPTION_PREFETCH, prefetch_pages, defaults_io_concurrency(settings));
}

/* clang-format off */
static const struct table_layout scan_table = {"Reads", "mib_per_s", "MiB/s", {
    {"ops_per_s", "reads/s", FIGURE_PLAIN, true},
    {"lat_p50_us", "p50", FIGURE_MICROSECONDS, false},
    {"lat_p99_us", "p99", FIGURE_MICROSECONDS, false},
    {"lat_max_us", "max", FIGURE_MICROSECONDS, true},
    {"depth_mean", "depth", FIGURE_PLAIN, true},
}};
/* clang-format on */

const struct pattern forward_pattern = {
    .traits =
        {
            .name = "forward",
            .summary = "read a heap from its start, as a sequential scan does",
            .table = &scan_table,
            .flags = TRAIT_SCAN,
            .options = OWN_OPTIONS(OPTION_PREFETCH_MODE),
            .suggest = forward_suggest,
        },
    .plan = scan_plan,
    .cast = scan_cast,
};

const struct pattern backward_pattern = {
    .traits =
        {
            .name = "backward",
            .summary = "read a heap from its end, as VACUUM's truncation scan does",
            .table = &scan_table,
            .flags = TRAIT_SCAN,
            .options = OWN_OPTIONS(OPTION_PREFETCH_MODE),
            .suggest = backward_suggest,
        },
    .plan = scan_plan,
    .cast = scan_cast,
};

const struct pattern random_pattern = {
    .traits =
        {
            .name = "random",
            .summary = "read each page once, in a seeded order",
            .table = &scan_table,
            .flags = TRAIT_SCAN | TRAIT_SEEKS,
            .suggest = random_suggest,
        },
    .plan = scan_plan,
    .cast = scan_cast,
};
