#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/qualify/device_class.h"
#include "bench/qualify/thorough.h"
#include "bench/qualify/titles.h"
#include "src/base/random.h"
#include "src/base/text.h"
#include "src/host/identity/health_smartctl.h"

#define SLICES 64
#define SMALLEST_SLICE_BYTES (2 * MIB)
/* The first slices of a fill are smaller, or a cache of under 1/32 of the drive would not show. */
#define FIRST_SLICE_DIVISOR 1024
/* Slow zones are found against their neighbours in the same slice. */
#define SMALLEST_READ_SLICE_BYTES (4 * GIB)
/* Twice the 20 to 30 GB that published studies found shingled disks to buffer. */
#define SCATTERED_BYTES (64 * GIB)
#define SCATTERED_SLICES 32

const char *const lap_titles[LAP_COUNT] = {
    [LAP_SUSTAINED] = TITLE_SUSTAINED,
    [LAP_SURFACE] = TITLE_SURFACE,
    [LAP_PRECONDITION] = TITLE_PRECONDITION,
    [LAP_SCATTERED] = TITLE_SCATTERED,
};

struct slicer {
    struct thorough *thorough;
    struct request request; /* too large for the stack */
    int64_t capacity_bytes;
};

/* A size of 0 is all the rest. */
static int add_slice(struct slicer *slicer, enum lap lap, int64_t offset_bytes, int64_t bytes,
                     struct error *error)
{
    struct thorough *thorough = slicer->thorough;
    struct case_list cases = {0};

    request_put(&slicer->request, OPTION_OFFSET, offset_bytes, UNIT_BYTES);
    request_put(&slicer->request, OPTION_SIZE, bytes > 0 ? bytes : PPM_WHOLE,
                bytes > 0 ? UNIT_BYTES : UNIT_PPM);
    int status = cases_expand(&cases, &slicer->request, error);
    if (status == 0)
        status = cases_check_any_left(&cases, error);
    if (status == 0) {
        cases.cases[0].runs = 1;
        thorough->slices[thorough->count++] =
            (struct slice){.lap = lap, .bench_case = cases.cases[0]};
    }
    cases_free(&cases);
    return status;
}

static int add_pass(struct slicer *slicer, enum lap lap, const char *pass, struct error *error)
{
    int64_t capacity_bytes = slicer->capacity_bytes;
    int64_t usual_bytes = divide_up(capacity_bytes, SLICES);
    int status = request_set(&slicer->request, OPTION_PASS, pass, error);

    for (int64_t offset_bytes = 0, bytes = 1; status == 0 && bytes > 0; offset_bytes += bytes) {
        bytes = lap == LAP_SURFACE
                    ? larger(usual_bytes, SMALLEST_READ_SLICE_BYTES)
                    : clamp(offset_bytes / 4, capacity_bytes / FIRST_SLICE_DIVISOR, usual_bytes);
        bytes = round_up(larger(bytes, SMALLEST_SLICE_BYTES), MIB);
        if (offset_bytes + bytes + bytes / 2 > capacity_bytes)
            bytes = 0;
        status = add_slice(slicer, lap, offset_bytes, bytes, error);
    }
    return status;
}

/* Sequential writes bypass the buffer of a shingled disk. These are spread over all of it. */
static int add_scattered(struct slicer *slicer, struct error *error)
{
    struct request *request = &slicer->request;
    int64_t stride_bytes = round_down(slicer->capacity_bytes / SCATTERED_SLICES, MIB);
    int64_t bytes = smaller(stride_bytes, SCATTERED_BYTES / SCATTERED_SLICES);

    request->entries[OPTION_PASS].count = 0;
    if (request_set(request, OPTION_PATTERN, "random", error) ||
        request_set(request, OPTION_WRITE, "100", error) ||
        request_set(request, OPTION_COMBINE, "256kB", error))
        return error_status(error->code);

    int status = 0;
    for (int index = 0; status == 0 && bytes > 0 && index < SCATTERED_SLICES; index++)
        status = add_slice(slicer, LAP_SCATTERED, index * stride_bytes, bytes, error);
    return status;
}

static int add_passes(struct slicer *slicer, bool may_write, struct error *error)
{
    struct request *request = &slicer->request;

    if (request_set(request, OPTION_PATTERN, "surface", error) ||
        request_set(request, OPTION_DIRECT, "on", error))
        return error_status(error->code);
    request_put(request, OPTION_TIME, 0, UNIT_NS);
    if (!may_write)
        return add_pass(slicer, LAP_SURFACE, "read", error);

    /* New each time, so that what an earlier test wrote cannot pass for ours. */
    int64_t seed = (int64_t)(random_fresh_seed() % (uint64_t)(INT32_MAX - 1));
    request_put(request, OPTION_SEED, seed, UNIT_NONE);
    int status = add_pass(slicer, LAP_SUSTAINED, "write", error);
    if (status || (status = add_pass(slicer, LAP_SURFACE, "verify", error)))
        return status;
    request_put(request, OPTION_SEED, seed + 1, UNIT_NONE);
    return slicer->thorough->clues.rotates ? add_scattered(slicer, error)
                                           : add_pass(slicer, LAP_PRECONDITION, "write", error);
}

static struct cliff_clues clues_of(const struct hardware *hardware)
{
    struct device_class claim = device_class_detect(hardware, (struct latency_probe){NAN, false});

    return (struct cliff_clues){.rotates = strcmp(claim.profile, "hdd") == 0,
                                .is_remote = strcmp(claim.profile, "cloud-block") == 0,
                                .warning_celsius =
                                    health_temperature(&hardware->device).warning_celsius};
}

int thorough_plan(struct thorough *thorough, const struct session *session,
                  const struct request *command, struct error *error)
{
    static const enum option_id passed_on[] = {OPTION_CPU, OPTION_PARALLEL, OPTION_MAX_WRITE,
                                               OPTION_MAX_RATE, OPTION_PROTECTED_CACHE};
    bool may_write = session_may_write(session) && !request_value(command, OPTION_READS_ONLY);

    if (session_kind(session) != SESSION_DEVICE)
        return error_usage(error,
                           "--thorough goes over every sector, so it needs a block device, and "
                           "\"%s\" is none; for a folder, use --steady-for",
                           session_target(session)->path);
    if (request_has(command, OPTION_OFFSET))
        return error_usage(error, "--thorough goes over the whole device; leave out --offset");

    struct slicer *slicer = calloc(1, sizeof *slicer);
    thorough->slices = calloc((size_t)LAP_COUNT * MOST_SAMPLES, sizeof *thorough->slices);
    thorough->clues = clues_of(session_hardware(session));
    int status = slicer && thorough->slices ? 0 : error_no_memory(error, "--thorough");
    if (status == 0) {
        slicer->thorough = thorough;
        slicer->capacity_bytes = session_target(session)->size_bytes;
        for (size_t index = 0; index < COUNT_OF(passed_on); index++)
            slicer->request.entries[passed_on[index]] = command->entries[passed_on[index]];
        status = add_passes(slicer, may_write, error);
    }
    free(slicer);
    return status;
}

void thorough_free(struct thorough *thorough)
{
    free(thorough->slices);
    *thorough = (struct thorough){0};
}
