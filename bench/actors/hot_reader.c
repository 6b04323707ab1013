#include "bench/actors/hot_reader.h"

#include <fcntl.h>

#include "src/base/random.h"

int hot_reader_open(struct hot_reader *reader, struct trial *trial, struct pool *pool,
                    struct error *error)
{
    const struct settings *settings = trial->settings;
    struct pool_stats uncounted = {0};

    reader->trial = trial;
    reader->pool = pool;
    reader->relation.role = RELATION_HOT;
    reader->relation.format = trial->hot.format;
    reader->relation.verify = settings->verify;
    int status = file_open_for_case(&reader->relation.file, &trial->hot.place, O_RDONLY,
                                    access_of(settings), error);

    int64_t pages = smaller(settings->hot_set_pages, settings->pool_pages);
    for (int64_t page = 0; page < pages && status >= 0; page++) {
        struct buffer *buffer;
        clock_sleep_until(brake_release_ns(&trial->context->brake));
        status = stop_requested() ? error_interrupted(error)
                                  : pool_read(pool, NULL, &reader->relation, page, &buffer, error);
        if (status < 0)
            break;
        /* In a running server the clock keeps usage counts spread, from cold to hot. */
        buffer->usage = (int16_t)(page % (HIGHEST_USAGE + 1));
        pool_release(pool, buffer);
    }
    pool_take_stats(pool, &uncounted);
    return first_failure(status, 0);
}

static void *read_hot_set(void *argument)
{
    struct hot_reader *reader = argument;
    struct trial *trial = reader->trial;
    const struct settings *settings = trial->settings;
    uint64_t random_state = (uint64_t)settings->seed;
    int64_t due_ns = clock_now_ns();
    struct error error = {0};

    while (!trial_is_broken_off(trial) &&
           thread_sleep_until(&reader->thread,
                              larger(due_ns, brake_release_ns(&trial->context->brake)))) {
        int64_t page = random_below(&random_state, settings->hot_set_pages);
        struct buffer *buffer;
        if (pool_read(reader->pool, NULL, &reader->relation, page, &buffer, &error) < 0)
            trial_fail(trial, &error);
        else
            pool_release(reader->pool, buffer);
        due_ns += NS_PER_SECOND / settings->hot_rate_per_s;
    }
    return NULL;
}

int hot_reader_start(struct hot_reader *reader, struct error *error)
{
    return thread_start(&reader->thread, read_hot_set, reader, "the hot set", error);
}

void hot_reader_close(struct hot_reader *reader)
{
    thread_finish(&reader->thread);
    file_close(&reader->relation.file);
}
