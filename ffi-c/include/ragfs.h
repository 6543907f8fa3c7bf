// The ragfs store and cached filesystem. docs/c.md is the manual.
//
// - A call that can fail returns a ragfs_result, and ragfs_last_error() then says why.
// - Outputs come last, and are written only on success. They must not overlap the inputs.
// - A pointer is only borrowed for the call. It may be null if its length is 0.
// - Any threads may share a handle. Its _free takes null, and must be the last call on it.
// - The ragfs_fs calls need a library with the fs feature, whose packages define RAGFS_FS.

#ifndef RAGFS_H
#define RAGFS_H

// cbindgen made this file. `ffi-c/header.sh` makes it again.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The number in the shared library's name. It grows when a change would break a built program.
#define RAGFS_ABI_VERSION 1

// tree and glob: also show the files whose names start with a dot.
#define RAGFS_SEARCH_SHOW_HIDDEN 1

// tree: leave out files.
#define RAGFS_SEARCH_DIRECTORIES_ONLY 2

// ls and tree: sort by the time of the last change, rather than by name.
#define RAGFS_SEARCH_SORT_BY_MTIME 4

// ls and tree: reverse the order. Directories still come first.
#define RAGFS_SEARCH_DESCENDING 8

// grep: ignore case.
#define RAGFS_SEARCH_IGNORE_CASE 16

// grep: leave out subdirectories.
#define RAGFS_SEARCH_NOT_RECURSIVE 32

// How a call ended. A later release may add values.
typedef enum {
    // It worked.
    RAGFS_RESULT_OK = 0,
    // The key has no value, or there is no such file.
    RAGFS_RESULT_NOT_FOUND = 1,
    // The value is longer than the buffer.
    RAGFS_RESULT_BUFFER_TOO_SMALL = 2,
    // A pointer that is needed is null.
    RAGFS_RESULT_NULL_POINTER = 3,
    // A length, setting, config or pattern can't be right, or the call can't apply.
    RAGFS_RESULT_INVALID_ARGUMENT = 4,
    // A key, value or file is over its limit.
    RAGFS_RESULT_TOO_LARGE = 5,
    // The store has been closed.
    RAGFS_RESULT_CLOSED = 6,
    // The handle was opened before a fork, and this is the child.
    RAGFS_RESULT_FORKED = 7,
    // Another store has the directory.
    RAGFS_RESULT_IN_USE = 8,
    // The directory is from a later release.
    RAGFS_RESULT_NEWER_FORMAT = 9,
    // The disk has too little room.
    RAGFS_RESULT_NO_SPACE = 10,
    // The disk, the system or the backend failed. A put has removed the key instead. A change
    // to a file may have been made, in part or whole.
    RAGFS_RESULT_IO = 11,
    // The library has a bug.
    RAGFS_RESULT_PANIC = 12,
    // The path is taken.
    RAGFS_RESULT_ALREADY_EXISTS = 13,
    // The path, or one above it, is a file.
    RAGFS_RESULT_NOT_A_DIRECTORY = 14,
    // The path is a directory.
    RAGFS_RESULT_IS_A_DIRECTORY = 15,
    // The directory has entries.
    RAGFS_RESULT_DIRECTORY_NOT_EMPTY = 16,
    // The path has a `..`, is too long, or isn't UTF-8.
    RAGFS_RESULT_INVALID_PATH = 17,
    // The backend doesn't allow it.
    RAGFS_RESULT_PERMISSION_DENIED = 18,
} ragfs_result;

// An open filesystem. Its paths are UTF-8, and start at its root.
typedef struct ragfs_fs ragfs_fs;

// A store's settings. `ragfs_store_open` checks them.
typedef struct ragfs_options ragfs_options;

// An open store. Its keys are any 0 to 4,096 bytes.
typedef struct ragfs_store ragfs_store;

// Bytes that the caller owns, until `ragfs_value_free`. They outlast the handle that they came
// from. Copying the struct moves them: free only one copy.
typedef struct {
    // The bytes, with no NUL after them. It is null only for a miss, or once they are freed.
    const uint8_t *data;
    // How many there are.
    size_t len;
    // For the library alone.
    void *owner[4];
} ragfs_value;

// Bytes that the caller lends.
typedef struct {
    // The first byte.
    const void *data;
    // How many there are.
    size_t len;
} ragfs_slice;

// What a store holds, and what it has done since it opened.
typedef struct {
    // Set this to `sizeof(ragfs_usage)`. The library sets it to how much it has filled in.
    size_t struct_size;
    // Keys with a value. One that expired counts until it is read or evicted.
    uint64_t entries;
    // The entries that fit before the oldest are evicted for lack of index.
    uint64_t max_entries;
    // Entries that are in RAM.
    uint64_t ram_entries;
    // Their size, with headers.
    uint64_t ram_used_bytes;
    // The room for them.
    uint64_t ram_capacity_bytes;
    // The part of the logs in use. A replaced or deleted value counts until its room is reclaimed.
    uint64_t disk_used_bytes;
    // The size of the logs.
    uint64_t disk_capacity_bytes;
    // All that has gone into the logs since the last cold start.
    uint64_t appended_bytes;
    // Gets answered from RAM.
    uint64_t ram_hits;
    // Gets answered from a log.
    uint64_t disk_hits;
    // Gets that found nothing.
    uint64_t misses;
    // Entries dropped from the logs to make room.
    uint64_t evictions;
    // Bytes of entries that were copied forward instead.
    uint64_t copied_bytes;
    // Records that failed their checksum.
    uint64_t corruptions;
    // Writes that the disk refused.
    uint64_t write_errors;
    // The entries that the open kept from the last run.
    uint64_t recovered_entries;
} ragfs_usage;

// What is known of a file or directory.
typedef struct {
    // A file's length. That of a directory is 0.
    uint64_t size;
    // The last change, in seconds since the Unix epoch. 0 if the backend doesn't know.
    int64_t modified;
    // The permission bits.
    uint32_t mode;
    // Whether it is a directory.
    bool is_dir;
} ragfs_metadata;

// A file or directory.
typedef struct {
    // From the root.
    const char *path;
    // From the directory that was asked for. For ls, that is its name.
    const char *rel_path;
    // What its listing says of it.
    ragfs_metadata metadata;
    // Whether it is a symbolic link to what `metadata` describes.
    bool is_link;
} ragfs_entry;

// Files and directories, in order. All that it points to lasts until `ragfs_entries_free`.
typedef struct {
    // The entries.
    const ragfs_entry *items;
    // How many there are.
    size_t count;
    // Whether a limit cut something off.
    bool truncated;
    // Asks glob for its next page. It is null if there is none.
    const char *next_token;
} ragfs_entries;

// A line of a file.
typedef struct {
    // Its number, from 1.
    uint64_t number;
    // Its text, without its ending. What isn't UTF-8 shows as U+FFFD.
    const char *text;
} ragfs_line;

// A line that matches.
typedef struct {
    // The file, from the root.
    const char *path;
    // The file, from the path that was asked for. "." if it is that path.
    const char *rel_path;
    // The line.
    ragfs_line line;
    // The lines before it, whether they match or not.
    const ragfs_line *before;
    // How many there are.
    size_t before_count;
    // The lines after it.
    const ragfs_line *after;
    // How many there are.
    size_t after_count;
} ragfs_match;

// Matching lines, in order. All that it points to lasts until `ragfs_matches_free`.
typedef struct {
    // One for each line.
    const ragfs_match *items;
    // How many there are.
    size_t count;
    // Whether a limit cut something off.
    bool truncated;
} ragfs_matches;

// For ls, tree, glob and grep, each of which ignores what isn't for it. Zero is the default of
// every field but the first, and a null pointer to the struct is all of the defaults.
typedef struct {
    // Set this to `sizeof(ragfs_search_options)`.
    size_t struct_size;
    // Any of the `RAGFS_SEARCH_` flags.
    uint64_t flags;
    // The most entries or matches.
    size_t limit;
    // ls and tree: how many entries to skip.
    size_t offset;
    // tree, glob and grep: the deepest level, where children are at 1.
    size_t level_limit;
    // glob: the `next_token` of the page before.
    const char *continuation_token;
    // grep: a file or subtree to leave out, by its path from the root.
    const char *exclude_path;
    // grep: how many lines to give before each match, up to 1,000.
    size_t before_context;
    // grep: the same after it.
    size_t after_context;
} ragfs_search_options;

// What `ragfs_fs_warm` has fetched.
typedef struct {
    // Directories listed, with the one that was asked for.
    uint64_t directories;
    // Files read.
    uint64_t files;
    // Their bytes.
    uint64_t bytes;
    // Files left out for their size.
    uint64_t skipped;
} ragfs_warmed;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's `RAGFS_ABI_VERSION`, which must be the header's.
uint32_t ragfs_abi_version(void);

// The library's release, such as "0.1.0".
const char *ragfs_version(void);

// Makes the default settings for a store in `data_dir`, or all in RAM if that is null.
ragfs_result ragfs_options_new(const char *data_dir, ragfs_options **options);

// Sets the size of all of the store's files. The default is 512 MiB.
ragfs_result ragfs_options_set_disk_capacity(const ragfs_options *options, uint64_t bytes);

// Sets all of the store's memory. The default is 1 GiB, or half of the machine's if that is less.
ragfs_result ragfs_options_set_memory_capacity(const ragfs_options *options, uint64_t bytes);

// Sets the RAM tier's part of that, where 0 turns it off. The default is half, up to 256 MiB.
ragfs_result ragfs_options_set_l1_capacity(const ragfs_options *options, uint64_t bytes);

// Sets the most that a key, its value and 32 bytes may have together. The default is 32 MiB.
ragfs_result ragfs_options_set_region_size(const ragfs_options *options, uint64_t bytes);

// Sets the number of logs, each with a thread that writes it. The default is 4.
ragfs_result ragfs_options_set_append_shards(const ragfs_options *options, size_t count);

// Frees the settings. A store that was opened with them doesn't need them.
void ragfs_options_free(ragfs_options *options);

// Says in one line why this thread's last failed call failed. It is never null, and lasts until
// another call fails on this thread.
const char *ragfs_last_error(void);

// Opens a store and recovers what it held. It waits up to 2 s if another has the directory.
ragfs_result ragfs_store_open(const ragfs_options *options, ragfs_store **store);

// Gets the key's value, for the caller to free. A miss is `RAGFS_RESULT_NOT_FOUND`.
ragfs_result ragfs_store_get(const ragfs_store *store,
                             const void *key,
                             size_t key_len,
                             ragfs_value *value);

// Copies the key's value into `buffer`, and sets `value_len`. A hit in RAM allocates nothing.
//
// `RAGFS_RESULT_BUFFER_TOO_SMALL` sets `value_len` too, and leaves the buffer as it was.
ragfs_result ragfs_store_get_into(const ragfs_store *store,
                                  const void *key,
                                  size_t key_len,
                                  void *buffer,
                                  size_t buffer_len,
                                  size_t *value_len);

// Gets `count` keys into as many `values`, for the caller to free. A miss has null `data`.
//
// Its disk reads overlap, on threads that it starts as they are needed.
ragfs_result ragfs_store_get_many(const ragfs_store *store,
                                  const ragfs_slice *keys,
                                  size_t count,
                                  ragfs_value *values);

// Sets the key's value, for `ttl_ms` milliseconds or, with 0, until it is evicted. It waits if
// the disk is behind. After `RAGFS_RESULT_TOO_LARGE` the key still has its old value.
ragfs_result ragfs_store_put(const ragfs_store *store,
                             const void *key,
                             size_t key_len,
                             const void *value,
                             size_t value_len,
                             uint64_t ttl_ms);

// Removes the key, if it is there.
ragfs_result ragfs_store_delete(const ragfs_store *store, const void *key, size_t key_len);

// Removes every key.
ragfs_result ragfs_store_clear(const ragfs_store *store);

// Writes and syncs everything, and frees the directory. Other threads may still be using the
// handle: they get `RAGFS_RESULT_CLOSED`. Closing again does nothing.
ragfs_result ragfs_store_close(const ragfs_store *store);

// Frees the handle. The store closes, unless a filesystem is still using it.
void ragfs_store_free(ragfs_store *store);

// Fills in the figures. It works on a closed store too.
ragfs_result ragfs_store_usage(const ragfs_store *store, ragfs_usage *usage);

// Frees the bytes and zeroes the struct. It does nothing to one that is all zeros.
void ragfs_value_free(ragfs_value *value);

// Opens the filesystem that the text of an `ov.conf` describes. It contacts no server yet.
//
// `store` may be null, unless the provider is "store" and has no `data_dir`.
ragfs_result ragfs_fs_open(const char *ov_conf, const ragfs_store *store, ragfs_fs **fs);

// Opens a directory that exists, or `s3://bucket/prefix`, and caches it in `store`.
ragfs_result ragfs_fs_open_root(const char *root, const ragfs_store *store, ragfs_fs **fs);

// Reads one of the cache's counters, such as "hits" or "misses". The message for an unknown
// name lists them all. With the cache off, they are 0.
ragfs_result ragfs_fs_counter(const ragfs_fs *fs, const char *name, uint64_t *count);

// Closes the cache and its provider, but not a store that it was given. Other threads may still
// be using the handle: their calls go to the backend.
ragfs_result ragfs_fs_close(const ragfs_fs *fs);

// Closes the filesystem and frees the handle.
void ragfs_fs_free(ragfs_fs *fs);

// Replaces a file's content atomically, or makes the file. Its directory must exist.
ragfs_result ragfs_fs_write(const ragfs_fs *fs, const char *path, const void *data, size_t len);

// Adds to the end of a file, or makes it.
ragfs_result ragfs_fs_append(const ragfs_fs *fs, const char *path, const void *data, size_t len);

// Writes over a file from `offset`, or makes it. A gap is filled with zeros.
ragfs_result ragfs_fs_write_at(const ragfs_fs *fs,
                               const char *path,
                               uint64_t offset,
                               const void *data,
                               size_t len);

// Makes an empty file, where there is nothing yet.
ragfs_result ragfs_fs_create(const ragfs_fs *fs, const char *path);

// Cuts a file to `len`, or extends it with zeros.
ragfs_result ragfs_fs_truncate(const ragfs_fs *fs, const char *path, uint64_t len);

// Sets the permission bits.
ragfs_result ragfs_fs_chmod(const ragfs_fs *fs, const char *path, uint32_t mode);

// Makes one directory, in one that exists.
ragfs_result ragfs_fs_mkdir(const ragfs_fs *fs, const char *path);

// Makes a directory and those above it, as far as they are missing.
ragfs_result ragfs_fs_mkdir_all(const ragfs_fs *fs, const char *path);

// Removes a file, or an empty directory.
ragfs_result ragfs_fs_remove(const ragfs_fs *fs, const char *path);

// Removes a file, or a directory with all that is in it. The root can't be removed.
ragfs_result ragfs_fs_remove_all(const ragfs_fs *fs, const char *path);

// Moves a file or directory. It replaces a file with a file, or an empty directory with a
// directory.
ragfs_result ragfs_fs_rename(const ragfs_fs *fs, const char *path, const char *to);

// Frees the result of ls, tree or glob.
void ragfs_entries_free(ragfs_entries *entries);

// Frees the result of grep.
void ragfs_matches_free(ragfs_matches *matches);

// Reads a whole file, for the caller to free.
ragfs_result ragfs_fs_read(const ragfs_fs *fs, const char *path, ragfs_value *content);

// Reads up to `len` bytes from `offset`, for the caller to free. A `len` of 0 means all the rest.
ragfs_result ragfs_fs_read_range(const ragfs_fs *fs,
                                 const char *path,
                                 uint64_t offset,
                                 uint64_t len,
                                 ragfs_value *content);

// Describes a file or directory.
ragfs_result ragfs_fs_stat(const ragfs_fs *fs, const char *path, ragfs_metadata *metadata);

// Says whether there is a file or directory.
ragfs_result ragfs_fs_exists(const ragfs_fs *fs, const char *path, bool *exists);

// Lists a directory: directories first, then by name, ignoring case.
ragfs_result ragfs_fs_ls(const ragfs_fs *fs,
                         const char *path,
                         const ragfs_search_options *options,
                         ragfs_entries **entries);

// Lists all that is under a directory in that order, each directory followed by its content.
ragfs_result ragfs_fs_tree(const ragfs_fs *fs,
                           const char *path,
                           const ragfs_search_options *options,
                           ragfs_entries **entries);

// Lists what is under a directory and matches `pattern` with its whole relative path.
//
// `*` and `?` stop at a slash, and `**` doesn't. `[ab]` and `{a,b}` give choices.
ragfs_result ragfs_fs_glob(const ragfs_fs *fs,
                           const char *path,
                           const char *pattern,
                           const ragfs_search_options *options,
                           ragfs_entries **entries);

// Finds the lines that match a regular expression, in a file or under a directory. It skips any
// file that has a NUL.
ragfs_result ragfs_fs_grep(const ragfs_fs *fs,
                           const char *path,
                           const char *pattern,
                           const ragfs_search_options *options,
                           ragfs_matches **matches);

// Lists a subtree and reads its files of up to `max_file_size`, so that the cache has them.
ragfs_result ragfs_fs_warm(const ragfs_fs *fs,
                           const char *path,
                           uint64_t max_file_size,
                           ragfs_warmed *warmed);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* RAGFS_H */
