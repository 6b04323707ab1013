#include "src/io/io_queue.h"

#include <stdlib.h>
#include <string.h>

#include "src/base/clock.h"

static int report_unavailable(const struct driver *driver, int code, enum error_kind kind,
                              struct error *error)
{
    const char *hint = driver->explain ? driver->explain(code) : NULL;
    char buffer[128];

    return error_set(error, kind, code, "the %s driver is not available: %s%s%s", driver->name,
                     strerror_r(code, buffer, sizeof buffer), hint ? "; " : "", hint ? hint : "");
}

static int open_driver(void **state, int fd, const struct queue_config *config, int64_t depth,
                       const struct memory *buffers, enum error_kind kind, struct error *error)
{
    const struct driver *driver = config->driver;
    struct driver_setup setup = {
        .fd = fd,
        .depth = (int)depth,
        .workers = (int)config->workers,
        .buffers = buffers ? buffers->start : NULL,
        .buffer_bytes = buffers ? (size_t)buffers->bytes : 0,
    };

    int code = -driver->open(state, &setup);
    return code == 0 ? 0 : report_unavailable(driver, code, kind, error);
}

int io_queue_open(struct io_queue *queue, struct file *file, const struct queue_config *config,
                  int64_t depth, const struct memory *buffers, struct error *error)
{
    *queue = (struct io_queue){
        .driver = config->driver,
        .file = file,
        .page_bytes = config->page_bytes,
        .unsent_reads = calloc((size_t)depth, sizeof(struct page_read *)),
        .collected = calloc((size_t)depth, sizeof(struct driver_request *)),
    };
    if (!queue->unsent_reads || !queue->collected)
        return error_no_memory(error, "the read queue");
    int status = open_driver(&queue->state, file->fd, config, depth, buffers, ERROR_IO, error);
    if (status == 0 && queue->driver->grant)
        queue->grant = queue->driver->grant(queue->state);
    return status;
}

int io_queue_probe(int fd, const struct queue_config *config, int64_t depth, int64_t buffer_bytes,
                   struct error *error)
{
    struct memory buffers = {0};
    void *state;

    int status = buffer_bytes > 0 ? memory_map(&buffers, buffer_bytes, "read buffers", error) : 0;
    if (status == 0)
        status = open_driver(&state, fd, config, depth, buffer_bytes > 0 ? &buffers : NULL,
                             ERROR_USAGE, error);
    if (status == 0)
        config->driver->close(state);
    memory_unmap(&buffers);
    return status;
}

static void note_start(struct io_queue *queue)
{
    int64_t now_ns = clock_now_ns();

    if (queue->unsent == queue->outstanding)
        queue->busy_since_ns = now_ns;
    for (int index = 0; index < queue->unsent; index++)
        queue->unsent_reads[index]->started_ns = now_ns;
}

static int finish_read(struct io_queue *queue, struct page_read *read, struct error *error)
{
    struct driver_request *request = &read->request;
    int64_t bytes = read->pages * queue->page_bytes;

    if (request->result != bytes) {
        int status = file_complete_read(queue->file, request->vectors, request->vector_count,
                                        request->offset_bytes, request->result, error);
        if (status < 0)
            return status;
        queue->now_ns = clock_now_ns();
    }
    if (queue->meter)
        meter_record(queue->meter, queue->now_ns - read->started_ns, read->pages, bytes);
    read->done = true;
    request_queue_push(&queue->finished, request);
    return 0;
}

static inline int collect(struct io_queue *queue, bool wait, struct error *error)
{
    if (queue->meter && queue->unsent > 0)
        note_start(queue);
    queue->unsent = 0;

    int count = queue->driver->collect(queue->state, queue->collected, wait);
    /* A seccomp filter may let the driver open, and forbid only its use. */
    if (count == -EPERM || count == -ENOSYS)
        return report_unavailable(queue->driver, -count, ERROR_IO, error);
    if (count < 0)
        return error_io(error, -count, "submit reads of", queue->file->path, NO_OFFSET);
    queue->outstanding -= count;
    if (queue->meter) {
        queue->now_ns = clock_now_ns();
        queue->meter->busy_ns += queue->now_ns - queue->busy_since_ns;
        queue->busy_since_ns = queue->now_ns;
    }
    for (int index = 0; index < count; index++) {
        int status = finish_read(queue, (struct page_read *)queue->collected[index], error);
        if (status < 0)
            return status;
    }
    return 0;
}

int io_queue_send(struct io_queue *queue, struct error *error)
{
    return queue->unsent > 0 ? collect(queue, false, error) : 0;
}

int io_queue_await(struct io_queue *queue, const struct page_read *read, struct error *error)
{
    int status = read->done ? io_queue_send(queue, error) : 0;

    while (status == 0 && !read->done)
        status = collect(queue, true, error);
    queue->finished.first = NULL;
    return status;
}

int io_queue_next(struct io_queue *queue, struct page_read **read, struct error *error)
{
    int status = queue->finished.first ? 0 : collect(queue, true, error);

    *read = (struct page_read *)request_queue_pop(&queue->finished);
    return status;
}

int io_queue_settle(struct io_queue *queue, struct error *error)
{
    int status = 0;

    while (status == 0 && queue->outstanding > 0)
        status = collect(queue, true, error);
    return status;
}

bool io_queue_close(struct io_queue *queue)
{
    bool drained = !queue->state || queue->driver->close(queue->state) == 0;

    free(queue->unsent_reads);
    free(queue->collected);
    *queue = (struct io_queue){0};
    return drained;
}
