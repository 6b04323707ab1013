/* Reads through a driver, with what drivers leave out: timing, short transfers and errors. */
#pragma once

#include "drivers/request_queue.h"
#include "src/base/memory.h"
#include "src/io/file.h"
#include "src/measure/meter.h"

/* Adjacent pages in one request. The caller sets the request's vectors. */
struct page_read {
    struct driver_request request; /* first, so that the driver's pointer is ours */
    int64_t first_page, pages;
    int64_t started_ns;
    bool done;
    char *buffer; /* these two are for a read into one buffer */
    struct iovec vector;
};

struct queue_config {
    const struct driver *driver;
    int64_t workers, page_bytes;
};

/* Start with {0}. It belongs to the thread that opens it. */
struct io_queue {
    const struct driver *driver;
    void *state;
    struct driver_grant grant;
    struct file *file;
    int64_t page_bytes;
    struct meter *meter; /* if not NULL, each read is one of its operations */
    int64_t now_ns;      /* with a meter: when we last looked at the clock */

    int outstanding, unsent;
    int64_t busy_since_ns;
    struct page_read **unsent_reads;
    struct driver_request **collected;
    struct request_queue finished;
};

/* With `buffers`, every read goes into that memory as one vector. */
MUST_CHECK int io_queue_open(struct io_queue *queue, struct file *file,
                             const struct queue_config *config, int64_t depth,
                             const struct memory *buffers, struct error *error);

/* Refuses, with the cause, unless the driver can be opened like that. It reads nothing. */
MUST_CHECK int io_queue_probe(int fd, const struct queue_config *config, int64_t depth,
                              int64_t buffer_bytes, struct error *error);

/* The read starts with the next of the four calls below. */
static inline void io_queue_add(struct io_queue *queue, struct page_read *read)
{
    read->request.offset_bytes =
        queue->file->place.base_bytes + read->first_page * queue->page_bytes;
    read->done = false;
    brake_count(queue->file->place.brake, read->pages * queue->page_bytes);
    queue->unsent_reads[queue->unsent++] = read;
    queue->outstanding++;
    queue->driver->queue(queue->state, &read->request);
}

/* Starts what was added, and does not wait. Only for an asynchronous driver. */
MUST_CHECK int io_queue_send(struct io_queue *queue, struct error *error);

/* Waits for that read. A caller uses either this or io_queue_next, for every read. */
MUST_CHECK int io_queue_await(struct io_queue *queue, const struct page_read *read,
                              struct error *error);

/* Waits for whichever read finishes first. */
MUST_CHECK int io_queue_next(struct io_queue *queue, struct page_read **read, struct error *error);

/* Waits until nothing is in flight, so that a pause which follows is not taken for latency. */
MUST_CHECK int io_queue_settle(struct io_queue *queue, struct error *error);

/* Drains and closes. False if I/O may still be in flight: then the buffers must never be freed. */
MUST_CHECK bool io_queue_close(struct io_queue *queue);
