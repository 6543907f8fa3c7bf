// Prints the microseconds of a put and of a get, as JSON.
// Usage: sizes DIRECTORY VALUE_LEN KEYS SECONDS

#include <assert.h>
#include <ragfs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"

int main(int argc, char **argv) {
    assert(argc == 5);
    size_t len = atol(argv[2]), keys = atol(argv[3]);
    char *bytes = memset(malloc(len), 1, len);
    ragfs_options *options;
    ragfs_store *store;
    assert(!ragfs_options_new(argv[1], &options) && !ragfs_store_open(options, &store));

    for (int is_get = 0; is_get < 2; is_get++) {
        double began = seconds(CLOCK_MONOTONIC), end = began + atof(argv[4]), count = 0;
        for (; seconds(CLOCK_MONOTONIC) < end; count += keys) {
            for (size_t key = 0; key < keys; key++) {
                if (is_get) {
                    ragfs_value value;
                    assert(!ragfs_store_get(store, &key, sizeof key, &value) && value.len == len);
                    ragfs_value_free(&value);
                } else {
                    assert(!ragfs_store_put(store, &key, sizeof key, bytes, len, 0));
                }
            }
        }
        printf(is_get ? "%f]" : "[%f,", (seconds(CLOCK_MONOTONIC) - began) * 1e6 / count);
    }
    return 0;
}
