/* A report's findings, in a few sentences. None states a difference that noise could explain. */
#pragma once

#include "reports/analysis/digest.h"

struct sentences headlines_find(struct digest *digest);

/* Such as "Of 200 drives, 2 fail and 198 pass". Empty if there are no verdicts. */
const char *headline_of_verdicts(struct digest *digest);
