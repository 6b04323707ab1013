#include "src/measure/zones.h"

#include <stdlib.h>

/* A zone's neighbours lie within this part of the region on either side. */
#define REACH_DIVISOR 4
/* Their median moves slowly, so it is found afresh only this often. */
#define MEDIANS 32
#define FEWEST_NEIGHBOURS 4

int zones_open(struct zones *zones, int64_t start_bytes, int64_t end_bytes, int64_t request_bytes,
               struct error *error)
{
    start_bytes = round_down(start_bytes, request_bytes);
    int64_t zone_bytes = round_up(divide_up(end_bytes - start_bytes, MOST_ZONES), request_bytes);
    int count = (int)divide_up(end_bytes - start_bytes, zone_bytes);

    *zones =
        (struct zones){start_bytes, zone_bytes, count, calloc((size_t)count, sizeof *zones->list),
                       calloc((size_t)count, sizeof *zones->scrap)};
    if (zones->list && zones->scrap)
        return 0;
    zones_close(zones);
    return error_no_memory(error, "the zones");
}

void zones_record(struct zones *zones, int64_t offset_bytes, int64_t bytes, int64_t duration_ns,
                  bool blank)
{
    struct zone *zone = &zones->list[(offset_bytes - zones->start_bytes) / zones->zone_bytes];

    zone->sum_ns += (float)duration_ns;
    zone->bytes += (float)bytes;
    zone->written |= !blank;
}

static int by_size(const void *left, const void *right)
{
    return (*(const float *)left > *(const float *)right) -
           (*(const float *)left < *(const float *)right);
}

/* 0 if too few were timed. */
static float median_ns_per_byte(struct zones *zones, int64_t first, int64_t end, bool written)
{
    size_t count = 0;

    for (int64_t index = larger(0, first); index < smaller(end, zones->count); index++)
        if (zones->list[index].bytes > 0 && zones->list[index].written == written)
            zones->scrap[count++] = zones->list[index].sum_ns / zones->list[index].bytes;
    qsort(zones->scrap, count, sizeof *zones->scrap, by_size);
    return count < FEWEST_NEIGHBOURS ? 0 : zones->scrap[(count - 1) / 2];
}

void zones_compare(struct zones *zones)
{
    int64_t step = divide_up(zones->count, MEDIANS);
    int64_t span = 2 * larger(zones->count / REACH_DIVISOR, FEWEST_NEIGHBOURS) + step;
    float usual[2] = {0};

    for (int index = 0; index < zones->count; index++) {
        if (index % step == 0) {
            /* Near an end, the neighbours that are missing come from the other side. */
            int64_t first = clamp(index + step / 2 - span / 2, 0, zones->count - span);
            for (int written = 0; written < 2; written++)
                usual[written] = median_ns_per_byte(zones, first, first + span, written);
        }
        zones->list[index].usual_ns_per_byte = usual[zones->list[index].written];
    }
}

double zones_slowdown(const struct zones *zones, int zone)
{
    const struct zone *one = &zones->list[zone];

    if (one->bytes == 0 || one->usual_ns_per_byte == 0)
        return 0;
    return (double)(one->sum_ns / one->bytes / one->usual_ns_per_byte);
}

void zones_close(struct zones *zones)
{
    free(zones->list);
    free(zones->scrap);
    *zones = (struct zones){0};
}
