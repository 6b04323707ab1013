/* Which pages of a heap are all-visible, so that a vacuum skips them. Pages count from 0. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* PostgreSQL reads a shorter run anyway, to keep the kernel reading ahead. */
#define SHORTEST_SKIP_PAGES 32

/* The heap is `groups` times a run of visible pages and then a run of others. */
struct visibility_map {
    int64_t visible_pages, other_pages;
    int64_t groups;
};

/* The visible pages come first, or are `spread` in as many runs as can be skipped. */
struct visibility_map visibility_map_of(int64_t pages, int64_t visible_pages, bool spread);

/* How many pages before this one are not visible. */
int64_t visibility_others_before(const struct visibility_map *map, int64_t page);

/* The page of the other one with that number. */
int64_t visibility_other_page(const struct visibility_map *map, int64_t number);

/* One past the last visible page. */
int64_t visibility_end_page(const struct visibility_map *map);
