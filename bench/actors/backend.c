#include "bench/actors/backend.h"

#include <fcntl.h>

#include "src/base/random.h"
#include "src/io/bulk.h"

/* PostgreSQL's vacuum_cost_page_hit, _miss and _dirty, and its longest nap in cost delays. */
#define COST_OF_HIT 1
#define COST_OF_READ 2
#define COST_OF_DIRTYING 20
#define LONGEST_NAP_DELAYS 4

#define SPARE_BUFFERS 16

/* Buffers beyond one for every page would never be used, so they are never allocated. */
static int64_t buffers_needed(const struct settings *settings)
{
    return smaller(settings->pool_pages, settings->size_pages + settings->index_pages +
                                             settings->hot_set_pages + SPARE_BUFFERS);
}

void backend_plan(const struct settings *settings, int64_t first_changes, int64_t later_changes,
                  struct needs *needs)
{
    int64_t page_bytes = settings->page_bytes;
    int64_t first_bytes =
        settings->full_page_writes ? image_record_bytes(1, page_bytes) : settings->record_bytes;
    int64_t changes = first_changes + later_changes;
    /* Look-ahead can halve a lap, and a concurrent reader or writer can flush at any page. */
    int64_t lap_pages =
        (settings->ring_pages > 0 ? settings->ring_pages : settings->pool_pages) / 2;
    if (settings->evict_flush == EVICT_FLUSH_ALWAYS || settings->hot_set_pages > 0 ||
        settings->ring_policy == POLICY_HANDOFF)
        lap_pages = 1;

    needs->depth = stream_config_of(settings).most_reads;
    needs->memory_bytes += pool_memory_bytes(buffers_needed(settings), page_bytes);
    if (settings->evict_flush == EVICT_FLUSH_NEVER)
        return;
    needs->wal_bytes += wal_bytes_for(first_changes, first_bytes, page_bytes) +
                        wal_bytes_for(later_changes, settings->record_bytes, page_bytes);
    needs->wal_flushes +=
        larger(changes, settings->size_pages) / larger(1, lap_pages) + MOST_PHASES;
}

static int open_relation(struct backend *backend, enum relation_role role, const struct heap *heap,
                         struct error *error)
{
    struct relation *relation = role == RELATION_HEAP ? &backend->heap : &backend->index;
    struct stream *stream = role == RELATION_HEAP ? &backend->heap_stream : &backend->index_stream;
    int flags = O_RDWR | (has_trait(backend->settings, TRAIT_GROWS_HEAP) ? O_CREAT : 0);

    relation->role = role;
    relation->format = heap->format;
    relation->verify = backend->settings->verify;
    int status = file_open_for_case(&relation->file, &heap->place, flags,
                                    access_of(backend->settings), error);
    return status < 0 ? status
                      : stream_open(stream, stream_config_of(backend->settings), backend->pool,
                                    &backend->ring, relation, error);
}

static int backend_open(struct backend *backend, struct error *error)
{
    struct trial *trial = backend->trial;
    const struct settings *settings = backend->settings;

    int status = pool_open(&backend->pool, pool_config_of(settings, buffers_needed(settings)),
                           backend->wal, error);
    trial->pool = backend->pool;
    if (status == 0)
        status = ring_open(&backend->ring, settings->ring_pages, error);
    if (status == 0)
        status = open_relation(backend, RELATION_HEAP, &trial->heap, error);
    trial->findings.grant = backend->heap_stream.queue.grant;
    if (status == 0 && settings->index_pages > 0)
        status = open_relation(backend, RELATION_INDEX, &trial->index, error);
    if (status == 0 && backend->wal)
        status = image_log_open(&backend->images, backend->wal, settings->compression, 1, error);
    if (status == 0 && settings->hot_set_pages > 0)
        status = hot_reader_open(&backend->hot_reader, trial, backend->pool, error);
    return status;
}

int backend_run(struct trial *trial, int (*work)(struct backend *backend, struct error *error),
                struct error *error)
{
    const struct settings *settings = trial->settings;
    struct backend backend = {
        .trial = trial,
        .settings = settings,
        .first_page = settings->offset_pages,
        .end_page = settings->offset_pages + settings->size_pages,
        .heap.file.fd = -1,
        .index.file.fd = -1,
        .hot_reader.relation.file.fd = -1,
        .wal = settings->evict_flush == EVICT_FLUSH_NEVER ? NULL : trial->wal,
        .random_state = random_fresh_seed(),
    };

    int status = backend_open(&backend, error);
    if (status == 0)
        status = work(&backend, error);
    backend_quiesce(&backend);

    bool drained = stream_close(&backend.heap_stream);
    drained &= stream_close(&backend.index_stream);
    trial->pool = NULL;
    status = first_failure(status, pool_close(backend.pool, drained, error));
    hot_reader_close(&backend.hot_reader);
    image_log_close(&backend.images);
    ring_close(&backend.ring);
    status = first_failure(status, file_finish(&backend.heap.file, error));
    return first_failure(status, file_finish(&backend.index.file, error));
}

int backend_enter(struct backend *backend, const char *phase, struct error *error)
{
    struct hot_reader *reader = &backend->hot_reader;

    trial_leave(backend->trial);
    int status = trial_enter(backend->trial, phase, error);
    if (status == 0 && reader->trial && !reader->thread.started)
        status = hot_reader_start(reader, error);
    return status;
}

void backend_quiesce(struct backend *backend)
{
    trial_leave(backend->trial);
    thread_finish(&backend->hot_reader.thread);
    trial_dismiss_companions(backend->trial);
    if (backend->pool)
        pool_stop_writer(backend->pool);
}

static int64_t choose_page(void *context, int64_t page_number)
{
    const struct sweep_plan *plan = context;

    if (plan->choose)
        return plan->choose(plan->context, page_number);
    return page_number < plan->end_page ? page_number : NO_PAGE;
}

static void pay_cost(struct backend *backend, int64_t *now_ns)
{
    const struct settings *settings = backend->settings;

    if (settings->cost_delay_ns == 0 || backend->cost_balance < settings->cost_limit)
        return;
    int64_t nap_ns = smaller(settings->cost_delay_ns * backend->cost_balance / settings->cost_limit,
                             settings->cost_delay_ns * LONGEST_NAP_DELAYS);
    backend->cost_balance = 0;
    *now_ns = trial_sleep_until(backend->trial, *now_ns + nap_ns);
}

int backend_sweep(struct backend *backend, const struct sweep_plan *plan, int64_t *next_page,
                  struct error *error)
{
    struct trial *trial = backend->trial;
    int64_t now_ns = clock_now_ns();
    int status = 0;

    *next_page = plan->first_page;
    backend->cost_balance = 0;
    stream_begin(plan->stream, plan->first_page, choose_page, (void *)plan);
    while (status == 0 && stream_has_more(plan->stream) && trial_goes_on(trial, &now_ns)) {
        struct buffer *buffer;
        int hit = stream_next(plan->stream, &buffer, error);
        if (hit < 0)
            return hit;
        backend->cost_balance += hit ? COST_OF_HIT : COST_OF_READ;
        trial_think(trial, 1);
        status = plan->visit(plan->context, buffer, error);
        if (status < 0)
            return status;
        *next_page = buffer->page_number + 1;
        pool_release(backend->pool, buffer);
        trial_record(trial, &now_ns, 1);
        pay_cost(backend, &now_ns);
    }
    return trial_is_broken_off(trial) ? 0 : stream_abandon(plan->stream, error);
}

static void make_dirty(struct backend *backend, struct buffer *buffer)
{
    /* An index page's change is its own: this would overwrite its entries. */
    if (buffer->relation->role == RELATION_HEAP)
        page_change(buffer->page, backend->settings->page_bytes, &backend->random_state);
    backend->cost_balance += buffer->dirty ? 0 : COST_OF_DIRTYING;
    buffer->dirty = true;
}

int backend_change_rows(struct backend *backend, struct buffer *buffer, int64_t used_bytes,
                        struct error *error)
{
    const struct settings *settings = backend->settings;
    struct wal *wal = backend->wal;
    int64_t lsn;

    make_dirty(backend, buffer);
    if (!wal)
        return 0;
    /* Each round starts from a checkpoint, with its log above every page's LSN. */
    bool first_change = page_lsn(buffer->page) <= wal->start_lsn;
    int status = first_change && settings->full_page_writes
                     ? image_log_insert(&backend->images, buffer->page, buffer->page_number, 1,
                                        used_bytes, &lsn, error)
                     : wal_insert_small(wal, WAL_RECORD_CHANGE, (uint64_t)buffer->page_number,
                                        settings->record_bytes, &lsn, error);
    /* A change that is not in the log must never reach the disk. */
    buffer->dirty = status == 0;
    if (status == 0)
        page_set_lsn(buffer->page, lsn);
    return status;
}

int backend_change_hints(struct backend *backend, struct buffer *buffer, struct error *error)
{
    if (backend->settings->checksums)
        return backend_change_rows(backend, buffer, backend->settings->page_bytes, error);
    make_dirty(backend, buffer);
    return 0;
}

int backend_checkpoint(struct backend *backend, struct relation *relation, int64_t first_page,
                       int64_t end_page, bool timed, struct error *error)
{
    struct trial *trial = backend->trial;
    int status = backend->wal ? wal_flush(backend->wal, backend->wal->inserted_lsn, error) : 0;
    int64_t now_ns = clock_now_ns();

    for (int64_t page = first_page; page < end_page && status >= 0; page++) {
        if (trial_is_broken_off(trial) || (timed && !trial_goes_on(trial, &now_ns)))
            return 0;
        status = pool_write_if_dirty(backend->pool, relation, page, error);
        if (status > 0 && timed)
            trial_record(trial, &now_ns, 1);
        else if (status > 0)
            clock_sleep_until(brake_release_ns(&trial->context->brake));
    }
    int64_t page_bytes = backend->settings->page_bytes;
    struct bulk_range range = {first_page * page_bytes, (end_page - first_page) * page_bytes, NULL};
    return status < 0 ? status : bulk_sync(&relation->file, range, error);
}

int backend_close_with_checkpoint(struct backend *backend, struct error *error)
{
    struct trial *trial = backend->trial;
    struct pool_stats untimed = {0};

    backend_quiesce(backend);
    if (trial_is_broken_off(trial))
        return 0;
    int64_t started_ns = clock_now_ns();
    /* After a time cap, looking for the rest of a large heap in the pool would be most of it. */
    int64_t end_page = larger(backend->first_page, trial->findings.last_page + 1);
    int status =
        backend_checkpoint(backend, &backend->heap, backend->first_page, end_page, false, error);
    if (status == 0 && backend->index.file.fd >= 0 && !trial_is_broken_off(trial))
        status = backend_checkpoint(backend, &backend->index, 0, backend->settings->index_pages,
                                    false, error);
    if (status == 0 && !trial_is_broken_off(trial))
        trial->findings.checkpoint_ns += clock_now_ns() - started_ns;
    /* With what other threads still wrote after the clock had stopped. */
    pool_take_stats(backend->pool, &untimed);
    trial->findings.checkpoint_writes += untimed.writes[RELATION_HEAP];
    return status;
}

void backend_note_coverage(struct backend *backend, int64_t end_page)
{
    struct findings *findings = &backend->trial->findings;

    if (end_page == backend->first_page)
        return;
    findings->first_page = backend->first_page;
    findings->last_page = end_page - 1;
    findings->heap_pages += end_page - backend->first_page;
}
