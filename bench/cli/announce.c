#include "bench/cli/announce.h"

#include <inttypes.h>

#include "bench/cli/console.h"
#include "src/base/text.h"

static void describe_writes(char *text, size_t size, const struct session *session,
                            const struct plan *plan)
{
    const char *path = session_target(session)->path;
    struct short_text bytes = size_bound_text(plan->write_bytes);

    if (plan->write_bytes == 0 && plan->wal_write_bytes == 0)
        text_format(text, size, "Reading \"%s\"; nothing will be written", path);
    else if (plan->write_bytes == 0)
        text_format(text, size, "Writing nothing to \"%s\"", path);
    else if (session_kind(session) == SESSION_DEVICE)
        text_format(text, size,
                    "OVERWRITING the device \"%s\" from byte %" PRId64 " to %" PRId64
                    " with up to %s",
                    path, plan->start_bytes, plan->end_bytes, bytes.text);
    else if (session_kind(session) == SESSION_HEAP_FILE)
        text_format(text, size, "Writing up to %s to the heap \"%s\"%s", bytes.text, path,
                    plan->space_bytes > 0 ? " and scratch files beside it" : "");
    else
        text_format(text, size, "Writing up to %s to scratch files in \"%s\"", bytes.text, path);
    if (plan->space_bytes > 0)
        text_append(text, size, " (%s of space)", size_bound_text(plan->space_bytes).text);
}

void announce_plan(const struct session *session, const struct plan *plan,
                   const struct request *request)
{
    int64_t budget_bytes = request_value(request, OPTION_MAX_WRITE);
    char text[4096];

    describe_writes(text, sizeof text, session, plan);
    for (size_t index = 0; index < COUNT_OF(plan->wal_folders); index++) {
        const struct wal_folder_plan *share = &plan->wal_folders[index];
        if (share->write_bytes > 0)
            text_append(text, sizeof text, ", and up to %s of WAL in \"%s\" (%s of space)",
                        size_bound_text(share->write_bytes).text, share->path,
                        size_bound_text(share->space_bytes).text);
    }
    if (plan->open_ended)
        text_append(text, sizeof text,
                    ", and more for as long as --min-time, --ramp or the clients go on");
    if (budget_bytes > 0 &&
        (plan->open_ended || plan->write_bytes + plan->wal_write_bytes > budget_bytes))
        text_append(text, sizeof text, "; --max-write ends it at %s", size_text(budget_bytes).text);
    console_note("%s%s.", request_value(request, OPTION_DRY_RUN) ? "Without --dry-run: " : "",
                 text);
}

void announce_warnings(const struct result *result, unsigned *explained)
{
    /* Whoever asks for a warm cache needs no warning that it was one. The row still says so. */
    unsigned expected = result->settings.cache == CACHE_WARM ? WARNING_BIT(WARNING_CACHED) : 0;
    unsigned fresh = result->status == STATUS_OK ? result->warnings & ~*explained & ~expected : 0;

    for (enum warning warning = 0; warning < WARNING_COUNT; warning++)
        if (fresh & WARNING_BIT(warning))
            console_warn("%s: %s: %s", result->target, warning_texts[warning].code,
                         result_warning_words(result, warning).text);
    *explained |= fresh;
}
