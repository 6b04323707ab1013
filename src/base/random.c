#include "src/base/random.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

uint64_t random_fresh_seed(void)
{
    static atomic_ullong calls;
    uint64_t seed = 0;
    struct timespec now;

    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) == sizeof seed)
        return seed;
    /* Early in boot, or under seccomp: uniqueness is all that we need. */
    clock_gettime(CLOCK_REALTIME, &now);
    seed = random_mix((uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec);
    return random_mix(seed + ((uint64_t)getpid() << 32) + atomic_fetch_add(&calls, 1));
}

#define LANE_COUNT 4
typedef uint64_t lanes __attribute__((vector_size(LANE_COUNT * sizeof(uint64_t))));

/*
 * One small chaotic generator (add, shift, rotate, with a counter against short cycles) in each
 * vector lane. It needs no multiplication, which vector units lack for 64 bits.
 */
static inline __attribute__((always_inline)) void fill_by_lanes(uint64_t *state, char *buffer,
                                                                size_t blocks)
{
    lanes first = {0};
    lanes second = {0};
    lanes third = {0};
    lanes counter = {0};

    for (int lane = 0; lane < LANE_COUNT; lane++) {
        first[lane] = random_next(state);
        second[lane] = random_next(state);
        third[lane] = random_next(state);
    }
    for (size_t block = 0; block < blocks; block++) {
        lanes output = first + second + counter;
        counter += 1;
        first = second ^ (second >> 11);
        second = third + (third << 3);
        third = ((third << 24) | (third >> 40)) + output;
        memcpy(buffer + block * sizeof output, &output, sizeof output);
    }
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void fill_with_avx2(uint64_t *state, char *buffer,
                                                           size_t blocks)
{
    fill_by_lanes(state, buffer, blocks);
}
#endif

static void fill_blocks(uint64_t *state, char *buffer, size_t blocks)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        fill_with_avx2(state, buffer, blocks);
        return;
    }
#endif
    fill_by_lanes(state, buffer, blocks);
}

void random_fill(uint64_t *state, void *buffer, size_t length)
{
    char *bytes = buffer;
    size_t done = length / sizeof(lanes) * sizeof(lanes);

    fill_blocks(state, bytes, done / sizeof(lanes));
    for (; done < length; done += sizeof(uint64_t)) {
        uint64_t word = random_next(state);
        memcpy(bytes + done, &word, length - done < sizeof word ? length - done : sizeof word);
    }
}

void permutation_init(struct permutation *permutation, int64_t count, uint64_t seed)
{
    int bits = 1;

    while ((INT64_C(1) << bits) < count)
        bits++;
    permutation->count = (uint64_t)count;
    permutation->mask = (UINT64_C(1) << bits) - 1;
    permutation->shift = (bits + 1) / 2;
    for (int round = 0; round < PERMUTATION_ROUNDS; round++)
        permutation->keys[round] = random_next(&seed);
}

int64_t permutation_at(const struct permutation *permutation, int64_t position)
{
    uint64_t value = (uint64_t)position;

    /*
     * Each step (add, multiply by an odd number, fold the top half down) is one-to-one on the
     * next power of two. Going round again until the value is in range keeps it one-to-one.
     */
    do {
        for (int round = 0; round < PERMUTATION_ROUNDS; round++) {
            uint64_t key = permutation->keys[round];
            value = ((value + (key >> 24)) * (key | 1)) & permutation->mask;
            value ^= value >> permutation->shift;
        }
    } while (value >= permutation->count);
    return (int64_t)value;
}
