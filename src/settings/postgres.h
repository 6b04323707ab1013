/* PostgreSQL's own constants that the defaults, the patterns and the advice must agree on. */
#pragma once

#define RING_CAP_DIVISOR 8         /* a ring is at most this part of shared_buffers */
#define TRUNCATION_WINDOW_PAGES 32 /* of the backward scan */
#define IO_CONCURRENCY 16          /* effective_ and maintenance_io_concurrency in 18 */
