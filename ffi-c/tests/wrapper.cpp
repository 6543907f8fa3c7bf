// The C++ wrapper: ownership, misses and exceptions.

#include <ragfs.hpp>
#include <thread>
#include <type_traits>

#include "check.h"

using namespace std::literals;

template <class... T>
constexpr bool are_move_only = ((std::is_nothrow_move_constructible_v<T> && std::is_nothrow_move_assignable_v<T> &&
                                 !std::is_copy_constructible_v<T> && !std::is_copy_assignable_v<T>) && ...);
static_assert(are_move_only<ragfs::Value, ragfs::Store, ragfs::FileSystem, ragfs::Entries, ragfs::Matches>);

#define THROWS(call, code, words)                                                                  \
    try {                                                                                          \
        call;                                                                                      \
        CHECK(!"it throws");                                                                       \
    } catch (const ragfs::Error &error) {                                                          \
        CHECK(error.result() == RAGFS_RESULT_##code && strstr(error.what(), words));               \
    }

static ragfs::Options small(const char *dir) { return {dir, 32 << 20, 32 << 20, 8 << 20, 1 << 20, 2}; }

static void store_calls() {
    ragfs::Store store(small("store"));
    store.put("a\0b"sv, "1\0002"sv);
    store.put("empty", {}, 1h);
    store.put("brief", "v", 1ms);
    std::this_thread::sleep_for(50ms);
    CHECK(store.get("a\0b"sv)->view() == "1\0002"sv && !store.get("a") && !store.get("brief"));

    char buffer[3] = {};
    CHECK(store.get_into("a\0b"sv, buffer, 2) == 3u && !buffer[0] && !store.get_into("a", buffer, 3));
    CHECK(store.get_into("a\0b"sv, buffer, 3) == 3u && buffer[2] == '2');
    auto values = store.get_many({"empty", "none", "a\0b"sv});
    CHECK(values.size() == 3 && values[0]->size() == 0 && !values[1] && values[2]->size() == 3);
    CHECK(store.get_many({}).empty());

    ragfs::Value value = std::move(*values[0]);
    value = std::move(*values[2]);
    CHECK(value.size() == 3 && !values[2]->data());

    THROWS(store.put("k", std::string(1 << 20, 'v')), TOO_LARGE, "at most");
    THROWS(store.put("k", "v", 0s), INVALID_ARGUMENT, "ttl");
    THROWS(store.get(std::string(4097, 'k')), TOO_LARGE, "4096");
    store.erase("empty");
    CHECK(store.usage().entries == 1);
    store.clear();
    CHECK(store.usage().entries == 0);

    ragfs::Store moved = std::move(store);
    THROWS(store.get("k"), NULL_POINTER, "store");
    moved.put("k", "kept");
    moved = ragfs::Store(ragfs::Options{{}, {}, 16 << 20});
    CHECK(!moved.get("k") && ragfs::Store(small("store")).get("k")->view() == "kept");
    moved.close();
    THROWS(moved.get("k"), CLOSED, "closed");
    THROWS(ragfs::Store(ragfs::Options{"tiny", 1}), INVALID_ARGUMENT, "disk_capacity");
}

#ifdef RAGFS_FS
static void fs_calls() {
    ragfs::Store store(small("store"));
    ragfs::FileSystem fs(R"({"storage": {"agfs": {"cache": {"enabled": true, "provider": "store"}}}})", store);
    fs.mkdir("/d");
    fs.mkdir_all("/d/e/f"s);
    fs.create("/d/a");
    fs.write("/d/a", "hay\n");
    fs.append("/d/a", "noodle\n");
    fs.write_at("/d/a", 5, "ee");
    fs.truncate("/d/a", 10);
    fs.chmod("/d/a", 0600);
    fs.rename("/d/a", "/d/a.md");
    CHECK(fs.read("/d/a.md").view() == "hay\nneedle" && fs.read_range("/d/a.md", 1, 2).view() == "ay");
    CHECK(fs.stat("/d/a.md").mode == 0600 && fs.warm("/", 100).files == 1);
    CHECK(fs.counter("hits") + fs.counter("misses") + fs.counter("bypasses") > 0);

    std::string paths;
    for (const ragfs_entry &entry : fs.tree("/d")) paths += entry.rel_path + " "s;
    CHECK(paths == "e e/f a.md ");
    ragfs::SearchOptions options;
    options.limit = 1;
    CHECK(fs.ls("/d", options)->truncated && fs.glob("/", "**/*.md").size() == 1);
    ragfs::Matches matches = fs.grep("/", "ne+dle"), moved = std::move(matches);
    CHECK(moved[0].line.number == 2 && matches.begin() == matches.end());

    THROWS(fs.remove("/d/a.md\0.bak"s), INVALID_ARGUMENT, "NUL");
    CHECK(ragfs::FileSystem::from_root("data/viking/d", store).exists("/a.md"));
    fs.remove("/d/a.md");
    fs.remove_all("/d");
    fs.close();
    THROWS(fs.read("/d/a.md"), NOT_FOUND, "/d/a.md");
    THROWS(ragfs::FileSystem("[]"), INVALID_ARGUMENT, "JSON object");
}
#endif

int main() {
    store_calls();
#ifdef RAGFS_FS
    fs_calls();
#endif
}
