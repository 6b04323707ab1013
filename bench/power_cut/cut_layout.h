/*
 * What a power-cut test writes, and where. Write 0 fills the region. Writes 1, 2, 3, ... are one
 * page each, and step round it by a fixed stride, so that the number of the last one says what
 * every page must hold: neither the writer nor the check keeps a table.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CUT_SECTOR_BYTES 512

/* The batches in flight at a cut are excused, so they must be a small part of the region. */
#define FEWEST_BATCHES_IN_REGION 8

struct cut_layout {
    int64_t run; /* when it began, in microseconds since 1970 */
    int64_t offset_bytes, page_bytes, pages;
    int64_t batch_pages; /* writes before each sync */
};

/* From the page of one write to that of the next. Write 1 goes to page 0. */
int64_t cut_stride_pages(const struct cut_layout *layout);

/* From the first write of one page to that of the next page, modulo the pages. */
int64_t cut_stride_writes(const struct cut_layout *layout);

/* What each sector says about itself. */
struct cut_stamp {
    int64_t run, offset_bytes, write;
};

/* Fills whole sectors. The stamp is that of the first. */
void cut_stamp_sectors(char *buffer, int64_t bytes, struct cut_stamp stamp);

/* False unless it is a sound sector of some run. */
bool cut_stamp_read(const char *sector, struct cut_stamp *stamp);
