// Prints the CPU nanoseconds of a get from RAM. `time_in_rust` in mod.rs is the same loop.
// Usage: get owned|buffer VALUE_LEN KEYS SECONDS

#include <assert.h>
#include <ragfs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"

int main(int argc, char **argv) {
    assert(argc == 5);
    bool is_owned = !strcmp(argv[1], "owned");
    size_t len = atol(argv[2]), got, gets = 0;
    uint64_t keys = atol(argv[3]);
    char *buffer = memset(aligned_alloc(4096, (len / 4096 + 1) * 4096), 0, len);

    ragfs_options *options;
    ragfs_store *store;
    assert(!ragfs_options_new(NULL, &options) && !ragfs_store_open(options, &store));
    for (uint64_t key = 0; key < keys; key++) assert(!ragfs_store_put(store, &key, 8, buffer, len, 0));

    double began = seconds(CLOCK_THREAD_CPUTIME_ID), end = seconds(CLOCK_MONOTONIC) + atof(argv[4]);
    for (; seconds(CLOCK_MONOTONIC) < end; gets += keys) {
        for (uint64_t key = 0; key < keys; key++) {
            if (is_owned) {
                ragfs_value value;
                assert(!ragfs_store_get(store, &key, 8, &value) && value.len == len);
                ragfs_value_free(&value);
            } else {
                assert(!ragfs_store_get_into(store, &key, 8, buffer, len, &got) && got == len);
            }
        }
    }
    printf("%f", (seconds(CLOCK_THREAD_CPUTIME_ID) - began) * 1e9 / gets);
    return 0;
}
