/* What the actors of a round share, beside the WAL: the pool, and the relations in it. */
#pragma once

#include "bench/actors/needs.h"
#include "bench/actors/trial.h"

#define MOST_RELATIONS 48

/* The pool, if the case's plan has buffers. A failure leaves nothing to close. */
MUST_CHECK int stage_open(struct trial *trial, const struct needs *needs, struct error *error);

/* Opens a relation until the round ends. `flags` are open's. Only before the cast opens. */
MUST_CHECK int stage_add_relation(struct trial *trial, enum relation_role role,
                                  const struct heap *heap, int flags, struct error *error);

/* The first relation of that role, or NULL. Those of one role follow each other. */
struct relation *stage_relation(const struct trial *trial, enum relation_role role);

/* Drops what is dirty in the pool. Harmless if the stage is not open. */
MUST_CHECK int stage_close(struct trial *trial, struct error *error);

/* Buffers beyond one for every page would never be used, so they are never allocated. */
int64_t stage_buffer_count(const struct settings *settings, const struct needs *needs);
