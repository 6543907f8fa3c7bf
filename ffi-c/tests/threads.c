// Threads share one store, until one more closes it under them.

#include "check.h"

#include <stdatomic.h>

enum { THREADS = 4, KEYS = 64, ROUNDS = 1500, MOST_WORDS = 1024 };

static ragfs_store *store;
// For each key, the last version whose put has returned. One thread writes each key.
static atomic_uint acknowledged[KEYS];
static atomic_uint busy_threads;

static size_t words_in(unsigned version) { return 1 + version * 37 % MOST_WORDS; }

// A value is its key and version, over and over.
static void check_value(unsigned key, unsigned oldest, const void *data, size_t len) {
    CHECK(data && len >= sizeof(unsigned));
    unsigned words[MOST_WORDS];
    memcpy(words, data, len);
    unsigned version = words[0] / KEYS;
    CHECK(words[0] % KEYS == key && version >= oldest && len == words_in(version) * sizeof *words);
    CHECK(!memcmp(words, words + 1, len - sizeof *words));
}

static ragfs_result write_next(unsigned key) {
    unsigned words[MOST_WORDS], version = acknowledged[key] + 1;
    for (size_t at = 0; at < words_in(version); at++) words[at] = version * KEYS + key;
    ragfs_result result = ragfs_store_put(store, &key, sizeof key, words, words_in(version) * sizeof *words, 0);
    if (result == RAGFS_RESULT_OK) acknowledged[key] = version;
    return result;
}

static ragfs_result read_back(unsigned key, unsigned way) {
    unsigned oldest = acknowledged[key], buffer[MOST_WORDS];
    ragfs_value value = {0};
    ragfs_slice slice = {&key, sizeof key};
    size_t len = 0;
    ragfs_result result = way == 0   ? ragfs_store_get_into(store, &key, sizeof key, buffer, sizeof buffer, &len)
                          : way == 1 ? ragfs_store_get(store, &key, sizeof key, &value)
                                     : ragfs_store_get_many(store, &slice, 1, &value);
    if (result == RAGFS_RESULT_OK) check_value(key, oldest, way ? (void *)value.data : buffer, way ? value.len : len);
    ragfs_value_free(&value);
    return result;
}

static void *work(void *argument) {
    unsigned thread = (unsigned)(uintptr_t)argument, seed = thread;
    // Each thread has its own message, which others' failures and its own successes leave alone.
    char own[32];
    snprintf(own, sizeof own, "has %u bytes", 5000 + thread);
    FAILS(ragfs_store_delete(store, "k", 5000 + thread), TOO_LARGE, own);

    for (unsigned round = 0;; round++) {
        if (round == ROUNDS) busy_threads--;
        unsigned key = (unsigned)rand_r(&seed) % KEYS;
        ragfs_result result = key % THREADS == thread && round < ROUNDS ? write_next(key) : read_back(key, round % 3);
        if (result != RAGFS_RESULT_OK) {
            CHECK(round >= ROUNDS && result == RAGFS_RESULT_CLOSED);
            return NULL;
        }
        CHECK(strstr(ragfs_last_error(), own));
    }
}

static void share(const char *dir, uint64_t l1_capacity) {
    ragfs_options *options = small_options(dir);
    OK(ragfs_options_set_l1_capacity(options, l1_capacity));
    store = open_with(options);
    for (unsigned key = 0; key < KEYS; key++) OK(write_next(key));

    pthread_t threads[THREADS];
    busy_threads = THREADS;
    for (uintptr_t at = 0; at < THREADS; at++) CHECK(!pthread_create(&threads[at], NULL, work, (void *)at));
    while (busy_threads > 0) usleep(1000);
    OK(ragfs_store_close(store));
    for (size_t at = 0; at < THREADS; at++) CHECK(!pthread_join(threads[at], NULL));
    ragfs_store_free(store);

    store = open_store(dir);
    for (unsigned key = 0; key < KEYS; key++) OK(read_back(key, 2));
    ragfs_store_free(store);
}

int main(void) {
    share("from-ram", 8 << 20);
    share("from-disk", 0);
    return 0;
}
