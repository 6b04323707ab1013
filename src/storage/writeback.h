/*
 * Asks the kernel to start writing the pages that a process has just written, a batch at a time, so
 * that they do not all wait for the checkpoint's sync. It makes nothing durable.
 */
#pragma once

#include "src/storage/pool_write.h"

#define MOST_WRITEBACK_PAGES 256

/* Set the first, and leave the rest zero. */
struct writeback {
    int64_t batch_pages; /* 0 for never */
    int count;
    struct page_tag tags[MOST_WRITEBACK_PAGES];
};

/* Into the order of the files. It allocates nothing. */
void page_tags_sort(struct page_tag *tags, int64_t count);

MUST_CHECK int writeback_add(struct writeback *writeback, struct page_tag tag, struct error *error);

/* One call for each run of adjacent pages. */
MUST_CHECK int writeback_issue(struct writeback *writeback, struct error *error);
