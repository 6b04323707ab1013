#include "src/storage/redo.h"

#include <xxhash.h>

#include "src/base/random.h"

int64_t redo_count_of(void *page, int64_t start_lsn)
{
    return page_lsn(page) > start_lsn ? redo_list_of(page)->count : 0;
}

void redo_apply(const struct redo_note *note, void *page)
{
    struct listed_page *list = redo_list_of(page);

    if (note->action == REDO_SET_COUNT) {
        list->count = (int64_t)note->value;
        return;
    }
    if (note->action == REDO_BEGIN_LIST)
        list->count = 0;
    list->values[list->count++] = note->value;
}

uint64_t redo_checksum(const struct redo_note *note, uint64_t page_number, const void *image,
                       int64_t image_bytes)
{
    uint64_t subject = random_mix((uint64_t)note->relation << 32 | note->action) + page_number;

    return XXH3_64bits_withSeed(image, (size_t)image_bytes, random_mix(subject) ^ note->value);
}
