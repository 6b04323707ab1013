/* What the devices receive when a case does what its needs say. See src/io/write_cost.h. */
#pragma once

#include "bench/patterns/pattern.h"
#include "src/io/write_cost.h"

/* For a file that is written from end to end, in large chunks, and synced. */
int64_t written_by_preparing(const struct write_cost *cost, int64_t bytes, int64_t segment_bytes);

/* To heap and index, in one round. */
int64_t written_as_data(const struct write_cost *cost, const struct settings *settings,
                        const struct needs *needs);

/* To the WAL, in one round. */
int64_t written_as_wal(const struct write_cost *cost, const struct settings *settings,
                       const struct needs *needs);
