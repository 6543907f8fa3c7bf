// A store through fork, kill -9 and the ends of threads and processes.

#include "check.h"

#include <signal.h>

static ragfs_store *store;

static void read_a_batch_from_disk(const char *dir) {
    ragfs_store *own = open_store(dir);
    put(own, "k", "on disk");
    ragfs_store_free(own);
    own = open_store(dir);
    ragfs_value value;
    OK(ragfs_store_get_many(own, &(ragfs_slice){"k", 1}, 1, &value));
    CHECK(was(&value, "on disk") && usage_of(own).disk_hits == 1);
    ragfs_store_free(own);
}

static void use_the_parents_store(void) {
    ragfs_value value;
    ragfs_usage usage = {.struct_size = sizeof usage};
    size_t len;
    FAILS(ragfs_store_get(store, "k", 1, &value), FORKED, "before a fork");
    FAILS(ragfs_store_get_into(store, "k", 1, NULL, 0, &len), FORKED, "fork");
    FAILS(ragfs_store_get_many(store, NULL, 0, NULL), FORKED, "fork");
    FAILS(ragfs_store_put(store, "k", 1, "child's", 7, 0), FORKED, "fork");
    FAILS(ragfs_store_delete(store, "k", 1), FORKED, "fork");
    FAILS(ragfs_store_clear(store), FORKED, "fork");
    FAILS(ragfs_store_usage(store, &usage), FORKED, "fork");
    FAILS(ragfs_store_close(store), FORKED, "fork");
    ragfs_store_free(store);
    // The parent still has its directory.
    FAILS(ragfs_store_open(small_options("parent"), &store), IN_USE, "in use");
    read_a_batch_from_disk("child");
}

static void a_forked_child_does_no_harm(void) {
    // This leaves idle threads, which the child won't have.
    read_a_batch_from_disk("before");
    store = open_store("parent");
    put(store, "k", "parent's");
    CHECK(in_child(use_the_parents_store) == 0);
    put(store, "later", "v");
    ragfs_store_free(store);
    store = open_store("parent");
    CHECK(holds(store, "k", "parent's") && holds(store, "later", "v"));
    ragfs_store_free(store);
}

static void delete_and_die(void) {
    OK(ragfs_store_delete(open_store("parent"), "k", 1));
    raise(SIGKILL);
}

static void a_delete_outlasts_a_kill(void) {
    CHECK(WTERMSIG(in_child(delete_and_die)) == SIGKILL);
    store = open_store("parent");
    CHECK(holds(store, "k", NULL) && holds(store, "later", "v"));
    ragfs_store_free(store);
}

// Thread-local storage is gone by the time that these run.
static void last_words(void) {
    CHECK(ragfs_store_clear(NULL) && !strcmp(ragfs_last_error(), "store is null"));
    CHECK(holds(store, "none", NULL) && ragfs_last_error());
    put(store, "last", "words");
    OK(ragfs_store_close(store));
    ragfs_store_free(store);
}

static void at_thread_end(void *unused) {
    (void)unused;
    last_words();
}

static void *end_a_thread(void *dir) {
    pthread_key_t key;
    store = open_store(dir);
    CHECK(holds(store, "last", NULL));
    CHECK(!pthread_key_create(&key, at_thread_end) && !pthread_setspecific(key, dir));
    return NULL;
}

static void end_a_process(void) {
    store = open_store("process");
    CHECK(holds(store, "last", NULL) && !atexit(last_words));
    exit(0);
}

static void works_to_the_very_end(void) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, end_a_thread, "thread") && !pthread_join(thread, NULL));
    CHECK(in_child(end_a_process) == 0);
    const char *dirs[] = {"thread", "process"};
    for (size_t at = 0; at < COUNT(dirs); at++) {
        store = open_store(dirs[at]);
        CHECK(holds(store, "last", "words"));
        ragfs_store_free(store);
    }
}

int main(void) {
    works_to_the_very_end();
    a_forked_child_does_no_harm();
    a_delete_outlasts_a_kill();
    return 0;
}
