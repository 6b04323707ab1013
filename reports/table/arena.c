#include "reports/table/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_BYTES (64 * 1024)
#define ALIGNMENT_BYTES 8

struct arena_block {
    struct arena_block *older;
    size_t used, capacity;
    _Alignas(ALIGNMENT_BYTES) char bytes[];
};

void *arena_array(struct arena *arena, size_t count, size_t item_bytes)
{
    size_t bytes = (size_t)round_up((int64_t)(count * item_bytes), ALIGNMENT_BYTES);
    struct arena_block *block = arena->newest;

    if (!block || block->capacity - block->used < bytes) {
        size_t capacity = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        block = calloc(1, sizeof *block + capacity);
        if (!block) {
            arena->failed = true;
            return NULL;
        }
        block->older = arena->newest;
        block->capacity = capacity;
        arena->newest = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

const char *arena_text(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    char *copy = length > 0 ? arena_array(arena, length + 1, 1) : NULL;

    return copy ? memcpy(copy, text, length + 1) : "";
}

const char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *text = length > 0 ? arena_array(arena, (size_t)length + 1, 1) : NULL;
    if (!text)
        return "";
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    arena->failed = false;
}
