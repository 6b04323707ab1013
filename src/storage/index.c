#include "src/storage/index.h"

#include <string.h>

#include "src/storage/page.h"

/*
 * The body starts with a salt and the number of entries. Each entry is a tuple id of six bytes,
 * masked by the salt and its position so that the page stays incompressible. The rest stands for
 * the keys.
 */
struct index_body {
    uint64_t salt;
    uint64_t entry_count;
    unsigned char entries[];
};

#define ENTRY_BYTES 6

static int64_t most_entries(int64_t page_bytes)
{
    return (page_bytes - PAGE_OVERHEAD_BYTES - (int64_t)sizeof(struct index_body)) / ENTRY_BYTES;
}

static uint64_t mask_of(const struct index_body *body, int64_t position)
{
    return body->salt * (uint64_t)(2 * position + 1) >> 16;
}

static uint64_t get_entry(const struct index_body *body, int64_t position)
{
    uint32_t page;
    uint16_t row;

    memcpy(&page, body->entries + position * ENTRY_BYTES, sizeof page);
    memcpy(&row, body->entries + position * ENTRY_BYTES + sizeof page, sizeof row);
    return ((uint64_t)page << 16 | row) ^ mask_of(body, position);
}

static void set_entry(struct index_body *body, int64_t position, uint64_t id)
{
    uint64_t masked = id ^ mask_of(body, position);
    uint32_t page = (uint32_t)(masked >> 16);
    uint16_t row = (uint16_t)masked;

    memcpy(body->entries + position * ENTRY_BYTES, &page, sizeof page);
    memcpy(body->entries + position * ENTRY_BYTES + sizeof page, &row, sizeof row);
}

int64_t index_fewest_pages(int64_t rows, int64_t page_bytes)
{
    return divide_up(rows, most_entries(page_bytes));
}

void index_layout_init(struct index_layout *layout, struct index_config config)
{
    layout->config = config;
    permutation_init(&layout->order, config.rows, config.seed);
}

void index_furnish(void *context, void *page, int64_t page_number)
{
    const struct index_layout *layout = context;
    const struct index_config *config = &layout->config;
    struct index_body *body = (struct index_body *)page_body(page);
    /* The first pages take one more each, until the remainder is used up. */
    int64_t remainder = config->rows % config->pages;
    int64_t leaf = page_number % config->pages;
    int64_t first = leaf * (config->rows / config->pages) + smaller(leaf, remainder);
    int64_t count = config->rows / config->pages + (leaf < remainder);

    body->salt = random_mix(body->salt + (uint64_t)page_number);
    body->entry_count = (uint64_t)count;
    for (int64_t position = 0; position < count; position++) {
        int64_t row =
            config->shuffled ? permutation_at(&layout->order, first + position) : first + position;
        set_entry(
            body, position,
            (uint64_t)(row / config->rows_per_page << 16 | (row % config->rows_per_page + 1)));
    }
}

int64_t index_entry_count(void *page, int64_t page_bytes)
{
    const struct index_body *body = (struct index_body *)page_body(page);

    /* The count came from the disk, and may not have been verified. */
    return clamp((int64_t)body->entry_count, 0, most_entries(page_bytes));
}

int64_t index_remove_dead(void *page, int64_t page_bytes, const struct dead_store *store)
{
    struct index_body *body = (struct index_body *)page_body(page);
    int64_t count = index_entry_count(page, page_bytes);
    int64_t kept = 0;

    for (int64_t position = 0; position < count; position++) {
        uint64_t id = get_entry(body, position);
        if (!store->methods->contains(store, (uint32_t)(id >> 16), (uint16_t)id))
            set_entry(body, kept++, id);
    }
    body->entry_count = (uint64_t)kept;
    return count - kept;
}
