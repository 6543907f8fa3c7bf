// Each of the filesystem's calls, and what it refuses.

#include "check.h"

#define OV_CONF(workspace, cache) "{\"storage\": {\"workspace\": \"" workspace "\", \"agfs\": {\"cache\": {" cache "}}}}"
#define OPTIONS(...) &(ragfs_search_options){.struct_size = sizeof(ragfs_search_options), __VA_ARGS__}

static ragfs_fs *fs;
static ragfs_entries *entries;
static ragfs_matches *matches;

static void write_text(const char *path, const char *text) { OK(ragfs_fs_write(fs, path, text, strlen(text))); }

static bool reads(const char *path, const char *text) {
    ragfs_value content;
    return ragfs_fs_read(fs, path, &content) == RAGFS_RESULT_OK && was(&content, text);
}

static uint64_t counter(const char *name) {
    uint64_t count;
    OK(ragfs_fs_counter(fs, name, &count));
    return count;
}

// Frees `entries`, and says whether they were these, with "..." if some were cut off.
static bool listed(ragfs_result result, const char *wanted) {
    char got[200] = "";
    OK(result);
    for (size_t at = 0; at < entries->count; at++) strcat(strcat(got, entries->items[at].rel_path), " ");
    strcat(got, entries->truncated ? "..." : "");
    ragfs_entries_free(entries);
    return !strcmp(got, wanted) || !fprintf(stderr, "got: %s\n", got);
}

static size_t count_of(ragfs_result result) {
    OK(result);
    size_t count = matches->count;
    ragfs_matches_free(matches);
    return count;
}

static void changes_files(void) {
    OK(ragfs_fs_mkdir(fs, "/d"));
    OK(ragfs_fs_create(fs, "/d/f"));
    CHECK(reads("/d/f", ""));
    write_text("d//f", "hello");
    OK(ragfs_fs_append(fs, "/d/f", " world!", 7));
    OK(ragfs_fs_write_at(fs, "/d/f", 6, "W", 1));
    OK(ragfs_fs_truncate(fs, "/d/f", 11));
    OK(ragfs_fs_chmod(fs, "/d/f", 0600));
    OK(ragfs_fs_rename(fs, "/d/f", "/d/文"));
    CHECK(reads("/d/文", "hello World"));

    ragfs_value content;
    OK(ragfs_fs_read_range(fs, "/d/文", 1, 3, &content));
    CHECK(was(&content, "ell"));
    OK(ragfs_fs_read_range(fs, "/d/文", 6, 0, &content));
    CHECK(was(&content, "World"));
    OK(ragfs_fs_read_range(fs, "/d/文", UINT64_MAX, UINT64_MAX, &content));
    CHECK(was(&content, ""));
    ragfs_metadata metadata;
    OK(ragfs_fs_stat(fs, "/d/文", &metadata));
    CHECK(metadata.size == 11 && metadata.mode == 0600 && metadata.modified > 0 && !metadata.is_dir);

    FAILS(ragfs_fs_read(fs, "/d/f", &content), NOT_FOUND, "\"/d/f\": not found");
    FAILS(ragfs_fs_read(fs, "/d", &content), IS_A_DIRECTORY, "/d");
    FAILS(ragfs_fs_mkdir(fs, "/d"), ALREADY_EXISTS, "/d");
    FAILS(ragfs_fs_mkdir_all(fs, "/d/文/x"), NOT_A_DIRECTORY, "/d/文");
    FAILS(ragfs_fs_remove(fs, "/d"), DIRECTORY_NOT_EMPTY, "/d");

    bool exists;
    OK(ragfs_fs_remove(fs, "/d/文"));
    OK(ragfs_fs_mkdir_all(fs, "/d/e/f"));
    CHECK(!ragfs_fs_exists(fs, "/d/e/f", &exists) && exists);
    OK(ragfs_fs_remove_all(fs, "/d"));
    CHECK(!ragfs_fs_exists(fs, "/d/e/f", &exists) && !exists);
}

static void searches(void) {
    OK(ragfs_fs_mkdir(fs, "/sub"));
    write_text("/a.md", "one\ntwo\nneedle\nfour\n");
    write_text("/b.txt", "Needle\n");
    write_text("/sub/.hidden", "");
    write_text("/sub/c.md", "a needle\n");

    OK(ragfs_fs_ls(fs, "/", NULL, &entries));
    const ragfs_entry *items = entries->items;
    CHECK(items[0].metadata.is_dir && items[1].metadata.size == 20 && !strcmp(items[1].path, "/a.md"));
    CHECK(!items[1].is_link && !entries->next_token && listed(RAGFS_RESULT_OK, "sub a.md b.txt "));
    CHECK(listed(ragfs_fs_ls(fs, "/", OPTIONS(.flags = RAGFS_SEARCH_DESCENDING), &entries), "sub b.txt a.md "));
    CHECK(listed(ragfs_fs_ls(fs, "/", OPTIONS(.offset = 1, .limit = 1), &entries), "a.md ..."));
    CHECK(listed(ragfs_fs_tree(fs, "/", NULL, &entries), "sub sub/c.md a.md b.txt "));
    CHECK(listed(ragfs_fs_tree(fs, "/sub", OPTIONS(.flags = RAGFS_SEARCH_SHOW_HIDDEN), &entries), ".hidden c.md "));
    CHECK(listed(ragfs_fs_tree(fs, "/", OPTIONS(.flags = RAGFS_SEARCH_DIRECTORIES_ONLY), &entries), "sub "));
    CHECK(listed(ragfs_fs_tree(fs, "/", OPTIONS(.level_limit = 1), &entries), "sub a.md b.txt ..."));
    CHECK(listed(ragfs_fs_glob(fs, "/", "*.none", NULL, &entries), ""));

    ragfs_entries *page;
    OK(ragfs_fs_glob(fs, "/", "**/*.md", OPTIONS(.limit = 1), &page));
    CHECK(page->count == 1 && !strcmp(page->items[0].path, "/a.md"));
    CHECK(listed(ragfs_fs_glob(fs, "/", "**/*.md", OPTIONS(.continuation_token = page->next_token), &entries), "sub/c.md "));
    ragfs_entries_free(page);

    OK(ragfs_fs_grep(fs, "/", "^needle", OPTIONS(.before_context = 2, .after_context = 5), &matches));
    const ragfs_match *match = matches->items;
    CHECK(!strcmp(match->path, "/a.md") && !strcmp(match->rel_path, "a.md"));
    CHECK(match->line.number == 3 && !strcmp(match->line.text, "needle"));
    CHECK(match->before_count == 2 && match->before[1].number == 2 && !strcmp(match->before[1].text, "two"));
    CHECK(match->after_count == 1 && !strcmp(match->after[0].text, "four") && count_of(RAGFS_RESULT_OK) == 1);
    CHECK(count_of(ragfs_fs_grep(fs, "/", "needle", NULL, &matches)) == 2);
    CHECK(count_of(ragfs_fs_grep(fs, "/", "needle", OPTIONS(.flags = RAGFS_SEARCH_IGNORE_CASE), &matches)) == 3);
    CHECK(count_of(ragfs_fs_grep(fs, "/", "needle", OPTIONS(.flags = RAGFS_SEARCH_NOT_RECURSIVE), &matches)) == 1);
    CHECK(count_of(ragfs_fs_grep(fs, "/", "needle", OPTIONS(.exclude_path = "/sub"), &matches)) == 1);
    CHECK(count_of(ragfs_fs_grep(fs, "/", "e", OPTIONS(.limit = 2), &matches)) == 2);

    ragfs_warmed warmed;
    OK(ragfs_fs_warm(fs, "/", 10, &warmed));
    CHECK(warmed.directories == 2 && warmed.files == 3 && warmed.bytes == 16 && warmed.skipped == 1);
}

static void refuses_bad_arguments(void) {
    ragfs_value content;
    uint64_t count;
    FAILS(ragfs_fs_read(NULL, "/a.md", &content), NULL_POINTER, "fs is null");
    FAILS(ragfs_fs_read(fs, NULL, &content), NULL_POINTER, "path is null");
    FAILS(ragfs_fs_read(fs, "/a.md", NULL), NULL_POINTER, "content is null");
    FAILS(ragfs_fs_read(fs, "/sub/../a.md", &content), INVALID_PATH, "`..`");
    FAILS(ragfs_fs_read(fs, "/\xff", &content), INVALID_PATH, "path isn't UTF-8");
    FAILS(ragfs_fs_rename(fs, "/a.md", NULL), NULL_POINTER, "to is null");
    FAILS(ragfs_fs_write(fs, "/a.md", NULL, 1), NULL_POINTER, "data is null");
    FAILS(ragfs_fs_write(fs, "/a.md", "v", SIZE_MAX), INVALID_ARGUMENT, "length");
    FAILS(ragfs_fs_grep(fs, "/", "(", NULL, &matches), INVALID_ARGUMENT, "invalid");
    FAILS(ragfs_fs_grep(fs, "/", NULL, NULL, &matches), NULL_POINTER, "pattern is null");
    FAILS(ragfs_fs_tree(fs, "/", NULL, NULL), NULL_POINTER, "entries is null");
    FAILS(ragfs_fs_ls(fs, "/", &(ragfs_search_options){0}, &entries), INVALID_ARGUMENT, "struct_size is 0");
    FAILS(ragfs_fs_ls(fs, "/", OPTIONS(.flags = 64), &entries), INVALID_ARGUMENT, "flag");
    FAILS(ragfs_fs_counter(fs, "hit", &count), INVALID_ARGUMENT, "hits, misses");

    struct {
        ragfs_search_options options;
        size_t later_field;
    } grown = {.options.struct_size = sizeof grown};
    CHECK(listed(ragfs_fs_tree(fs, "/sub", &grown.options, &entries), "c.md "));
    grown.later_field = 1;
    FAILS(ragfs_fs_tree(fs, "/sub", &grown.options, &entries), INVALID_ARGUMENT, "field");

    ragfs_fs *other = NULL;
    FAILS(ragfs_fs_open(NULL, NULL, &other), NULL_POINTER, "ov_conf is null");
    FAILS(ragfs_fs_open("{", NULL, &other), INVALID_ARGUMENT, "invalid JSON");
    FAILS(ragfs_fs_open(OV_CONF("w", "\"enabled\": true, \"provider\": \"store\""), NULL, &other), INVALID_ARGUMENT, "data_dir");
    FAILS(ragfs_fs_open_root(".", NULL, &other), NULL_POINTER, "store is null");
    ragfs_fs_free(other);
    ragfs_entries_free(NULL);
    ragfs_matches_free(NULL);
}

static void *read_own_writes(void *path) {
    for (int version = 0; version < 20; version++) {
        char text[16];
        snprintf(text, sizeof text, "%d", version);
        write_text(path, text);
        CHECK(reads(path, text) && reads("/b.txt", "Needle\n"));
    }
    return NULL;
}

static void is_shared_by_threads(void) {
    char *paths[] = {"/0", "/1", "/2", "/3"};
    pthread_t threads[COUNT(paths)];
    for (size_t at = 0; at < COUNT(paths); at++) CHECK(!pthread_create(&threads[at], NULL, read_own_writes, paths[at]));
    for (size_t at = 0; at < COUNT(paths); at++) CHECK(!pthread_join(threads[at], NULL));
}

// A file that has only just been written isn't cached yet.
static void wait_for_a_hit(void) {
    for (uint64_t before = counter("hits"), tries = 0; counter("hits") == before; tries++) {
        CHECK(tries < 6000 && reads("/b.txt", "Needle\n"));
        usleep(10000);
    }
}

static void use_the_parents_fs(void) {
    FAILS(ragfs_fs_remove(fs, "/b.txt"), FORKED, "before a fork");
    FAILS(ragfs_fs_close(fs), FORKED, "fork");
    ragfs_fs_free(fs);
    OK(ragfs_fs_open(OV_CONF("child", "\"enabled\": true"), NULL, &fs));
    changes_files();
    ragfs_fs_free(fs);
}

static void last_words(void) {
    write_text("/last", "words");
    CHECK(reads("/last", "words") && count_of(ragfs_fs_grep(fs, "/", "words", NULL, &matches)) == 1);
    ragfs_fs_free(fs);
}

int main(void) {
    ragfs_store *store = open_store("store");
    const char *configs[] = {
        OV_CONF("off", "\"enabled\": false"),
        OV_CONF("memory", "\"enabled\": true, \"memory\": {\"memory_capacity\": \"32 MiB\"}"),
        OV_CONF("given", "\"enabled\": true, \"provider\": \"store\""),
    };
    for (size_t at = 0; at < COUNT(configs); at++) {
        OK(ragfs_fs_open(configs[at], store, &fs));
        changes_files();
        searches();
        refuses_bad_arguments();
        is_shared_by_threads();
        if (at > 0) wait_for_a_hit();
        else CHECK(counter("hits") == 0);
        OK(ragfs_fs_close(fs));
        CHECK(reads("/b.txt", "Needle\n"));
        ragfs_fs_free(fs);
    }

    FAILS(ragfs_fs_open_root("missing", store, &fs), NOT_FOUND, "missing");
    OK(ragfs_fs_open_root("given/viking", store, &fs));
    ragfs_store_free(store);
    CHECK(in_child(use_the_parents_fs) == 0);
    wait_for_a_hit();
    return atexit(last_words);
}
