/* What advice takes for granted, in words. */
#include <string.h>

#include "bench/advise/consultation.h"
#include "src/base/text.h"

static void assume_io_method(const struct consultation *consultation, char text[REASON_BYTES])
{
    const struct request *command = consultation->drive->command;
    struct short_text method = server_show(&consultation->server, "io_method");
    struct short_text workers = server_show(&consultation->server, "io_workers");
    int64_t most_workers = postgres_version_at(consultation->server.version)->io_workers;

    if (request_has(command, OPTION_IO_METHOD))
        text_copy(method.text, sizeof method.text,
                  option_choice(OPTION_IO_METHOD, request_value(command, OPTION_IO_METHOD)));
    if (request_has(command, OPTION_IO_WORKERS))
        workers = decimal_text(request_value(command, OPTION_IO_WORKERS), 0);
    else if (!server_find(&consultation->server, "io_workers"))
        workers = decimal_text(most_workers, 0);
    if (strcmp(method.text, "worker") == 0)
        reason_add(text, "io_method = worker with %s workers", workers.text);
    else if (method.text[0])
        reason_add(text, "io_method = %s", method.text);
}

void consultation_assumptions(const struct consultation *consultation, char text[REASON_BYTES])
{
    const struct server *server = &consultation->server;

    text_format(text, REASON_BYTES, "PostgreSQL %s%s",
                option_choice(OPTION_POSTGRES, server->version),
                consultation->version_is_assumed ? ", as neither --postgres nor --conf tells" : "");
    reason_add(text,
               server->path ? "the settings of --conf" : "default settings, as there is no --conf");
    assume_io_method(consultation, text);
    reason_add(text, "shared_buffers of %s, of which a ring gets at most an eighth",
               size_text(consultation_pool_bytes(consultation)).text);
    if (server_amount(server, "vacuum_cost_delay") == 0)
        reason_add(text, "no cost delay (autovacuum has one)");
    if (!consultation->is_thorough)
        reason_add(text, "no CPU time of PostgreSQL's own, which iobench advise does count");
    reason_add(text, "an otherwise idle server with CPU to spare");
    reason_add(text, "pages that compress like a typical table");
    reason_add(text, request_has(consultation->drive->command, OPTION_WAL_DIR)
                         ? "WAL on the device of --wal-dir"
                         : "data and WAL on this device");
}
