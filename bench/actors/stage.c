#include "bench/actors/stage.h"

#include <assert.h>
#include <stdlib.h>

#define SPARE_BUFFERS 16

int64_t stage_buffer_count(const struct settings *settings, const struct needs *needs)
{
    return needs->pool_pages > 0 ? smaller(settings->pool_pages, needs->pool_pages + SPARE_BUFFERS)
                                 : 0;
}

int stage_open(struct trial *trial, const struct needs *needs, struct error *error)
{
    int64_t buffer_count = stage_buffer_count(trial->settings, needs);

    if (buffer_count == 0)
        return 0;
    trial->relations = calloc(MOST_RELATIONS, sizeof *trial->relations);
    if (!trial->relations)
        return error_no_memory(error, "relations");
    int status =
        pool_open(&trial->pool, pool_config_of(trial->settings, buffer_count), trial->wal, error);
    return status < 0 ? first_failure(status, stage_close(trial, error)) : 0;
}

int stage_add_relation(struct trial *trial, enum relation_role role, const struct heap *heap,
                       int flags, struct error *error)
{
    const struct settings *settings = trial->settings;
    struct relation *relation = &trial->relations[trial->relation_count];

    assert(trial->relation_count < MOST_RELATIONS);
    relation->role = role;
    relation->number = trial->relation_count;
    relation->format = heap->format;
    relation->verify = settings->verify;
    relation->logged = trial->wal && (role == RELATION_CLIENTS || settings_log_pages(settings));
    int status =
        file_open_for_case(&relation->file, &heap->place, flags, access_of(settings), error);
    trial->relation_count += status == 0;
    return status;
}

struct relation *stage_relation(const struct trial *trial, enum relation_role role)
{
    for (int index = 0; index < trial->relation_count; index++)
        if (trial->relations[index].role == role)
            return &trial->relations[index];
    return NULL;
}

int stage_close(struct trial *trial, struct error *error)
{
    int status = pool_close(trial->pool, !trial->reads_may_be_in_flight, error);

    for (int index = 0; index < trial->relation_count; index++) {
        struct file *file = &trial->relations[index].file;
        if (file->writable)
            status = first_failure(status, file_finish(file, error));
        file_close(file);
    }
    free(trial->relations);
    trial->pool = NULL;
    trial->relations = NULL;
    trial->relation_count = 0;
    return status;
}
