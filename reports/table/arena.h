/* Many small allocations that are freed together. Start with {0}. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "src/base/macros.h"

struct arena {
    struct arena_block *newest;
    bool failed; /* stays set, so that a builder may check once, at its end */
};

/* Zeroed memory for `count` items, or NULL. */
void *arena_array(struct arena *arena, size_t count, size_t item_bytes);

/* These two return "" when memory runs out. */
const char *arena_text(struct arena *arena, const char *text);
const char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

void arena_free(struct arena *arena);
