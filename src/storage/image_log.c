#include "src/storage/image_log.h"

#include <endian.h>
#include <stdlib.h>

int image_log_open(struct image_log *log, struct wal *wal, enum compression compression,
                   int64_t most_pages, struct error *error)
{
    int64_t page_bytes = wal->config.page_bytes;

    log->wal = wal;
    log->headers = calloc((size_t)most_pages, sizeof *log->headers);
    log->pieces = calloc((size_t)most_pages * 2, sizeof *log->pieces);
    if (!log->headers || !log->pieces)
        return error_no_memory(error, "page images");
    int status = codec_open(&log->codec, compression, page_bytes, error);
    if (status == 0 && compression != COMPRESSION_NONE)
        status = memory_map(&log->compressed, most_pages * codec_output_bytes(page_bytes),
                            "compressed page images", error);
    return status;
}

int image_log_insert(struct image_log *log, const char *pages, int64_t first_page,
                     int64_t page_count, int64_t image_bytes, int64_t *lsn, struct error *error)
{
    char *output = log->compressed.start;

    for (int64_t index = 0; index < page_count; index++) {
        struct wal_piece image = {pages + index * log->wal->config.page_bytes, image_bytes};
        int64_t bytes = codec_compress(&log->codec, image.data, image_bytes, output);
        if (bytes > 0) {
            image = (struct wal_piece){output, bytes};
            output += bytes;
        }
        log->headers[index] =
            (struct image_header){htole64((uint64_t)(first_page + index)),
                                  htole32((uint32_t)image.bytes), htole32((uint32_t)image_bytes)};
        log->pieces[2 * index] = (struct wal_piece){&log->headers[index], sizeof *log->headers};
        log->pieces[2 * index + 1] = image;
    }
    struct wal_record record = {WAL_RECORD_IMAGES, (uint64_t)first_page, log->pieces,
                                2 * page_count};
    return wal_insert(log->wal, &record, lsn, error);
}

void image_log_close(struct image_log *log)
{
    codec_close(&log->codec);
    memory_unmap(&log->compressed);
    free(log->headers);
    free(log->pieces);
    *log = (struct image_log){0};
}
