#include "src/storage/wal_reader.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>

#include "src/base/random.h"

int wal_reader_open(struct wal_reader *reader, const struct wal *wal, int64_t lsn,
                    struct error *error)
{
    *reader = (struct wal_reader){wal, .file.fd = -1, .segment = -1, .page_lsn = -1, .lsn = lsn};
    return memory_map(&reader->page, wal->config.page_bytes, "a page of WAL", error);
}

/* Returns 1, 0 if the log ends before that page, or -errno. */
static int read_page(struct wal_reader *reader, int64_t page_lsn, struct error *error)
{
    const struct wal *wal = reader->wal;
    const struct wal_page_header *header = (struct wal_page_header *)reader->page.start;
    int64_t segment = (page_lsn - wal->start_lsn) / WAL_SEGMENT_BYTES;
    int status = 0;

    if (segment >= wal->files.end_segment)
        return 0;
    if (segment != reader->segment) {
        struct place place = wal_files_segment(&wal->files, reader->segment = segment);
        file_close(&reader->file);
        status = file_open(&reader->file, &place, O_RDONLY, error);
    }
    if (status == 0)
        status = file_read(&reader->file, reader->page.start, wal->config.page_bytes,
                           page_lsn % WAL_SEGMENT_BYTES, error);
    if (status < 0)
        return status;
    reader->page_lsn = page_lsn;
    reader->read_bytes += wal->config.page_bytes;
    return le64toh(header->magic) == WAL_MAGIC && le64toh(header->lsn) == (uint64_t)page_lsn;
}

/* Moves on to the next byte of a record. Returns as read_page does. */
static int pass_page_header(struct wal_reader *reader, struct error *error)
{
    int64_t page_lsn = round_down(reader->lsn, reader->wal->config.page_bytes);

    if (reader->lsn == page_lsn)
        reader->lsn += sizeof(struct wal_page_header);
    return page_lsn == reader->page_lsn ? 1 : read_page(reader, page_lsn, error);
}

/* `output` may be NULL. Returns as read_page does. */
static int take_bytes(struct wal_reader *reader, char *output, int64_t bytes, struct error *error)
{
    const struct wal_page_header *header = (struct wal_page_header *)reader->page.start;

    for (int64_t done = 0; done < bytes;) {
        int status = pass_page_header(reader, error);
        if (status <= 0)
            return status;
        int64_t offset = reader->lsn - reader->page_lsn;
        int64_t used_bytes = smaller(le32toh(header->used_bytes), reader->wal->config.page_bytes);
        int64_t part = smaller(bytes - done, used_bytes - offset);
        if (part <= 0)
            return 0;
        if (output)
            memcpy(output + done, reader->page.start + offset, (size_t)part);
        done += part;
        reader->lsn += part;
    }
    return 1;
}

int wal_reader_next(struct wal_reader *reader, struct read_record *record, int64_t room_bytes,
                    struct error *error)
{
    uint64_t header[2];

    int status = pass_page_header(reader, error);
    uint64_t start = (uint64_t)reader->lsn;
    if (status > 0)
        status = take_bytes(reader, (char *)header, sizeof header, error);
    if (status <= 0)
        return status;
    uint64_t first = le64toh(header[0]) ^ random_mix(start);
    int64_t bytes = (int64_t)(uint32_t)first - WAL_RECORD_HEADER_BYTES;
    if (first >> 32 == 0 || first >> 32 >= WAL_RECORD_KIND_END || bytes < 0)
        return 0;
    record->kind = (enum wal_record_kind)(first >> 32);
    record->subject = le64toh(header[1]) ^ random_mix(start + 1);
    record->content_bytes = smaller(bytes, room_bytes);

    status = take_bytes(reader, record->content, record->content_bytes, error);
    if (status > 0)
        status = take_bytes(reader, NULL,
                            round_up(bytes, WAL_RECORD_ALIGNMENT) - record->content_bytes, error);
    record->lsn = reader->lsn;
    return status;
}

void wal_reader_close(struct wal_reader *reader)
{
    file_close(&reader->file);
    memory_unmap(&reader->page);
}
