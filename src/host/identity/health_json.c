/* Reads `smartctl --json`. Any key may be absent, or hold another type than it should. */
#include <ctype.h>
#include <json.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/path.h"
#include "src/base/text.h"
#include "src/host/identity/health.h"

/* Bits of smartctl's exit status. */
#define SMARTCTL_DRIVE_FAILING 0x08
#define SMARTCTL_ATTRIBUTE_FAILING 0x10
#define SMARTCTL_SELF_TEST_FAILED 0x80

/* NVMe's counters have 128 bits. Up to this, a few can still be added. */
#define LARGEST_COUNT (INT64_MAX / 8)

#define SCSI_SELF_TESTS 20
#define NVME_LOG "/nvme_smart_health_information_log"

/* Makers reuse the numbers, so the name from smartctl's database must hold one of the words. */
static const struct {
    int id;
    enum health_counter counter;
    const char *words[4];
} counting_attributes[] = {
    {5, HEALTH_REALLOCATED_SECTORS, {"Realloc", "Retired", "Bad_Bl"}},
    {10, HEALTH_SPIN_RETRIES, {"Spin_Retry"}},
    {184, HEALTH_END_TO_END_ERRORS, {"End-to-End", "End_to_End"}},
    {187, HEALTH_UNCORRECTABLE_ERRORS, {"Uncorr", "_UE_"}},
    {188, HEALTH_COMMAND_TIMEOUTS, {"Timeout"}},
    {197, HEALTH_PENDING_SECTORS, {"Pending_Sect"}},
    {198, HEALTH_OFFLINE_UNCORRECTABLE, {"Uncorr"}},
    {199, HEALTH_LINK_ERRORS, {"CRC"}},
};

/* Their normalised value counts down from 100. */
static const char *const wear_attributes[] = {"Wear_Leveling_Count", "Percent_Lifetime_Remain",
                                              "Media_Wearout_Indicator", "SSD_Life_Left", NULL};

/* Follows "/key/key". json-c's own way allocates, and a failure there would hide a counter. */
static json_object *follow(json_object *object, const char *pointer)
{
    struct path keys = path_format("%s", pointer + 1);

    for (char *rest = keys.text, *key; object && (key = strsep(&rest, "/"));)
        json_object_object_get_ex(object, key, &object);
    return object;
}

/* NULL if it is absent, or of another type. */
static json_object *at(json_object *object, const char *pointer, enum json_type type)
{
    json_object *found = follow(object, pointer);

    return json_object_is_type(found, type) ? found : NULL;
}

static const char *text_at(json_object *object, const char *pointer)
{
    json_object *found = at(object, pointer, json_type_string);

    return found ? json_object_get_string(found) : "";
}

/* A number, a truth value, or text that starts with digits. Else -1. */
static int64_t number_at(json_object *object, const char *pointer)
{
    json_object *found = follow(object, pointer);
    const char *text = text_at(object, pointer);

    if (isdigit((unsigned char)text[0]))
        return smaller(strtoll(text, NULL, 10), LARGEST_COUNT);
    if (json_object_is_type(found, json_type_int) || json_object_is_type(found, json_type_boolean))
        return clamp(json_object_get_int64(found), -1, LARGEST_COUNT);

    double value =
        json_object_is_type(found, json_type_double) ? json_object_get_double(found) : -1;
    return value >= (double)LARGEST_COUNT ? LARGEST_COUNT : value >= 0 ? (int64_t)value : -1;
}

static size_t length_of(json_object *array)
{
    return array ? json_object_array_length(array) : 0;
}

/* These two fill in only what is still unknown, as versions and protocols have different keys. */
static void take_number(int64_t *number, json_object *report, const char *pointer)
{
    if (*number < 0)
        *number = number_at(report, pointer);
}

static void take_text(char text[HARDWARE_TEXT_BYTES], json_object *report, const char *pointer)
{
    if (!text[0])
        text_copy(text, HARDWARE_TEXT_BYTES, text_at(report, pointer));
}

static void add_count(int64_t *sum, int64_t count)
{
    if (count >= 0)
        *sum = larger(*sum, 0) + count;
}

static bool holds_any(const char *name, const char *const *words)
{
    for (; *words; words++) {
        if (strcasestr(name, *words))
            return true;
    }
    return false;
}

static int64_t raw_count(json_object *attribute, enum health_counter counter)
{
    int64_t raw = number_at(attribute, "/raw/value");

    /* Seagate packs three counts into one; smartctl shows other packed ones as "0 (2000 0)". */
    if (counter == HEALTH_COMMAND_TIMEOUTS && raw > 0)
        return raw & UINT16_MAX;
    return strchr(text_at(attribute, "/raw/string"), '(') ? number_at(attribute, "/raw/string")
                                                          : raw;
}

static void read_attribute(struct health *health, json_object *attribute)
{
    const char *name = text_at(attribute, "/name");
    const char *when_failed = text_at(attribute, "/when_failed");
    int64_t value = number_at(attribute, "/value");

    for (size_t index = 0; index < COUNT_OF(counting_attributes); index++) {
        enum health_counter counter = counting_attributes[index].counter;
        if (counting_attributes[index].id == number_at(attribute, "/id") &&
            (!name[0] || holds_any(name, counting_attributes[index].words)))
            health->counters[counter] = raw_count(attribute, counter);
    }
    if (holds_any(name, wear_attributes) && value >= 0 && value <= 100)
        health->wear_pct = larger(health->wear_pct, 100 - value);

    char *named = strcmp(when_failed, "now") == 0    ? health->failing_attribute
                  : strcmp(when_failed, "past") == 0 ? health->once_failed_attribute
                                                     : NULL;
    if (named)
        text_append(named, HARDWARE_TEXT_BYTES, "%s%s", named[0] ? " and " : "",
                    name[0] ? name : "an attribute");
}

static void read_ata(struct health *health, json_object *report)
{
    json_object *table = at(report, "/ata_smart_attributes/table", json_type_array);
    int64_t tenths_of_gigabits = number_at(report, "/interface_speed/current/units_per_second");
    int64_t most_tenths = number_at(report, "/interface_speed/max/units_per_second");

    for (size_t index = 0; index < length_of(table); index++)
        read_attribute(health, json_object_array_get_idx(table, index));
    take_number(&health->counters[HEALTH_LOGGED_ERRORS], report,
                "/ata_smart_error_log/extended/count");
    take_number(&health->counters[HEALTH_LOGGED_ERRORS], report,
                "/ata_smart_error_log/summary/count");
    if (tenths_of_gigabits > 0 && tenths_of_gigabits < most_tenths)
        text_format(health->slow_link, sizeof health->slow_link,
                    "the link runs at SATA %.1f Gbps, and the drive can do %.1f",
                    (double)tenths_of_gigabits / 10, (double)most_tenths / 10);
}

static void read_nvme(struct health *health, json_object *report)
{
    int64_t warning = number_at(report, NVME_LOG "/critical_warning");

    health->critical_warning = smaller(warning, UINT8_MAX);
    health->spare_pct = number_at(report, NVME_LOG "/available_spare");
    health->least_spare_pct = number_at(report, NVME_LOG "/available_spare_threshold");
    take_number(&health->wear_pct, report, NVME_LOG "/percentage_used");
    take_number(&health->capacity_bytes, report, "/nvme_total_capacity");
    health->counters[HEALTH_MEDIA_ERRORS] = number_at(report, NVME_LOG "/media_errors");
    add_count(&health->counters[HEALTH_HOT_MINUTES],
              number_at(report, NVME_LOG "/warning_temp_time"));
    add_count(&health->counters[HEALTH_HOT_MINUTES],
              number_at(report, NVME_LOG "/critical_comp_time"));
}

static void read_scsi(struct health *health, json_object *report)
{
    static const char *const operations[] = {"read", "write", "verify"};

    for (size_t index = 0; index < COUNT_OF(operations); index++)
        add_count(
            &health->counters[HEALTH_UNCORRECTABLE_ERRORS],
            number_at(report, path_format("/scsi_error_counter_log/%s/total_uncorrected_errors",
                                          operations[index])
                                  .text));
    health->counters[HEALTH_GROWN_DEFECTS] = number_at(report, "/scsi_grown_defect_list");
    take_number(&health->counters[HEALTH_PENDING_SECTORS], report, "/scsi_pending_defects/count");
    take_number(&health->wear_pct, report, "/scsi_percentage_used_endurance_indicator");
}

/* A test that was aborted, or still runs, has not failed. */
static void read_self_tests(struct health *health, json_object *report)
{
    int64_t *failed = &health->counters[HEALTH_FAILED_SELF_TESTS];
    json_object *ata = at(report, "/ata_smart_self_test_log/extended/table", json_type_array);
    json_object *nvme = at(report, "/nvme_self_test_log/table", json_type_array);

    if (!ata)
        ata = at(report, "/ata_smart_self_test_log/standard/table", json_type_array);
    for (size_t index = 0; index < length_of(ata); index++)
        add_count(failed, number_at(json_object_array_get_idx(ata, index), "/status/passed") == 0);
    for (size_t index = 0; index < length_of(nvme); index++) {
        int64_t code = number_at(json_object_array_get_idx(nvme, index), "/self_test_result/value");
        add_count(failed, code >= 5 && code <= 7);
    }
    for (int index = 0; index < SCSI_SELF_TESTS; index++) {
        int64_t code =
            number_at(report, path_format("/scsi_self_test_%d/result/value", index).text);
        add_count(failed, code < 0 ? -1 : code >= 4 && code <= 7);
    }
}

/* A report that was made with few options may show a fault only in its exit status. */
static void read_outcome(struct health *health, json_object *report)
{
    json_object *messages = at(report, "/smartctl/messages", json_type_array);
    int64_t status = larger(number_at(report, "/smartctl/exit_status"), 0);
    int64_t *failed_tests = &health->counters[HEALTH_FAILED_SELF_TESTS];

    health->calls_itself_healthy = smaller(number_at(report, "/smart_status/passed"), 1);
    if (status & SMARTCTL_DRIVE_FAILING)
        health->calls_itself_healthy = 0;
    if ((status & SMARTCTL_ATTRIBUTE_FAILING) && !health->failing_attribute[0])
        text_copy(health->failing_attribute, HARDWARE_TEXT_BYTES, "an attribute");
    if (status & SMARTCTL_SELF_TEST_FAILED)
        *failed_tests = larger(*failed_tests, 1);
    for (size_t index = 0; index < length_of(messages) && !health->trouble[0]; index++) {
        json_object *message = json_object_array_get_idx(messages, index);
        if (strcmp(text_at(message, "/severity"), "error") == 0)
            text_format(health->trouble, sizeof health->trouble, "smartctl says: %s",
                        text_at(message, "/string"));
    }
}

static void read_report(struct health *health, json_object *report)
{
    text_copy(health->device, sizeof health->device,
              path_last_name(text_at(report, "/device/name")));
    take_text(health->model, report, "/model_name");
    take_text(health->model, report, "/scsi_model_name");
    take_text(health->serial, report, "/serial_number");
    take_text(health->firmware, report, "/firmware_version");
    take_text(health->firmware, report, "/scsi_revision");
    take_text(health->firmware, report, "/revision");
    take_number(&health->capacity_bytes, report, "/user_capacity/bytes");
    take_number(&health->power_on_hours, report, "/power_on_time/hours");
    take_number(&health->celsius, report, "/temperature/current");
    take_number(&health->warning_celsius, report, "/temperature/op_limit_max");
    take_number(&health->wear_pct, report, "/endurance_used/current_percent");
    /* A device without a sensor says 0. */
    if (health->celsius == 0)
        health->celsius = -1;

    read_ata(health, report);
    read_nvme(health, report);
    read_scsi(health, report);
    read_self_tests(health, report);
    read_outcome(health, report);
}

static const char *fault_of(json_object *report, enum json_tokener_error outcome, size_t length)
{
    json_object *version = at(report, "/json_format_version", json_type_array);

    if (outcome == json_tokener_continue)
        return length > LONGEST_HEALTH_REPORT_BYTES ? "it is over 1 MB long"
                                                    : "it is empty, or cut short";
    if (outcome != json_tokener_success)
        return "it is not JSON";
    if (!at(report, "/smartctl", json_type_object) && !version)
        return "it is some other JSON";
    bool newer =
        length_of(version) > 0 && json_object_get_int(json_object_array_get_idx(version, 0)) > 1;
    return newer ? "its format is newer than version 1" : NULL;
}

int health_parse(struct health *health, const char *text, size_t length, size_t *used_bytes,
                 struct error *error)
{
    struct json_tokener *tokener = json_tokener_new();

    health_init(health);
    if (!tokener)
        return error_no_memory(error, "smartctl's report");
    json_object *report = json_tokener_parse_ex(
        tokener, text, (int)smaller((int64_t)length, LONGEST_HEALTH_REPORT_BYTES));
    const char *fault = fault_of(report, json_tokener_get_error(tokener), length);

    *used_bytes = json_tokener_get_parse_end(tokener);
    while (*used_bytes < length && isspace((unsigned char)text[*used_bytes]))
        ++*used_bytes;
    if (!fault)
        read_report(health, report);
    json_object_put(report);
    json_tokener_free(tokener);
    return fault ? error_usage(error, "not a report of `smartctl --json --all` (7.0 or later): %s",
                               fault)
                 : 0;
}
