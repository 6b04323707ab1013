/* Committing clients: their timetable, and the threads that commit beside another pattern. */
#pragma once

#include "src/base/thread.h"
#include "src/settings/settings.h"

struct trial;

/* When a client's commit number `count` is due, after the start. The clients take it in turns. */
int64_t client_due_ns(const struct settings *settings, int64_t client, int64_t count);

/* What its commit record says. */
static inline uint64_t client_subject(int64_t client, int64_t count)
{
    return (uint64_t)client << 48 | (uint64_t)count;
}

/* Start with {0}. */
struct bystanders {
    struct bystander *members;
    int64_t count;
};

/* Call bystanders_stop even if this fails. A bystander's own failure fails the trial. */
MUST_CHECK int bystanders_start(struct bystanders *bystanders, struct trial *trial,
                                struct error *error);
void bystanders_stop(struct bystanders *bystanders);
