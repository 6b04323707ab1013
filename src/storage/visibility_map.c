#include "src/storage/visibility_map.h"

#include "src/base/macros.h"

struct visibility_map visibility_map_of(int64_t pages, int64_t visible_pages, bool spread)
{
    int64_t other_pages = pages - visible_pages;
    int64_t groups = spread ? smaller(other_pages, visible_pages / SHORTEST_SKIP_PAGES) : 1;

    return (struct visibility_map){visible_pages, other_pages, larger(1, groups)};
}

int64_t visibility_other_page(const struct visibility_map *map, int64_t number)
{
    int64_t group = number * map->groups / map->other_pages;
    return number + map->visible_pages * (group + 1) / map->groups;
}

int64_t visibility_others_before(const struct visibility_map *map, int64_t page)
{
    int64_t low = clamp(page - map->visible_pages, 0, map->other_pages);
    int64_t high = map->groups == 1 ? low : map->other_pages;

    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (visibility_other_page(map, middle) < page)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t visibility_end_page(const struct visibility_map *map)
{
    return map->visible_pages + divide_up((map->groups - 1) * map->other_pages, map->groups);
}
