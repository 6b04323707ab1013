#include "src/storage/scan.h"

#include <stdlib.h>
#include <sys/resource.h>

/* With more jobs, a huge page for each would be more memory than we promise to take. */
#define MOST_JOBS_ON_HUGE_PAGES 4

/*
 * On a huge page each request is one piece of physical memory, which the device and the copy from
 * the cache both handle faster. But io_uring counts all of it as locked, against a small limit.
 */
static int64_t padded_buffer_bytes(const struct scan_config *config, int64_t bytes)
{
    int64_t padded_bytes = round_up(bytes, HUGE_PAGE_BYTES);
    struct rlimit limit;

    if (config->jobs > MOST_JOBS_ON_HUGE_PAGES || config->beside_other_targets ||
        bytes == config->queue.page_bytes)
        return bytes;
    if (config->queue.driver == &io_uring_driver && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
        (rlim_t)(config->jobs * padded_bytes) > limit.rlim_cur / 2)
        return bytes;
    return padded_bytes;
}

struct scan_shape scan_shape_of(const struct scan_config *config)
{
    int64_t prefetch_pages = config->prefetch_pages;
    bool slides = config->order == SCAN_RANDOM || config->prefetch_mode == PREFETCH_STREAM;
    struct scan_shape shape = {.request_pages = config->combine_pages, .batches_held = 1};

    if (prefetch_pages > 0)
        shape.request_pages = smaller(shape.request_pages, prefetch_pages);
    shape.batch_pages = shape.request_pages;
    if (prefetch_pages > 0 && slides) {
        shape.batches_held = prefetch_pages / shape.request_pages;
    } else if (prefetch_pages > 0) {
        shape.batch_pages = prefetch_pages;
        shape.batches_held = config->prefetch_mode == PREFETCH_OVERLAP ? 2 : 1;
    }
    shape.requests_per_batch = divide_up(shape.batch_pages, shape.request_pages);

    /* Advised pages wait in the kernel's cache, so the sync driver needs one buffer only. */
    bool asynchronous = config->queue.driver->asynchronous;
    shape.depth = asynchronous ? shape.batches_held * shape.requests_per_batch : 1;
    shape.buffer_bytes =
        config->queue.page_bytes *
        (asynchronous ? shape.batches_held * shape.batch_pages : shape.request_pages);
    shape.buffer_bytes = padded_buffer_bytes(config, shape.buffer_bytes);
    return shape;
}

int scan_open(struct scan *scan, struct file *file, const struct scan_config *config, int64_t part,
              struct meter *meter, struct error *error)
{
    *scan = (struct scan){
        .shape = scan_shape_of(config),
        .direction = config->order,
        .advises = !config->queue.driver->asynchronous && config->prefetch_pages > 0,
        .first_page = config->first_page,
        .end_page = config->first_page + config->pages,
    };
    int64_t batch_pages = scan->shape.batch_pages;
    int64_t batches = divide_up(scan->end_page, batch_pages) - scan->first_page / batch_pages;
    permutation_init(&scan->order, batches, config->seed);
    scan->next_batch = batches * part / config->jobs;
    scan->end_batch = batches * (part + 1) / config->jobs;
    scan->current_batch = scan->next_batch - 1;

    scan->reads = calloc((size_t)scan->shape.depth, sizeof *scan->reads);
    if (!scan->reads)
        return error_no_memory(error, "the scan");
    int status = memory_map(&scan->buffers, scan->shape.buffer_bytes, "read buffers", error);
    if (status == 0)
        status = io_queue_open(&scan->queue, file, &config->queue, scan->shape.depth,
                               &scan->buffers, error);
    scan->queue.meter = meter;
    return status;
}

/* Batches are aligned, so the two at the ends of the region may be short. */
static void locate_batch(const struct scan *scan, int64_t batch, int64_t *first_page,
                         int64_t *end_page)
{
    int64_t batch_pages = scan->shape.batch_pages;

    if (scan->direction == SCAN_BACKWARD)
        batch = (int64_t)scan->order.count - 1 - batch;
    else if (scan->direction == SCAN_RANDOM)
        batch = permutation_at(&scan->order, batch);
    int64_t aligned_page = round_down(scan->first_page, batch_pages) + batch * batch_pages;
    *first_page = larger(aligned_page, scan->first_page);
    *end_page = smaller(aligned_page + batch_pages, scan->end_page);
}

static void start_read(struct scan *scan, struct page_read *read, int64_t first_page,
                       int64_t end_page, int64_t buffer_page)
{
    int64_t page_bytes = scan->queue.page_bytes;

    read->first_page = first_page;
    read->pages = smaller(scan->shape.request_pages, end_page - first_page);
    read->buffer = scan->buffers.start + buffer_page * page_bytes;
    read->vector = (struct iovec){read->buffer, (size_t)(read->pages * page_bytes)};
    read->request.vectors = &read->vector;
    read->request.vector_count = 1;
    io_queue_add(&scan->queue, read);
}

/* `slot` says which of the held batches' reads and buffers it takes. */
static int ask_for_batch(struct scan *scan, int64_t slot, struct error *error)
{
    const struct scan_shape *shape = &scan->shape;
    int64_t page_bytes = scan->queue.page_bytes;
    struct page_read *read = scan->advises ? NULL : &scan->reads[slot * shape->requests_per_batch];
    int64_t first_page;
    int64_t end_page;
    int status = 0;

    locate_batch(scan, scan->next_batch++, &first_page, &end_page);
    for (int64_t page = first_page; page < end_page && status == 0; page += shape->request_pages) {
        if (read)
            start_read(scan, read++, page, end_page, slot * shape->batch_pages + page - first_page);
        else
            status = file_advise(scan->queue.file,
                                 smaller(shape->request_pages, end_page - page) * page_bytes,
                                 page * page_bytes, error);
    }
    return status;
}

static int deliver(const struct page_read *read, struct page_run *run)
{
    *run = (struct page_run){read->first_page, read->pages, read->buffer};
    return 1;
}

static int enter_next_batch(struct scan *scan, struct error *error)
{
    int64_t held = scan->shape.batches_held;
    int status = 0;

    scan->current_batch++;
    while (status == 0 && scan->next_batch < smaller(scan->current_batch + held, scan->end_batch))
        status = ask_for_batch(scan, scan->next_batch % held, error);
    locate_batch(scan, scan->current_batch, &scan->current_first_page, &scan->current_end_page);
    scan->requests_left =
        divide_up(scan->current_end_page - scan->current_first_page, scan->shape.request_pages);
    return status;
}

static int next_in_order(struct scan *scan, struct page_run *run, struct error *error)
{
    const struct scan_shape *shape = &scan->shape;

    if (scan->requests_left == 0) {
        if (scan->current_batch + 1 >= scan->end_batch)
            return 0;
        int status = enter_next_batch(scan, error);
        if (status < 0)
            return status;
    }
    int64_t request = --scan->requests_left;
    if (scan->direction != SCAN_BACKWARD)
        request = (scan->current_end_page - 1 - scan->current_first_page) / shape->request_pages -
                  request;

    struct page_read *read = scan->reads;
    if (scan->advises)
        start_read(scan, read, scan->current_first_page + request * shape->request_pages,
                   scan->current_end_page, 0);
    else
        read += scan->current_batch % shape->batches_held * shape->requests_per_batch + request;
    int status = io_queue_await(&scan->queue, read, error);
    return status < 0 ? status : deliver(read, run);
}

/* Each finished read makes room for one more. They go out together when none is left to deliver. */
static int next_to_finish(struct scan *scan, struct page_run *run, struct error *error)
{
    int64_t slot = scan->spent ? scan->spent - scan->reads : 0;
    int64_t end_slot = scan->spent ? slot + 1 : scan->shape.depth;
    int status = 0;

    for (; status == 0 && slot < end_slot && scan_has_more_to_ask(scan); slot++)
        status = ask_for_batch(scan, slot, error);
    if (status < 0 || ++scan->current_batch >= scan->end_batch)
        return status;
    status = io_queue_next(&scan->queue, &scan->spent, error);
    return status < 0 ? status : deliver(scan->spent, run);
}

int scan_next(struct scan *scan, struct page_run *run, struct error *error)
{
    if (scan->direction == SCAN_RANDOM && !scan->advises)
        return next_to_finish(scan, run, error);
    return next_in_order(scan, run, error);
}

void scan_close(struct scan *scan)
{
    if (!io_queue_close(&scan->queue))
        return;
    memory_unmap(&scan->buffers);
    free(scan->reads);
}
