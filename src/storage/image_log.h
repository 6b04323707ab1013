/* Logging images of pages, compressed if the case says so. It belongs to one thread. */
#pragma once

#include "src/storage/codec.h"
#include "src/storage/wal.h"

/* Stands before each image in a record. Little-endian on disk. */
struct image_header {
    uint64_t page_number;
    uint32_t stored_bytes, plain_bytes;
};

/* Start with {0}. */
struct image_log {
    struct wal *wal;
    struct codec codec;
    struct memory compressed;
    struct image_header *headers;
    struct wal_piece *pieces;
};

/* Call image_log_close even if this fails. */
MUST_CHECK int image_log_open(struct image_log *log, struct wal *wal, enum compression compression,
                              int64_t most_pages, struct error *error);

/* One record with the first `image_bytes` of each of the adjacent pages. */
MUST_CHECK int image_log_insert(struct image_log *log, const char *pages, int64_t first_page,
                                int64_t page_count, int64_t image_bytes, int64_t *lsn,
                                struct error *error);

void image_log_close(struct image_log *log);

/* The size of a record with that many whole images, uncompressed. */
static inline int64_t image_record_bytes(int64_t page_count, int64_t page_bytes)
{
    return WAL_RECORD_HEADER_BYTES +
           page_count * ((int64_t)sizeof(struct image_header) + page_bytes);
}
