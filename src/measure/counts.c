#include "src/measure/counts.h"

void pool_stats_add(struct pool_stats *into, const struct pool_stats *from)
{
    for (int role = 0; role < RELATION_COUNT; role++) {
        into->hits[role] += from->hits[role];
        into->reads[role] += from->reads[role];
        into->writes[role] += from->writes[role];
    }
    for (int writer = 0; writer < WRITER_COUNT; writer++)
        into->writes_by[writer] += from->writes_by[writer];
    into->evictions += from->evictions;
    into->evict_writes += from->evict_writes;
    into->stalls += from->stalls;
    into->stall_ns += from->stall_ns;
}

void wal_stats_add(struct wal_stats *into, const struct wal_stats *from)
{
    into->inserted_bytes += from->inserted_bytes;
    into->written_bytes += from->written_bytes;
    histogram_merge(&into->writes, &from->writes);
    histogram_merge(&into->syncs, &from->syncs);
    into->segments_made += from->segments_made;
    into->images += from->images;
}
