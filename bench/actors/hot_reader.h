/* The rest of the database: a thread that reads a working set through the pool, at a steady rate.
 */
#pragma once

#include "bench/actors/trial.h"

/* Start with {.relation.file.fd = -1}. */
struct hot_reader {
    struct trial *trial;
    struct pool *pool;
    struct relation relation;
    struct thread thread;
};

/* Reads the working set into the pool. Call hot_reader_close even if this fails. */
MUST_CHECK int hot_reader_open(struct hot_reader *reader, struct trial *trial, struct pool *pool,
                               struct error *error);

/* Its own failure fails the trial. thread_finish(&reader->thread) stops it. */
MUST_CHECK int hot_reader_start(struct hot_reader *reader, struct error *error);

void hot_reader_close(struct hot_reader *reader);
