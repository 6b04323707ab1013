/* Units, text, random numbers and the histogram. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/random.h"
#include "src/base/text.h"
#include "src/measure/histogram.h"
#include "tests/unit/unit.h"

static void test_quantities_in_every_spelling(void **state)
{
    static const struct {
        const char *text;
        struct quantity expected;
    } examples[] = {
        {"256kB", {256 * KIB, UNIT_BYTES}},
        {"256K", {256 * KIB, UNIT_BYTES}},
        {"256KiB", {256 * KIB, UNIT_BYTES}},
        {"1.5 GB", {1536 * MIB, UNIT_BYTES}},
        {"1mib", {1048576, UNIT_BYTES}},
        {".5T", {512 * GIB, UNIT_BYTES}},
        {"32pages", {32, UNIT_PAGES}},
        {"32", {32, UNIT_NONE}},
        {"2.5ms", {2500000, UNIT_NS}},
        {"0.000000001s", {1, UNIT_NS}},
        {"1.5h", {5400 * NS_PER_SECOND, UNIT_NS}},
        {"12.5%", {125000, UNIT_PPM}},
    };
    (void)state;

    for (size_t index = 0; index < COUNT_OF(examples); index++) {
        struct quantity quantity = {0};
        struct error error = {0};
        assert_int_equal(quantity_parse(examples[index].text, UNIT_NONE, &quantity, &error), 0);
        assert_int_equal(quantity.value, examples[index].expected.value);
        assert_int_equal(quantity.unit, examples[index].expected.unit);
    }
}

static void test_bad_quantities_are_refused(void **state)
{
    static const char *const texts[] = {"",
                                        "-1",
                                        "1Gx",
                                        "GB",
                                        "1.5",
                                        "1..5MB",
                                        ".",
                                        "1e3",
                                        "0x10",
                                        "99999999999T",
                                        "0.1B",
                                        "0.0001K",
                                        "99999999999999999999"};
    (void)state;

    for (size_t index = 0; index < COUNT_OF(texts); index++) {
        struct quantity quantity;
        struct error error = {0};
        assert_int_equal(quantity_parse(texts[index], UNIT_NONE, &quantity, &error), -EINVAL);
        assert_non_null(strstr(error.message, texts[index]));
    }
}

static void test_amounts_in_words(void **state)
{
    (void)state;
    assert_string_equal(size_text(0).text, "0 B");
    assert_string_equal(size_text(256 * KIB).text, "256 kB");
    assert_string_equal(size_text(1536 * MIB).text, "1.5 GB");
    assert_string_equal(duration_text(2500 * NS_PER_US).text, "2.5 ms");
    assert_string_equal(duration_text(200 * NS_PER_SECOND).text, "3 min 20 s");
    assert_string_equal(decimal_text(1005000, 6).text, "1.005");
}

static void test_control_characters_never_reach_a_terminal(void **state)
{
    char buffer[64];
    (void)state;

    text_printable(buffer, sizeof buffer, "a\033[2J\xc2\x9b\xff\xc3\xa9");
    assert_string_equal(buffer, "a\\x1b[2J\\xc2\\x9b\\xff\xc3\xa9");
    text_printable(buffer, 3, "a\xc3\xa9");
    assert_string_equal(buffer, "a");
}

static void test_a_permutation_visits_everything_once_and_far_apart(void **state)
{
    (void)state;
    for (int64_t count = 1; count < 70000; count = count * 3 / 2 + 1) {
        struct permutation order;
        char *seen = calloc((size_t)count, 1);
        int64_t travelled = 0;

        assert_non_null(seen);
        permutation_init(&order, count, (uint64_t)count);
        for (int64_t position = 0; position < count; position++) {
            int64_t value = permutation_at(&order, position);
            assert_in_range(value, 0, count - 1);
            assert_int_equal(seen[value]++, 0);
            travelled += llabs(value - permutation_at(&order, (position + 1) % count));
        }
        /* Two independent places are a third of the range apart, on average. */
        if (count > 1000)
            assert_in_range(travelled / count, count * 30 / 100, count * 37 / 100);
        free(seen);
    }
}

static int compare_values(const void *left, const void *right)
{
    int64_t difference = *(const int64_t *)left - *(const int64_t *)right;
    return (difference > 0) - (difference < 0);
}

static void test_percentiles_are_good_to_one_per_cent(void **state)
{
    static struct histogram halves[2];
    static int64_t values[20000];
    uint64_t random_state = 7;
    (void)state;

    assert_true(isnan(histogram_percentile_us(halves, 50)));
    for (size_t index = 0; index < COUNT_OF(values); index++) {
        values[index] =
            1 + random_below(&random_state, INT64_C(2) << random_below(&random_state, 40));
        histogram_add(&halves[index % 2], values[index]);
    }
    histogram_merge(&halves[0], &halves[1]);

    qsort(values, COUNT_OF(values), sizeof *values, compare_values);
    for (size_t permille = 1; permille <= 1000; permille++) {
        size_t rank = COUNT_OF(values) * permille / 1000;
        double exact_us = (double)values[rank - 1] / NS_PER_US;
        assert_true(fabs(histogram_percentile_us(halves, (double)permille / 10) / exact_us - 1) <
                    0.01);
    }
    assert_int_equal(halves[0].max_ns, values[COUNT_OF(values) - 1]);

    /* What came between two looks. */
    halves[1] = halves[0];
    histogram_add(&halves[0], 5000);
    histogram_subtract(&halves[0], &halves[1]);
    assert_int_equal(halves[0].count, 1);
    assert_in_range(halves[0].max_ns, 4950, 5050);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_quantities_in_every_spelling),
        cmocka_unit_test(test_bad_quantities_are_refused),
        cmocka_unit_test(test_amounts_in_words),
        cmocka_unit_test(test_control_characters_never_reach_a_terminal),
        cmocka_unit_test(test_a_permutation_visits_everything_once_and_far_apart),
        cmocka_unit_test(test_percentiles_are_good_to_one_per_cent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
