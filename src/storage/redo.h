/*
 * The changes that transactions make, in a form that can be made again from the log. A page either
 * counts the updates that it has had, or lists transactions: so recovery can show that none is
 * lost.
 */
#pragma once

#include "src/storage/page.h"

enum redo_action {
    REDO_SET_COUNT,
    REDO_BEGIN_LIST, /* on a new page */
    REDO_ADD_TO_LIST,
};

/* Starts the content of a record. An image_header and the image may follow. */
struct redo_note {
    uint64_t checksum; /* of the rest, the page number and any image: it finds a torn record */
    uint64_t value;
    uint32_t relation; /* its number */
    uint32_t action;
};

struct listed_page {
    int64_t count;
    uint64_t values[];
};

static inline struct listed_page *redo_list_of(void *page)
{
    return (struct listed_page *)page_body(page);
}

/* The updates since `start_lsn`. Tables serve one run after another, and each counts from 0. */
int64_t redo_count_of(void *page, int64_t start_lsn);

void redo_apply(const struct redo_note *note, void *page);

uint64_t redo_checksum(const struct redo_note *note, uint64_t page_number, const void *image,
                       int64_t image_bytes);
