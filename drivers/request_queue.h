/* A first-in, first-out list of requests, linked through the requests themselves. */
#pragma once

#include "drivers/driver.h"

struct request_queue {
    struct driver_request *first, *last;
};

static inline void request_queue_push(struct request_queue *queue, struct driver_request *request)
{
    request->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = request;
    queue->last = request;
}

/* NULL if it is empty. */
static inline struct driver_request *request_queue_pop(struct request_queue *queue)
{
    struct driver_request *request = queue->first;

    if (request)
        queue->first = request->next;
    return request;
}
