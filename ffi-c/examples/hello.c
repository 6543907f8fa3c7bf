// Counts its own runs, in a store under ./hello-cache.
//
//     cc hello.c $(pkg-config --cflags --libs ragfs_core) && ./a.out

#include <ragfs.h>
#include <stdio.h>
#include <stdlib.h>

static void check(ragfs_result result) {
    if (result != RAGFS_RESULT_OK) {
        fprintf(stderr, "hello: %s\n", ragfs_last_error());
        exit(1);
    }
}

int main(void) {
    ragfs_options *options;
    ragfs_store *store;
    check(ragfs_options_new("hello-cache", &options));
    check(ragfs_options_set_disk_capacity(options, 16 << 20));
    check(ragfs_options_set_region_size(options, 1 << 20));
    check(ragfs_store_open(options, &store));
    ragfs_options_free(options);

    // A value that lives for a minute, and comes back in memory of its own.
    ragfs_value greeting;
    check(ragfs_store_put(store, "greeting", 8, "hello", 5, 60000));
    check(ragfs_store_get(store, "greeting", 8, &greeting));

    // A value that stays, and comes back into a buffer of ours.
    int runs = 0;
    size_t len;
    ragfs_result result = ragfs_store_get_into(store, "runs", 4, &runs, sizeof runs, &len);
    if (result != RAGFS_RESULT_NOT_FOUND) check(result);
    runs++;
    check(ragfs_store_put(store, "runs", 4, &runs, sizeof runs, 0));

    printf("%.*s from run %d\n", (int)greeting.len, (const char *)greeting.data, runs);
    ragfs_value_free(&greeting);
    check(ragfs_store_close(store));
    ragfs_store_free(store);
    return 0;
}
