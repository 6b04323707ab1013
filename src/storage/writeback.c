#include "src/storage/writeback.h"

#include <fcntl.h>

static bool is_before(struct page_tag left, struct page_tag right)
{
    if (left.relation != right.relation)
        return left.relation->number < right.relation->number;
    return left.page_number < right.page_number;
}

/* A Shell sort, because qsort takes memory for a large array. */
void page_tags_sort(struct page_tag *tags, int64_t count)
{
    for (int64_t gap = count; gap > 1;) {
        gap = larger(1, gap * 5 / 11);
        for (int64_t next = gap; next < count; next++) {
            struct page_tag tag = tags[next];
            int64_t place = next;
            for (; place >= gap && is_before(tag, tags[place - gap]); place -= gap)
                tags[place] = tags[place - gap];
            tags[place] = tag;
        }
    }
}

int writeback_add(struct writeback *writeback, struct page_tag tag, struct error *error)
{
    if (writeback->batch_pages == 0 || tag.relation->file.direct_alignment_bytes > 0)
        return 0;
    writeback->tags[writeback->count++] = tag;
    return writeback->count < writeback->batch_pages ? 0 : writeback_issue(writeback, error);
}

int writeback_issue(struct writeback *writeback, struct error *error)
{
    const struct page_tag *tags = writeback->tags;
    int status = 0;

    page_tags_sort(writeback->tags, writeback->count);
    for (int first = 0, end = 1; first < writeback->count && status == 0; first = end++) {
        struct relation *relation = tags[first].relation;
        int64_t page_bytes = relation->format.page_bytes;
        while (end < writeback->count && tags[end].relation == relation &&
               tags[end].page_number <= tags[end - 1].page_number + 1)
            end++;
        int64_t pages = tags[end - 1].page_number + 1 - tags[first].page_number;
        status =
            file_write_back(&relation->file, pages * page_bytes,
                            tags[first].page_number * page_bytes, SYNC_FILE_RANGE_WRITE, error);
    }
    writeback->count = 0;
    return status;
}
