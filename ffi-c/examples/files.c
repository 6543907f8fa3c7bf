// Writes a file under ./files-data/viking and searches for it. It needs the fs feature.
//
//     cc files.c $(pkg-config --cflags --libs ragfs_core) && ./a.out

#include <inttypes.h>
#include <ragfs.h>
#include <stdio.h>
#include <stdlib.h>

static const char OV_CONF[] =
    "{\"storage\": {\"workspace\": \"files-data\","
    " \"agfs\": {\"cache\": {\"enabled\": true, \"provider\": \"memory\"}}}}";

static void check(ragfs_result result) {
    if (result != RAGFS_RESULT_OK) {
        fprintf(stderr, "files: %s\n", ragfs_last_error());
        exit(1);
    }
}

int main(void) {
    ragfs_fs *fs;
    check(ragfs_fs_open(OV_CONF, NULL, &fs));
    check(ragfs_fs_mkdir_all(fs, "/notes"));
    check(ragfs_fs_write(fs, "/notes/today.md", "hay\nA needle\n", 13));

    ragfs_search_options options = {.struct_size = sizeof options, .flags = RAGFS_SEARCH_IGNORE_CASE};
    ragfs_matches *matches;
    check(ragfs_fs_grep(fs, "/", "a needle", &options, &matches));
    for (size_t at = 0; at < matches->count; at++) {
        const ragfs_match *match = &matches->items[at];
        printf("%s:%" PRIu64 ":%s\n", match->path, match->line.number, match->line.text);
    }
    ragfs_matches_free(matches);
    ragfs_fs_free(fs);
    return 0;
}
