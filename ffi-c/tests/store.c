// Each of the store's calls, and what it refuses.

#include "check.h"

static char big[2 << 20];

static void keeps_values(const char *dir) {
    ragfs_store *store = open_store(dir);
    CHECK(holds(store, "a", NULL) && !strcmp(ragfs_last_error(), "the key has no value"));
    put(store, "a", "1");
    put(store, "a", "22");
    CHECK(holds(store, "a", "22"));

    OK(ragfs_store_put(store, NULL, 0, NULL, 0, 0));
    OK(ragfs_store_put(store, "a\0b", 3, "3", 1, 0));
    ragfs_slice keys[] = {{"a", 1}, {"none", 4}, {NULL, 0}, {"a\0b", 3}, {"a", 1}};
    const char *wanted[] = {"22", NULL, "", "3", "22"};
    ragfs_value values[COUNT(keys)];
    OK(ragfs_store_get_many(store, keys, COUNT(keys), values));
    for (size_t at = 0; at < COUNT(keys); at++) CHECK(was(&values[at], wanted[at]));
    OK(ragfs_store_get_many(store, NULL, 0, NULL));

    ragfs_usage usage = usage_of(store);
    CHECK(usage.entries == 3 && usage.ram_hits == 5 && usage.misses == 2);
    CHECK((usage.disk_capacity_bytes > 0) == (dir != NULL));

    OK(ragfs_store_delete(store, "a", 1));
    OK(ragfs_store_delete(store, "a", 1));
    CHECK(holds(store, "a", NULL) && holds(store, "", ""));
    OK(ragfs_store_clear(store));
    CHECK(holds(store, "", NULL) && usage_of(store).entries == 0);

    OK(ragfs_store_put(store, "brief", 5, "v", 1, 1));
    OK(ragfs_store_put(store, "long", 4, "v", 1, UINT64_MAX));
    usleep(50000);
    CHECK(holds(store, "brief", NULL) && holds(store, "long", "v"));

    ragfs_value kept;
    OK(ragfs_store_get(store, "long", 4, &kept));
    ragfs_store_free(store);
    CHECK(was(&kept, "v"));
    ragfs_value_free(&kept);
}

static void fills_a_buffer(const char *dir, uint64_t l1_capacity) {
    ragfs_options *options = small_options(dir);
    OK(ragfs_options_set_l1_capacity(options, l1_capacity));
    ragfs_store *store = open_with(options);
    put(store, "k", "hello");

    char buffer[] = "......";
    size_t len = 99;
    FAILS(ragfs_store_get_into(store, "x", 1, buffer, 6, &len), NOT_FOUND, "no value");
    CHECK(len == 99);
    FAILS(ragfs_store_get_into(store, "k", 1, NULL, 0, &len), BUFFER_TOO_SMALL, "has 5 bytes");
    CHECK(len == 5);
    FAILS(ragfs_store_get_into(store, "k", 1, buffer, 4, &len), BUFFER_TOO_SMALL, "the buffer 4");
    CHECK(len == 5 && !strcmp(buffer, "......"));
    OK(ragfs_store_get_into(store, "k", 1, buffer, 5, &len));
    CHECK(len == 5 && !strcmp(buffer, "hello."));
    CHECK(usage_of(store).disk_hits == (l1_capacity ? 0 : 3));

    put(store, "k", "");
    OK(ragfs_store_get_into(store, "k", 1, NULL, 0, &len));
    CHECK(len == 0);
    ragfs_store_free(store);
}

// As over HTTP and RESP, a put that is refused for its size changes nothing.
static void an_oversized_put_keeps_the_old_value(void) {
    ragfs_store *store = open_store("oversized");
    size_t most = (1 << 20) - 32 - 1;
    put(store, "k", "old");
    OK(ragfs_store_put(store, "b", 1, big, most, 0));
    FAILS(ragfs_store_put(store, "k", 1, big, most + 1, 0), TOO_LARGE, "at most 1048543");
    FAILS(ragfs_store_put(store, "k", 1, "v", SIZE_MAX, 0), TOO_LARGE, "at most");
    CHECK(holds(store, "k", "old"));
    ragfs_store_free(store);

    store = open_store("oversized");
    ragfs_value value;
    OK(ragfs_store_get(store, "b", 1, &value));
    CHECK(value.len == most && !memcmp(value.data, big, most));
    ragfs_value_free(&value);
    CHECK(holds(store, "k", "old") && usage_of(store).recovered_entries == 2);
    ragfs_store_free(store);
}

static void refuses_bad_arguments(void) {
    ragfs_store *store = open_store(NULL);
    ragfs_value value = {.len = 7};
    size_t len;
    FAILS(ragfs_store_get(NULL, "k", 1, &value), NULL_POINTER, "store is null");
    FAILS(ragfs_store_get(store, NULL, 1, &value), NULL_POINTER, "key is null");
    FAILS(ragfs_store_get(store, "k", 1, NULL), NULL_POINTER, "value is null");
    FAILS(ragfs_store_get_into(store, "k", 1, NULL, 1, &len), NULL_POINTER, "buffer is null");
    FAILS(ragfs_store_get_into(store, "k", 1, big, 1, NULL), NULL_POINTER, "value_len is null");
    FAILS(ragfs_store_get_into(store, "k", 1, big, SIZE_MAX, &len), INVALID_ARGUMENT, "length");
    FAILS(ragfs_store_put(NULL, "k", 1, "v", 1, 0), NULL_POINTER, "store");
    FAILS(ragfs_store_put(store, NULL, 1, "v", 1, 0), NULL_POINTER, "key");
    FAILS(ragfs_store_put(store, "k", 1, NULL, 1, 0), NULL_POINTER, "value");
    FAILS(ragfs_store_delete(NULL, "k", 1), NULL_POINTER, "store");
    FAILS(ragfs_store_delete(store, NULL, 1), NULL_POINTER, "key");
    FAILS(ragfs_store_clear(NULL), NULL_POINTER, "store");
    FAILS(ragfs_store_close(NULL), NULL_POINTER, "store");

    OK(ragfs_store_put(store, big, 4096, "v", 1, 0));
    size_t bad_lens[] = {4097, INT32_MAX, SIZE_MAX};
    for (size_t at = 0; at < COUNT(bad_lens); at++) {
        ragfs_slice key = {"k", bad_lens[at]};
        FAILS(ragfs_store_get(store, "k", key.len, &value), TOO_LARGE, "the limit is 4096");
        FAILS(ragfs_store_get_into(store, "k", key.len, big, 1, &len), TOO_LARGE, "4096");
        FAILS(ragfs_store_get_many(store, &key, 1, &value), TOO_LARGE, "4096");
        FAILS(ragfs_store_put(store, "k", key.len, "v", 1, 0), TOO_LARGE, "4096");
        FAILS(ragfs_store_delete(store, "k", key.len), TOO_LARGE, "4096");
    }
    ragfs_slice keys[] = {{big, 4096}, {NULL, 1}};
    FAILS(ragfs_store_get_many(store, NULL, 1, &value), NULL_POINTER, "keys is null");
    FAILS(ragfs_store_get_many(store, keys, 1, NULL), NULL_POINTER, "values is null");
    FAILS(ragfs_store_get_many(store, keys, 2, &value), NULL_POINTER, "key is null");
    FAILS(ragfs_store_get_many(store, keys, SIZE_MAX / 8, &value), INVALID_ARGUMENT, "length");
    CHECK(value.len == 7);

    struct {
        ragfs_usage usage;
        uint64_t later_field;
    } grown = {.later_field = 7};
    FAILS(ragfs_store_usage(store, NULL), NULL_POINTER, "usage is null");
    FAILS(ragfs_store_usage(store, &grown.usage), INVALID_ARGUMENT, "struct_size is 0");
    grown.usage.struct_size = sizeof grown;
    OK(ragfs_store_usage(store, &grown.usage));
    CHECK(grown.usage.struct_size == sizeof(ragfs_usage) && grown.usage.entries == 1 && grown.later_field == 7);

    ragfs_store_free(store);
    ragfs_store_free(NULL);
    ragfs_options_free(NULL);
    ragfs_value_free(NULL);
}

static void says_why_it_cannot_open(void) {
    ragfs_options *options = small_options("taken");
    ragfs_store *first = open_store("taken"), *second = NULL;
    FAILS(ragfs_store_open(NULL, &second), NULL_POINTER, "options");
    FAILS(ragfs_store_open(options, NULL), NULL_POINTER, "store");
    FAILS(ragfs_store_open(options, &second), IN_USE, "taken is in use");

    OK(ragfs_store_close(first));
    OK(ragfs_store_close(first));
    ragfs_value value;
    size_t len;
    FAILS(ragfs_store_get(first, "k", 1, &value), CLOSED, "closed");
    FAILS(ragfs_store_get_into(first, "k", 1, NULL, 0, &len), CLOSED, "closed");
    FAILS(ragfs_store_put(first, "k", 1, "v", 1, 0), CLOSED, "closed");
    FAILS(ragfs_store_delete(first, "k", 1), CLOSED, "closed");
    FAILS(ragfs_store_clear(first), CLOSED, "closed");
    ragfs_store_free(open_store("taken"));
    ragfs_store_free(first);

    OK(ragfs_options_set_disk_capacity(options, 0));
    FAILS(ragfs_store_open(options, &second), INVALID_ARGUMENT, "disk_capacity is 0, and must be at least");
    ragfs_options_free(options);
    options = small_options("taken/ragfs.data/under");
    FAILS(ragfs_store_open(options, &second), IO, "taken/ragfs.data/under");
    ragfs_options_free(options);
    CHECK(second == NULL);

    FAILS(ragfs_options_new("", &options), INVALID_ARGUMENT, "data_dir is empty");
    FAILS(ragfs_options_new("dir", NULL), NULL_POINTER, "options");
    FAILS(ragfs_options_set_region_size(NULL, 1), NULL_POINTER, "options");
}

int main(void) {
    CHECK(ragfs_abi_version() == RAGFS_ABI_VERSION && strchr(ragfs_version(), '.'));
    CHECK(!strcmp(ragfs_last_error(), ""));
    for (size_t at = 0; at < sizeof big; at++) big[at] = (char)(at % 251);
    keeps_values(NULL);
    keeps_values("not UTF-8: \xff");
    fills_a_buffer("from-ram", 8 << 20);
    fills_a_buffer("from-disk", 0);
    an_oversized_put_keeps_the_old_value();
    refuses_bad_arguments();
    says_why_it_cannot_open();
    return 0;
}
