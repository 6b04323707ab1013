/* Reads numbered segments back, a page at a time, for as long as they hold whole records. */
#pragma once

#include "src/storage/wal.h"

struct wal_reader {
    const struct wal *wal; /* says where the files are; nothing is taken from its buffers */
    struct file file;
    int64_t segment; /* that is open, or -1 */
    struct memory page;
    int64_t page_lsn; /* of the page that was read last, or -1 */
    int64_t lsn;
    int64_t read_bytes;
};

struct read_record {
    enum wal_record_kind kind;
    uint64_t subject;
    int64_t lsn; /* its end */
    char *content;
    int64_t content_bytes; /* at most the room that was given: the rest is skipped */
};

/* `lsn` is the end of a record. A failure leaves nothing to close. */
MUST_CHECK int wal_reader_open(struct wal_reader *reader, const struct wal *wal, int64_t lsn,
                               struct error *error);

/* The caller sets record->content. Returns 1, 0 at the end of the log, or -errno. */
MUST_CHECK int wal_reader_next(struct wal_reader *reader, struct read_record *record,
                               int64_t room_bytes, struct error *error);

void wal_reader_close(struct wal_reader *reader);
