// Runs one call to warm the cache, and prints the seconds of each of the next.
// Usage: trees ROOT ls|tree|glob|grep|cat PATH PATTERN FOUND ROUNDS

#include <assert.h>
#include <ragfs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"

static size_t call(const ragfs_fs *fs, const char *verb, const char *path, const char *pattern) {
    size_t found;
    if (!strcmp(verb, "cat")) {
        ragfs_value content;
        assert(!ragfs_fs_read(fs, path, &content));
        found = content.len;
        ragfs_value_free(&content);
    } else if (!strcmp(verb, "grep")) {
        ragfs_matches *matches;
        assert(!ragfs_fs_grep(fs, path, pattern, NULL, &matches));
        found = matches->count;
        ragfs_matches_free(matches);
    } else {
        ragfs_entries *entries;
        assert(!(!strcmp(verb, "ls")     ? ragfs_fs_ls(fs, path, NULL, &entries)
                 : !strcmp(verb, "tree") ? ragfs_fs_tree(fs, path, NULL, &entries)
                                         : ragfs_fs_glob(fs, path, pattern, NULL, &entries)));
        found = entries->count;
        ragfs_entries_free(entries);
    }
    return found;
}

int main(int argc, char **argv) {
    assert(argc == 7);
    ragfs_fs *fs;
    ragfs_options *options;
    ragfs_store *store;
    assert(!ragfs_options_new(NULL, &options) && !ragfs_options_set_memory_capacity(options, 256 << 20));
    assert(!ragfs_store_open(options, &store) && !ragfs_fs_open_root(argv[1], store, &fs));
    for (int round = 0; round <= atoi(argv[6]); round++) {
        double began = seconds(CLOCK_MONOTONIC);
        assert(call(fs, argv[2], argv[3], argv[4]) == (size_t)atol(argv[5]));
        if (round) printf("%.9f\n", seconds(CLOCK_MONOTONIC) - began);
    }
    return 0;
}
