/* Any bytes as a profile. One that is accepted must grant nothing, and expand into cases. */
#include "bench/qualify/profile.h"

#include <string.h>

#include "src/settings/cases.h"
#include "tests/fuzz/fuzz.h"

static void check_request(const struct request *request)
{
    static const enum option_id forbidden[] = {OPTION_DESTROY_DATA, OPTION_WAL_DIR, OPTION_CSV,
                                               OPTION_INTERVALS,    OPTION_ADVICE,  OPTION_HTML};
    struct case_list list = {0};
    struct error error = {0};

    for (size_t index = 0; index < COUNT_OF(forbidden); index++)
        REQUIRE(!request_has(request, forbidden[index]));
    require_verdict(cases_expand(&list, request, &error), &error);
    cases_free(&list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile profile;
    struct error error = {0};

    int status = profile_parse(&profile, "input", data, size, &error);
    require_verdict(status, &error);
    if (status < 0) {
        REQUIRE(strstr(error.message, "input"));
        return 0;
    }
    for (int index = 0; index < profile.check_count; index++)
        check_request(&profile.checks[index]->request);
    profile_free(&profile);
    return 0;
}
