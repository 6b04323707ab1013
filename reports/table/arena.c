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

void (*arena_on_exhaustion)(void);

void *arena_try(struct arena *arena, size_t bytes)
{
    struct arena_block *block = arena->newest;

    bytes = (size_t)round_up((int64_t)bytes, ALIGNMENT_BYTES);
    if (!block || block->capacity - block->used < bytes) {
        size_t capacity = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        block = calloc(1, sizeof *block + capacity);
        if (!block)
            return NULL;
        block->older = arena->newest;
        block->capacity = capacity;
        arena->newest = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

void *arena_array(struct arena *arena, size_t count, size_t item_bytes)
{
    void *memory = arena_try(arena, count * item_bytes);

    if (memory)
        return memory;
    if (arena_on_exhaustion)
        arena_on_exhaustion();
    abort();
}

const char *arena_text(struct arena *arena, const char *text)
{
    size_t length = strlen(text);

    return length > 0 ? memcpy(arena_array(arena, length + 1, 1), text, length + 1) : "";
}

const char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *text = arena_array(arena, (size_t)length + 1, 1);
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
}
