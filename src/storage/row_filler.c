#include "src/storage/row_filler.h"

#include <string.h>

#include "src/base/macros.h"
#include "src/base/random.h"

#define WORD_BYTES 8

/* An order line: a header that hardly changes, keys that count up, and a few free fields. */
struct order_line {
    uint32_t transaction, deleted_by;
    uint32_t page_number;
    uint16_t slot, flags;
    uint64_t key;
    uint64_t created_us;
    uint32_t customer, amount;
    char note[3][WORD_BYTES];
};

static const char words[][WORD_BYTES + 1] = {
    "pending ", "shipped ", "returned", "standard", "express ", "fragile ", "invoice ", "prepaid ",
    "northern", "southern", "harbour ", "airport ", "weekday ", "weekend ", "morning ", "evening ",
};

void rows_fill(char *body, size_t bytes, int64_t page_number, uint64_t *random_state)
{
    struct order_line row = {
        .transaction = (uint32_t)random_next(random_state),
        .page_number = (uint32_t)page_number,
        .flags = 0x0902,
        .key = (uint64_t)page_number * (bytes / sizeof row),
        .created_us = random_next(random_state) >> 14,
    };

    for (size_t done = 0; done < bytes; done += sizeof row) {
        uint64_t dice = random_next(random_state);
        row.slot++;
        row.key++;
        row.created_us += dice & 0xfff;
        row.customer = (dice >> 12) & 0xffff;
        row.amount = (dice >> 28) & 0x3ff;
        dice >>= 38;
        for (size_t word = 0; word < COUNT_OF(row.note); word++, dice /= COUNT_OF(words))
            memcpy(row.note[word], words[dice % COUNT_OF(words)], WORD_BYTES);
        memcpy(body + done, &row, bytes - done < sizeof row ? bytes - done : sizeof row);
    }
}
