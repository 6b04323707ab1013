#include "src/storage/stream.h"

#include <stdlib.h>

#include "src/settings/postgres.h"

/* The rest of a ring must be free to take the next read's pages. */
static int64_t most_pinned_pages(const struct settings *settings)
{
    int64_t limit = settings->pool_pages / 4;

    if (settings->ring_pages > 0)
        limit = smaller(limit, settings->ring_pages / 2);
    return clamp(settings->prefetch_pages > 0 ? settings->prefetch_pages : settings->combine_pages,
                 1, larger(1, limit));
}

int64_t stream_depth(const struct settings *settings)
{
    int64_t pinned = most_pinned_pages(settings);

    if (settings->prefetch_pages == 0)
        return 1;
    if (settings->postgres != POSTGRES_NONE && !settings->given[OPTION_PREFETCH])
        return smaller(pinned, IO_CONCURRENCY);
    return pinned;
}

int stream_open(struct stream *stream, struct pool *pool, struct ring *ring,
                struct relation *relation, struct error *error)
{
    const struct settings *settings = pool->settings;
    int64_t pinned = most_pinned_pages(settings);

    *stream = (struct stream){
        .pool = pool,
        .ring = ring,
        .relation = relation,
        .combine_pages = smaller(settings->combine_pages, pinned),
        .most_pinned = pinned,
        .most_reads = stream_depth(settings),
        .looks_ahead = settings->prefetch_pages > 0,
        .upcoming_page = NO_PAGE,
    };
    stream->entries = calloc((size_t)pinned, sizeof *stream->entries);
    stream->reads = calloc((size_t)stream->most_reads, sizeof *stream->reads);
    stream->vectors =
        calloc((size_t)(stream->most_reads * stream->combine_pages), sizeof *stream->vectors);
    if (!stream->entries || !stream->reads || !stream->vectors)
        return error_no_memory(error, "look-ahead");
    return io_queue_open(&stream->queue, &relation->file, settings, stream->most_reads, NULL,
                         error);
}

void stream_begin(struct stream *stream, int64_t first_page, page_chooser *choose, void *context)
{
    stream->choose = choose;
    stream->context = context;
    stream->upcoming_page = choose(context, first_page);
    stream->distance_pages = stream->looks_ahead ? 1 : stream->combine_pages;
    stream->last_end_page = first_page;
}

/* The sync driver reads on arrival. Until then it can only advise. */
static int send_read(struct stream *stream, struct page_read *read, struct error *error)
{
    const struct settings *settings = stream->pool->settings;
    bool continues = read->first_page == stream->last_end_page;

    stream->last_end_page = read->first_page + read->pages;
    if (stream->queue.driver->asynchronous) {
        io_queue_add(&stream->queue, read);
        return io_queue_send(&stream->queue, error);
    }
    /* PostgreSQL leaves a sequential run to the kernel's own read-ahead. */
    if (!stream->looks_ahead || settings->direct ||
        (continues && settings->postgres != POSTGRES_NONE))
        return 0;
    return file_advise(&stream->relation->file, read->pages * settings->page_bytes,
                       read->first_page * settings->page_bytes, error);
}

/* Pins pending pages and starts one read for them. A page that is in the pool ends the read. */
static int start_pending(struct stream *stream, struct error *error)
{
    int64_t slot = (stream->first_read + stream->read_count) % stream->most_reads;
    struct page_read *read = &stream->reads[slot];
    struct iovec *vectors = &stream->vectors[slot * stream->combine_pages];
    int found = 0;

    *read =
        (struct page_read){.first_page = stream->pending_first_page, .request.vectors = vectors};
    while (stream->pending_pages > 0 && !found) {
        struct buffer *buffer;
        found = pool_claim(stream->pool, stream->ring, stream->relation, stream->pending_first_page,
                           CLAIM_TO_READ, &buffer, error);
        if (found < 0)
            return found;
        stream->entries[(stream->first_entry + stream->pinned++) % stream->most_pinned] =
            (struct stream_entry){buffer, !found && read->pages == 0 ? read : NULL, found};
        if (!found)
            vectors[read->pages++] = (struct iovec){buffer->page, (size_t)stream->queue.page_bytes};
        stream->pending_first_page++;
        stream->pending_pages--;
    }
    if (read->pages == 0)
        return 0;
    read->request.vector_count = (int)read->pages;
    stream->read_count++;
    return send_read(stream, read, error);
}

static int look_ahead(struct stream *stream, struct error *error)
{
    int status = 0;

    while (status == 0 && stream->read_count < stream->most_reads) {
        bool adjoins = stream->pending_pages == 0 ||
                       stream->upcoming_page == stream->pending_first_page + stream->pending_pages;
        bool has_room = stream->pinned + stream->pending_pages < stream->distance_pages;

        if (stream->pending_pages == stream->combine_pages || !adjoins) {
            status = start_pending(stream, error);
        } else if (has_room && stream->upcoming_page != NO_PAGE) {
            if (stream->pending_pages++ == 0)
                stream->pending_first_page = stream->upcoming_page;
            stream->upcoming_page = stream->choose(stream->context, stream->upcoming_page + 1);
        } else {
            /* A short read waits to grow, unless there is nothing else to hand out. */
            return stream->pending_pages > 0 && stream->pinned == 0 ? start_pending(stream, error)
                                                                    : 0;
        }
    }
    return status;
}

static int take_oldest(struct stream *stream, struct stream_entry *entry, struct error *error)
{
    *entry = stream->entries[stream->first_entry];
    stream->first_entry = (stream->first_entry + 1) % stream->most_pinned;
    stream->pinned--;

    if (entry->read) {
        if (!stream->queue.driver->asynchronous)
            io_queue_add(&stream->queue, entry->read);
        int status = io_queue_await(&stream->queue, entry->read, error);
        if (status < 0)
            return status;
        stream->first_read = (stream->first_read + 1) % stream->most_reads;
        stream->read_count--;
        stream->distance_pages = smaller(2 * stream->distance_pages, stream->most_pinned);
    } else if (entry->was_hit && stream->looks_ahead) {
        stream->distance_pages = larger(1, stream->distance_pages - 1);
    }
    return entry->was_hit ? 0 : buffer_check(entry->buffer, error);
}

int stream_next(struct stream *stream, struct buffer **buffer, struct error *error)
{
    struct stream_entry entry = {0};

    int status = stream->pinned == 0 ? look_ahead(stream, error) : 0;
    if (status == 0)
        status = take_oldest(stream, &entry, error);
    /* The next read starts before the caller has changed, or logged, this page. */
    if (status == 0 && stream->looks_ahead)
        status = look_ahead(stream, error);
    if (status < 0)
        return status;
    *buffer = entry.buffer;
    return entry.was_hit;
}

int stream_abandon(struct stream *stream, struct error *error)
{
    stream->upcoming_page = NO_PAGE;
    stream->pending_pages = 0;
    while (stream->pinned > 0) {
        struct stream_entry entry;
        int status = take_oldest(stream, &entry, error);
        if (status < 0)
            return status;
        pool_release(stream->pool, entry.buffer);
    }
    return 0;
}

bool stream_close(struct stream *stream)
{
    bool drained = io_queue_close(&stream->queue);

    free(stream->entries);
    free(stream->reads);
    free(stream->vectors);
    *stream = (struct stream){0};
    return drained;
}
