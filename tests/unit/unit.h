/* cmocka, with the headers that it needs before it, and settings from one line. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "src/settings/cases.h"

/* Expands a line such as "pattern=ring ring=1MB,2MB". Returns 0 or -errno. */
int expand_line(struct case_list *list, const char *line, struct error *error);

/* The only case of such a line. */
struct settings settings_from(const char *line);
