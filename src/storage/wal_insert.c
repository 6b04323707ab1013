/* The inserting half of the log: framing records into pages. */
#include <endian.h>
#include <string.h>

#include "src/base/random.h"
#include "src/base/units.h"
#include "src/storage/wal_internal.h"

#define PAGE_HEADER_BYTES ((int64_t)sizeof(struct wal_page_header))

/* One record on its way in. */
struct insertion {
    struct wal *wal;
    int64_t lsn;
    int64_t carry_bytes; /* what is left of the record once it has begun */
};

static int begin_page(struct insertion *insertion, struct error *error)
{
    struct wal *wal = insertion->wal;

    int64_t reused_end_lsn =
        insertion->lsn - (wal->config.buffer_pages - 1) * wal->config.page_bytes;

    if (wal->written_lsn < reused_end_lsn) {
        /* PostgreSQL writes only the page that it needs, so an overflow is a run of single pages.
         */
        wal->inserted_lsn = insertion->lsn;
        int status =
            wal_write(wal, wal->config.overflows_by_page ? reused_end_lsn : insertion->lsn, error);
        if (status < 0)
            return status;
    }
    *(struct wal_page_header *)wal_buffer_at(wal, insertion->lsn) = (struct wal_page_header){
        .magic = htole64(WAL_MAGIC),
        .lsn = htole64((uint64_t)insertion->lsn),
        .carry_bytes = htole32((uint32_t)insertion->carry_bytes),
        .used_bytes = htole32((uint32_t)wal->config.page_bytes),
    };
    insertion->lsn += PAGE_HEADER_BYTES;
    return 0;
}

static int copy_piece(struct insertion *insertion, struct wal_piece piece, struct error *error)
{
    struct wal *wal = insertion->wal;
    int64_t page_bytes = wal->config.page_bytes;

    for (int64_t done = 0; done < piece.bytes;) {
        int status = insertion->lsn % page_bytes == 0 ? begin_page(insertion, error) : 0;
        if (status < 0)
            return status;
        int64_t bytes = smaller(piece.bytes - done, page_bytes - insertion->lsn % page_bytes);
        char *place = wal_buffer_at(wal, insertion->lsn);
        if (piece.data)
            memcpy(place, (const char *)piece.data + done, (size_t)bytes);
        else
            random_fill(&wal->random_state, place, (size_t)bytes);
        done += bytes;
        insertion->lsn += bytes;
        insertion->carry_bytes -= bytes;
    }
    return 0;
}

static int insert_locked(struct wal *wal, const struct wal_record *record, struct error *error)
{
    struct insertion insertion = {.wal = wal, .lsn = wal->inserted_lsn};
    int64_t bytes = WAL_RECORD_HEADER_BYTES;

    for (int64_t index = 0; index < record->piece_count; index++)
        bytes += record->pieces[index].bytes;
    int status = insertion.lsn % wal->config.page_bytes == 0 ? begin_page(&insertion, error) : 0;
    insertion.carry_bytes = round_up(bytes, WAL_RECORD_ALIGNMENT);

    /* Masked by its position, or a log of small records would compress. */
    uint64_t start = (uint64_t)insertion.lsn;
    uint64_t header[] = {
        htole64(((uint64_t)record->kind << 32 | (uint64_t)bytes) ^ random_mix(start)),
        htole64(record->subject ^ random_mix(start + 1)),
    };
    if (status == 0)
        status = copy_piece(&insertion, (struct wal_piece){header, sizeof header}, error);
    for (int64_t index = 0; index < record->piece_count && status == 0; index++)
        status = copy_piece(&insertion, record->pieces[index], error);
    if (status == 0)
        status = copy_piece(&insertion, (struct wal_piece){NULL, insertion.carry_bytes}, error);
    if (status == 0)
        wal->inserted_lsn = insertion.lsn;
    return status;
}

int wal_insert(struct wal *wal, const struct wal_record *record, int64_t *lsn, struct error *error)
{
    pthread_mutex_lock(&wal->insert_lock);
    bool outdated = record->imaged_lsn > 0 && record->imaged_lsn <= wal->redo_lsn;
    int status = outdated ? WAL_NEEDS_IMAGE : insert_locked(wal, record, error);
    *lsn = wal->inserted_lsn;
    pthread_mutex_unlock(&wal->insert_lock);
    if (status == 0 && record->images > 0)
        wal->images += record->images;
    return status;
}

int64_t wal_move_redo_point(struct wal *wal)
{
    pthread_mutex_lock(&wal->insert_lock);
    int64_t lsn = wal->inserted_lsn;
    wal->redo_lsn = lsn;
    pthread_mutex_unlock(&wal->insert_lock);
    return lsn;
}

int wal_insert_small(struct wal *wal, enum wal_record_kind kind, uint64_t subject, int64_t bytes,
                     int64_t *lsn, struct error *error)
{
    struct wal_piece content = {NULL, bytes - WAL_RECORD_HEADER_BYTES};
    return wal_insert(wal, &(struct wal_record){kind, subject, &content, .piece_count = 1}, lsn,
                      error);
}

/* Only other clients' commits leave the log in the middle of a page. */
static int pad_to_page(struct wal *wal, struct error *error)
{
    int64_t page_bytes = wal->config.page_bytes;
    int64_t room_bytes = round_up(wal->inserted_lsn, page_bytes) - wal->inserted_lsn;

    if (room_bytes == 0)
        return 0;
    if (room_bytes < WAL_RECORD_HEADER_BYTES)
        room_bytes += page_bytes - PAGE_HEADER_BYTES;
    struct wal_piece content = {NULL, room_bytes - WAL_RECORD_HEADER_BYTES};
    return insert_locked(
        wal, &(struct wal_record){WAL_RECORD_PADDING, 0, &content, .piece_count = 1}, error);
}

int wal_insert_pages(struct wal *wal, const void *data, int64_t pages, int64_t *lsn,
                     struct error *error)
{
    int64_t page_bytes = wal->config.page_bytes;
    struct wal_piece content = {data,
                                pages * (page_bytes - PAGE_HEADER_BYTES) - WAL_RECORD_HEADER_BYTES};

    pthread_mutex_lock(&wal->insert_lock);
    int status = pad_to_page(wal, error);
    /* An append across two segments would be two writes and two syncs. */
    if (status == 0 && wal->config.init != WAL_APPEND &&
        wal->inserted_lsn % WAL_SEGMENT_BYTES + pages * page_bytes > WAL_SEGMENT_BYTES)
        status = wal_switch_segment(wal, error);
    if (status == 0)
        status = insert_locked(
            wal, &(struct wal_record){WAL_RECORD_ROWS, 0, &content, .piece_count = 1}, error);
    *lsn = wal->inserted_lsn;
    pthread_mutex_unlock(&wal->insert_lock);
    return status;
}

int64_t wal_bytes_for(int64_t records, int64_t record_bytes, int64_t page_bytes)
{
    int64_t bytes = bounded_product(records, round_up(record_bytes, WAL_RECORD_ALIGNMENT));
    return bytes + divide_up(bytes, page_bytes - PAGE_HEADER_BYTES) * PAGE_HEADER_BYTES;
}
