/* What to say of a word that iobench lacks: it is mistyped, or PostgreSQL's, fio's or pgbench's. */
#pragma once

#include "src/settings/options.h"

/*
 * Words a hint for an unknown option of those commands, such as "did you mean --pattern?". With
 * `as_key` it quotes a profile's key. False, and no text, if nothing comes near.
 */
bool hint_for_option(const char *name, unsigned commands, bool as_key, char *buffer, size_t size);

/* Our word for another tool's value of the option, or our column for its figure. Or NULL. */
const char *hint_for_word(enum option_id id, const char *word);
const char *hint_for_figure(const char *name);
