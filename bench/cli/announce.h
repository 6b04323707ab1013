/* What a run says about itself on stderr: its plan beforehand, and its warnings as they arise. */
#pragma once

#include "bench/run/session.h"

/* Says how many bytes will be written to the session's target, and where. */
void announce_plan(const struct session *session, const struct plan *plan,
                   const struct request *request);

/* Explains each of the row's warnings that is not yet in `explained`, and adds it there. */
void announce_warnings(const struct result *result, unsigned *explained);
