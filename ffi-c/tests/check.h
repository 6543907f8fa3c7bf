// What the C tests share. Each program runs in an empty directory, and exits at its first failure.

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <ragfs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s is false; the last error is: %s\n", __FILE__, __LINE__,     \
                    #condition, ragfs_last_error());                                               \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

#define OK(call) CHECK((call) == RAGFS_RESULT_OK)

// The call gives that result, with those words in its message.
#define FAILS(call, result, words)                                                                 \
    CHECK((call) == RAGFS_RESULT_##result && strstr(ragfs_last_error(), words))

#ifndef __cplusplus

static inline ragfs_options *small_options(const char *dir) {
    ragfs_options *options;
    OK(ragfs_options_new(dir, &options));
    OK(ragfs_options_set_disk_capacity(options, 32 << 20));
    OK(ragfs_options_set_memory_capacity(options, 32 << 20));
    OK(ragfs_options_set_region_size(options, 1 << 20));
    OK(ragfs_options_set_append_shards(options, 2));
    return options;
}

static inline ragfs_store *open_with(ragfs_options *options) {
    ragfs_store *store;
    OK(ragfs_store_open(options, &store));
    ragfs_options_free(options);
    return store;
}

static inline ragfs_store *open_store(const char *dir) { return open_with(small_options(dir)); }

static inline void put(const ragfs_store *store, const char *key, const char *value) {
    OK(ragfs_store_put(store, key, strlen(key), value, strlen(value), 0));
}

// Frees the value, and says whether it was that text, or a miss for NULL.
static inline bool was(ragfs_value *value, const char *text) {
    bool is_same = !text ? !value->data
                         : value->data && value->len == strlen(text) && !memcmp(value->data, text, value->len);
    ragfs_value_free(value);
    return is_same;
}

static inline bool holds(const ragfs_store *store, const char *key, const char *text) {
    ragfs_value value = {0};
    ragfs_result result = ragfs_store_get(store, key, strlen(key), &value);
    return was(&value, text) && result == (text ? RAGFS_RESULT_OK : RAGFS_RESULT_NOT_FOUND);
}

static inline ragfs_usage usage_of(const ragfs_store *store) {
    ragfs_usage usage = {.struct_size = sizeof usage};
    OK(ragfs_store_usage(store, &usage));
    return usage;
}

// The wait status of a forked child that runs `body`.
static inline int in_child(void (*body)(void)) {
    pid_t child = fork();
    if (child == 0) {
        body();
        _exit(0);
    }
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

#endif
