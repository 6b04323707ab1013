/*
 * A comma parts the values of a list, but people also write it in 2,000 and in 0,5ms. These find
 * the texts that can be read in two ways.
 */
#pragma once

#include "src/settings/request.h"

/* Refuses a text that makes sense only with a separator of thousands or a decimal comma. */
MUST_CHECK int separators_check(enum option_id id, const char *text, struct error *error);

/* Fills entry->doubt if the text, which was parsed into it, might have been meant otherwise. */
void separators_doubt(enum option_id id, const char *text, struct request_entry *entry);
