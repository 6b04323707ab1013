#include "src/storage/stamp.h"

#include <endian.h>
#include <string.h>

#include "src/base/random.h"

/* The offset is hidden under the key, so that no bytes are the same in two runs, or mostly zero. */
static uint64_t mask_of(uint64_t first_word, uint64_t key)
{
    return random_mix(first_word ^ key);
}

static void make_stamp(uint64_t key, char *data, int64_t offset_bytes)
{
    uint64_t state = random_mix(random_mix(key) + (uint64_t)offset_bytes);
    uint64_t words[2];

    random_fill(&state, data, STAMP_BYTES);
    memcpy(words, data, sizeof words);
    words[1] = htole64((uint64_t)offset_bytes ^ mask_of(le64toh(words[0]), key));
    memcpy(data, words, sizeof words);
}

void stamps_make(uint64_t key, char *data, int64_t bytes, int64_t offset_bytes)
{
    for (int64_t done = 0; done < bytes; done += STAMP_BYTES)
        make_stamp(key, data + done, offset_bytes + done);
}

int64_t stamp_origin(uint64_t key, const char *data)
{
    char expected[STAMP_BYTES];
    uint64_t words[2];

    memcpy(words, data, sizeof words);
    int64_t offset_bytes = (int64_t)(le64toh(words[1]) ^ mask_of(le64toh(words[0]), key));
    if (offset_bytes < 0)
        return NOT_A_STAMP;
    make_stamp(key, expected, offset_bytes);
    return memcmp(data, expected, STAMP_BYTES) == 0 ? offset_bytes : NOT_A_STAMP;
}
