#include "bench/qualify/agenda.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "bench/qualify/titles.h"
#include "src/base/text.h"

#define PROBE_TIME "300ms"

/* PostgreSQL caps a ring at an eighth of the pool, and this leaves the largest candidate whole. */
#define RING_POOL "256MB"

int64_t agenda_postgres(const struct request *command)
{
    return request_has(command, OPTION_POSTGRES) ? request_value(command, OPTION_POSTGRES)
                                                 : postgres_usual_version();
}

/* Copies the next name of a comma list, and moves on. False after the last one. */
static bool next_name(const char **list, char name[LONGEST_LABEL_BYTES + 1])
{
    if (!*list)
        return false;
    size_t length = strcspn(*list, ",");
    text_copy(name, length + 1, *list);
    text_copy(name, length + 1, text_trim(name));
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return true;
}

static bool only_names(const struct request *command, const char *wanted)
{
    const char *list = request_text(command, OPTION_ONLY);
    char name[LONGEST_LABEL_BYTES + 1];

    while (next_name(&list, name))
        if (strcasecmp(name, wanted) == 0)
            return true;
    return false;
}

bool agenda_advises(const struct profile *profile, const struct request *command,
                    const struct postgres_setting *setting)
{
    if (!setting->defaults[agenda_postgres(command)])
        return false;
    for (int index = 0; index < SETTING_COUNT; index++)
        if (only_names(command, postgres_settings[index].name))
            return only_names(command, setting->name) || only_names(command, TITLE_ADVICE);
    if (request_has(command, OPTION_ADVICE) || only_names(command, TITLE_ADVICE))
        return true;
    /* Advice is for an idle server, which targets that run at once do not leave each other. */
    return profile->advice && !request_has(command, OPTION_ONLY) &&
           !request_value(command, OPTION_PARALLEL);
}

static int check_only_name(const struct profile *profile, int64_t version, const char *name,
                           struct error *error)
{
    struct nearest_name nearest = {.word = name};

    for (int index = 0; index < profile->check_count; index++)
        nearest_name_offer(&nearest, profile->checks[index]->name);
    nearest_name_offer(&nearest, TITLE_ADVICE);
    for (int index = 0; index < SETTING_COUNT; index++) {
        const struct postgres_setting *setting = &postgres_settings[index];
        if (setting->defaults[version])
            nearest_name_offer(&nearest, setting->name);
        else if (strcasecmp(name, setting->name) == 0)
            return error_usage(error, "--only: PostgreSQL %s has no %s",
                               option_choice(OPTION_POSTGRES, version), setting->name);
    }
    if (strcasecmp(name, nearest.name) == 0)
        return 0;
    return error_usage(error, "--only: the profile has no check \"%s\"; did you mean \"%s\"?", name,
                       nearest.name);
}

int agenda_check(const struct profile *profile, const struct request *command, struct error *error)
{
    const char *list = request_text(command, OPTION_ONLY);
    int64_t version = agenda_postgres(command);
    char name[LONGEST_LABEL_BYTES + 1];
    int status = 0;

    if (command->entries[OPTION_POSTGRES].count > 1 || !postgres_version_at(version)->is_server)
        return error_usage(error, "--postgres: advice is for one version: 15, 16, 17 or 18");
    if (request_has(command, OPTION_IO_METHOD) && !postgres_version_at(version)->has_io_method)
        return error_usage(error, "--io-method: PostgreSQL has io_method from version 18");
    while (status == 0 && next_name(&list, name))
        status = check_only_name(profile, version, name, error);
    return status;
}

static bool limits_latency(const struct check *check)
{
    for (int index = 0; index < check->limit_count; index++)
        if (strncmp(check->limits[index].column->name, "lat_", strlen("lat_")) == 0)
            return true;
    return false;
}

/* Whether the command line's size should replace that of a request with a size of its own. */
static bool size_overrides(const struct request *request, const struct request *command,
                           bool may_grow)
{
    struct quantity own = request->entries[OPTION_SIZE].values[0];
    struct quantity given = command->entries[OPTION_SIZE].values[0];
    int64_t page_bytes = request_value(request, OPTION_PAGE_SIZE);

    if (may_grow)
        return true;
    if (given.unit == UNIT_PPM)
        return false;
    if (!request_has(request, OPTION_SIZE) || own.unit == UNIT_PPM)
        return true;
    return given.value / (given.unit == UNIT_PAGES ? 1 : page_bytes) <
           own.value / (own.unit == UNIT_PAGES ? 1 : page_bytes);
}

/* The command line wins over a profile. A large --size is meant for the heap, and not for WAL. */
static void apply_command(struct request *request, const struct request *command, bool may_grow)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!request_has(command, id) || !options[id].column || id == OPTION_POSTGRES)
            continue;
        if (id != OPTION_SIZE || size_overrides(request, command, may_grow))
            request->entries[id] = command->entries[id];
    }
    if (!request_has(request, OPTION_VERIFY))
        request->entries[OPTION_VERIFY] =
            (struct request_entry){.count = 1, .values = {{.value = 1}}};

    int64_t *min_time_ns = &request->entries[OPTION_MIN_TIME].values[0].value;
    if (request_has(command, OPTION_TIME) && request_value(command, OPTION_TIME) > 0)
        *min_time_ns = smaller(*min_time_ns, request_value(command, OPTION_TIME));
}

static int64_t count_repeats(const struct request *request, const struct request *command)
{
    const struct request *asker = request_has(command, OPTION_REPEAT) ? command : request;

    return clamp(request_value(asker, OPTION_REPEAT), FEWEST_RUNS, MOST_JUDGED_RUNS);
}

/* Appends a copy of `model` for each case of a check, or for the first case of anything else. */
static int add_experiments(struct experiment_list *list, const struct experiment *model,
                           const struct request *request, const struct request *command,
                           struct error *error)
{
    struct case_list cases = {0};
    int status = cases_expand(&cases, request, error);
    int count = model->check ? cases.count : 1;

    for (int index = 0; status == 0 && index < count; index++) {
        struct experiment *experiment = experiments_add(list);
        char description[TITLE_BYTES];
        if (!experiment) {
            status = error_no_memory(error, "the checks");
            break;
        }
        *experiment = *model;
        experiment->bench_case = cases.cases[index];
        case_describe(&cases, index, description, sizeof description);
        if (count > 1)
            text_append(experiment->title, sizeof experiment->title, " (%s)", description);
        if (experiment_writes(experiment) && request_value(command, OPTION_READS_ONLY)) {
            experiment->unwanted = true;
            case_skip(&experiment->bench_case, "it writes, and --reads-only was given");
        }
    }
    cases_free(&cases);
    if (status)
        error_add_context(error, "%s", model->title);
    return status;
}

/* `request` is room to work in, here and below: it is too large for a thread's stack. */
static int add_probe(struct experiment_list *list, struct request *request,
                     const struct request *command, struct error *error)
{
    const struct experiment model = {.kind = EXPERIMENT_PROBE, .title = TITLE_PROBE, .repeats = 1};

    memset(request, 0, sizeof *request);
    if (request_set(request, OPTION_PATTERN, "random", error) ||
        request_set(request, OPTION_DIRECT, "on", error))
        return error_status(error->code);
    apply_command(request, command, true);
    request->entries[OPTION_JOBS].count = 0;

    int status = request_set(request, OPTION_TIME, PROBE_TIME, error);
    return status ? status : add_experiments(list, &model, request, command, error);
}

static int add_check(struct experiment_list *list, const struct check *check,
                     struct request *request, const struct request *command, struct error *error)
{
    struct experiment model = {.kind = EXPERIMENT_CHECK,
                               .check = check,
                               .repeats = count_repeats(&check->request, command)};
    int64_t pattern = request_value(&check->request, OPTION_PATTERN);

    if (request_has(command, OPTION_ONLY) && !only_names(command, check->name))
        return 0;
    text_copy(model.title, sizeof model.title, check->name);
    *request = check->request;
    apply_command(request, command, traits_at(pattern)->flags & TRAIT_HEAP);
    /* libaio cannot follow --direct=off. The sync driver prefetches through the cache. */
    if (request_has(command, OPTION_DIRECT) && !request_value(command, OPTION_DIRECT) &&
        !request_has(command, OPTION_DRIVER) &&
        request_value(request, OPTION_DRIVER) == DRIVER_LIBAIO)
        request->entries[OPTION_DRIVER].count = 0;
    /* A latency limit is for the number of readers that the check chose. */
    if (limits_latency(check))
        request->entries[OPTION_JOBS] = check->request.entries[OPTION_JOBS];
    return add_experiments(list, &model, request, command, error);
}

static int fill_topic_request(struct request *request, const struct topic *topic,
                              const struct profile *profile, const struct request *command,
                              struct error *error)
{
    /* These would make the case unlike PostgreSQL. */
    static const enum option_id for_checks_only[] = {OPTION_DRIVER, OPTION_DIRECT, OPTION_JOBS};
    int64_t time_ns = profile->advice_time_ns * topic->time_factor;

    memset(request, 0, sizeof *request);
    request_put(request, OPTION_TIME, time_ns, UNIT_NS);
    if (topic->size && request_set(request, OPTION_SIZE, topic->size, error))
        return error_status(error->code);
    apply_command(request, command, !topic->size);
    for (size_t index = 0; index < COUNT_OF(for_checks_only); index++)
        request->entries[for_checks_only[index]].count = 0;

    const char *version = option_choice(OPTION_POSTGRES, agenda_postgres(command));
    const char *method =
        options[OPTION_IO_METHOD].choices[request_value(command, OPTION_IO_METHOD)];
    if (request_set(request, OPTION_PATTERN, topic->pattern, error) ||
        request_set(request, OPTION_POSTGRES, version, error) ||
        request_set(request, OPTION_POOL, RING_POOL, error) ||
        (request_has(command, OPTION_IO_METHOD) &&
         request_set(request, OPTION_DRIVER, method, error)) ||
        (topic->option == OPTION_COMPRESSION && request_set(request, OPTION_FILL, "rows", error)))
        return error_status(error->code);
    return 0;
}

static int add_topic(struct experiment_list *list, const struct topic *topic,
                     struct request *request, const struct profile *profile,
                     const struct request *command, struct error *error)
{
    struct experiment model = {.kind = EXPERIMENT_ADVICE, .topic = topic};
    bool wanted = false;

    for (int index = 0; index < SETTING_COUNT; index++)
        wanted |= &topics[postgres_settings[index].topic] == topic &&
                  agenda_advises(profile, command, &postgres_settings[index]);
    if (!wanted)
        return 0;

    int status = fill_topic_request(request, topic, profile, command, error);
    model.repeats = count_repeats(request, command);
    text_format(model.title, sizeof model.title, TITLE_ADVICE ": %s", topic->name);
    for (model.value = topic->values; status == 0 && model.value->argument; model.value++) {
        if (!topic_value_exists(model.value, agenda_postgres(command)))
            continue;
        status = request_set(request, topic->option, model.value->argument, error);
        if (status == 0)
            status = add_experiments(list, &model, request, command, error);
    }
    return status;
}

int agenda_build(struct experiment_list *list, const struct profile *profile,
                 const struct request *command, struct error *error)
{
    struct request *request = malloc(sizeof *request);
    int status = 0;

    if (!request)
        return error_no_memory(error, "the checks");
    if (!request_has(command, OPTION_PROFILE))
        status = add_probe(list, request, command, error);
    for (int index = 0; status == 0 && index < profile->check_count; index++)
        status = add_check(list, profile->checks[index], request, command, error);
    for (int index = 0; status == 0 && index < TOPIC_COUNT; index++)
        status = add_topic(list, &topics[index], request, profile, command, error);
    free(request);
    return status;
}
