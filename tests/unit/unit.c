#include "tests/unit/unit.h"

#include <string.h>

#include "src/base/text.h"

int expand_line(struct case_list *list, const char *line, struct error *error)
{
    static struct request request;
    static char words[1024];
    char *rest = words;
    int status = 0;

    memset(&request, 0, sizeof request);
    assert_true(text_copy(words, sizeof words, line));
    for (char *word; status == 0 && (word = strsep(&rest, " "));) {
        enum option_id id = option_find(strsep(&word, "="));
        assert_true(id < OPTION_COUNT);
        status = request_set(&request, id, word, error);
    }
    return status < 0 ? status : cases_expand(list, &request, error);
}

struct settings settings_from(const char *line)
{
    struct case_list list = {0};
    struct error error = {0};

    assert_int_equal(expand_line(&list, line, &error), 0);
    assert_int_equal(list.count, 1);
    struct settings settings = list.cases ? list.cases[0].settings : (struct settings){0};
    cases_free(&list);
    return settings;
}
