/* The cases of a run without --pattern: a short look at each question that the target allows. */
#pragma once

#include "bench/run/session.h"

/* Options in the request win over the tour's own. */
MUST_CHECK int tour_expand(struct case_list *list, const struct session *session,
                           const struct request *request, struct error *error);
