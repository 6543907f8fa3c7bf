// The ragfs store and cached filesystem for C++17. docs/c.md is the manual, and ragfs.h describes
// each call. Everything here is move-only, frees itself, and throws ragfs::Error when it fails.

#ifndef RAGFS_HPP
#define RAGFS_HPP

#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ragfs.h"

namespace ragfs {

class Error : public std::runtime_error {
  public:
    Error(ragfs_result result, const char *message) : runtime_error(message), result_(result) {}
    ragfs_result result() const noexcept { return result_; }

  private:
    ragfs_result result_;
};

namespace detail {

inline void check(ragfs_result result) {
    if (result != RAGFS_RESULT_OK) throw Error(result, ragfs_last_error());
}

template <auto free> struct Free {
    template <class T> void operator()(T *owned) const noexcept { free(owned); }
};

template <class T, auto free> using Owned = std::unique_ptr<T, Free<free>>;

// What a call wrote to its last argument.
template <class T, class Call, class... Inputs> T output(Call call, const Inputs &...inputs) {
    T out{};
    check(call(inputs..., &out));
    return out;
}

// A string for C, which would take a NUL in it for its end.
class Text {
  public:
    Text(const char *text) noexcept : text_(text) {}
    Text(const std::string &text) : text_(text.c_str()) {
        if (text.find('\0') != text.npos) throw Error(RAGFS_RESULT_INVALID_ARGUMENT, "a string has a NUL");
    }
    operator const char *() const noexcept { return text_; }

  private:
    const char *text_;
};

} // namespace detail

// Bytes that outlast the store or filesystem that they came from.
class Value {
  public:
    Value() noexcept = default;
    explicit Value(ragfs_value owned) noexcept : value_(owned) {}
    Value(Value &&other) noexcept : value_(std::exchange(other.value_, {})) {}
    Value &operator=(Value other) noexcept {
        std::swap(value_, other.value_);
        return *this;
    }
    ~Value() { ragfs_value_free(&value_); }

    const char *data() const noexcept { return reinterpret_cast<const char *>(value_.data); }
    size_t size() const noexcept { return value_.len; }
    std::string_view view() const noexcept { return {data(), size()}; }

  private:
    ragfs_value value_{};
};

// What isn't set has its default. With no data_dir, the store is all in RAM.
struct Options {
    std::optional<std::string> data_dir{};
    std::optional<uint64_t> disk_capacity{}, memory_capacity{}, l1_capacity{}, region_size{};
    std::optional<size_t> append_shards{};
};

class Store {
  public:
    explicit Store(const Options &options) {
        using namespace detail;
        Text dir = options.data_dir ? Text(*options.data_dir) : Text(nullptr);
        Owned<ragfs_options, ragfs_options_free> made(output<ragfs_options *>(ragfs_options_new, dir));
        auto set = [&](auto setter, const auto &setting) {
            if (setting) check(setter(made.get(), *setting));
        };
        set(ragfs_options_set_disk_capacity, options.disk_capacity);
        set(ragfs_options_set_memory_capacity, options.memory_capacity);
        set(ragfs_options_set_l1_capacity, options.l1_capacity);
        set(ragfs_options_set_region_size, options.region_size);
        set(ragfs_options_set_append_shards, options.append_shards);
        store_.reset(output<ragfs_store *>(ragfs_store_open, made.get()));
    }

    std::optional<Value> get(std::string_view key) const {
        ragfs_value value;
        ragfs_result result = ragfs_store_get(handle(), key.data(), key.size(), &value);
        if (result == RAGFS_RESULT_NOT_FOUND) return std::nullopt;
        detail::check(result);
        return Value(value);
    }

    // The value's length. If that is over buffer_len, nothing was copied.
    std::optional<size_t> get_into(std::string_view key, void *buffer, size_t buffer_len) const {
        size_t len;
        ragfs_result result = ragfs_store_get_into(handle(), key.data(), key.size(), buffer, buffer_len, &len);
        if (result == RAGFS_RESULT_NOT_FOUND) return std::nullopt;
        if (result != RAGFS_RESULT_BUFFER_TOO_SMALL) detail::check(result);
        return len;
    }

    std::vector<std::optional<Value>> get_many(const std::vector<std::string_view> &keys) const {
        std::vector<ragfs_slice> slices;
        for (std::string_view key : keys) slices.push_back({key.data(), key.size()});
        // Both are made first, so that nothing throws while the values have no owner.
        std::vector<ragfs_value> found(keys.size());
        std::vector<std::optional<Value>> values(keys.size());
        detail::check(ragfs_store_get_many(handle(), slices.data(), slices.size(), found.data()));
        for (size_t at = 0; at < found.size(); at++) {
            if (found[at].data) values[at].emplace(found[at]);
        }
        return values;
    }

    void put(std::string_view key, std::string_view value, std::optional<std::chrono::milliseconds> ttl = {}) const {
        if (ttl && ttl->count() <= 0) throw Error(RAGFS_RESULT_INVALID_ARGUMENT, "ttl must be above 0");
        uint64_t ttl_ms = ttl ? static_cast<uint64_t>(ttl->count()) : 0;
        detail::check(ragfs_store_put(handle(), key.data(), key.size(), value.data(), value.size(), ttl_ms));
    }

    void erase(std::string_view key) const { detail::check(ragfs_store_delete(handle(), key.data(), key.size())); }
    void clear() const { detail::check(ragfs_store_clear(handle())); }
    // The destructor closes it too, but can't report a failure.
    void close() const { detail::check(ragfs_store_close(handle())); }

    ragfs_usage usage() const {
        ragfs_usage usage{};
        usage.struct_size = sizeof usage;
        detail::check(ragfs_store_usage(handle(), &usage));
        return usage;
    }

    const ragfs_store *handle() const noexcept { return store_.get(); }

  private:
    detail::Owned<ragfs_store, ragfs_store_free> store_;
};

// A range of ragfs_entry or ragfs_match. `list->truncated` and the like reach the C struct.
template <class T, auto free> class List {
  public:
    explicit List(T *owned) noexcept : list_(owned) {}
    auto begin() const noexcept { return list_ ? list_->items : nullptr; }
    auto end() const noexcept { return begin() + size(); }
    size_t size() const noexcept { return list_ ? list_->count : 0; }
    bool empty() const noexcept { return size() == 0; }
    const auto &operator[](size_t at) const noexcept { return begin()[at]; }
    const T *operator->() const noexcept { return list_.get(); }

  private:
    detail::Owned<T, free> list_;
};

using Entries = List<ragfs_entries, ragfs_entries_free>;
using Matches = List<ragfs_matches, ragfs_matches_free>;

struct SearchOptions : ragfs_search_options {
    SearchOptions() noexcept : ragfs_search_options{} { struct_size = sizeof(ragfs_search_options); }
};

// It needs a library with the fs feature. Strings are `const char *` or std::string.
class FileSystem {
    using Text = detail::Text;

  public:
    explicit FileSystem(Text ov_conf) : FileSystem(ragfs_fs_open, ov_conf, nullptr) {}
    FileSystem(Text ov_conf, const Store &store) : FileSystem(ragfs_fs_open, ov_conf, store.handle()) {}
    static FileSystem from_root(Text root, const Store &store) { return {ragfs_fs_open_root, root, store.handle()}; }

    Value read(Text path) const { return Value(ask<ragfs_value>(ragfs_fs_read, path)); }
    Value read_range(Text path, uint64_t offset, uint64_t len) const {
        return Value(ask<ragfs_value>(ragfs_fs_read_range, path, offset, len));
    }
    ragfs_metadata stat(Text path) const { return ask<ragfs_metadata>(ragfs_fs_stat, path); }
    bool exists(Text path) const { return ask<bool>(ragfs_fs_exists, path); }

    Entries ls(Text path, const SearchOptions &options = {}) const {
        return Entries(ask<ragfs_entries *>(ragfs_fs_ls, path, &options));
    }
    Entries tree(Text path, const SearchOptions &options = {}) const {
        return Entries(ask<ragfs_entries *>(ragfs_fs_tree, path, &options));
    }
    Entries glob(Text path, Text pattern, const SearchOptions &options = {}) const {
        return Entries(ask<ragfs_entries *>(ragfs_fs_glob, path, pattern, &options));
    }
    Matches grep(Text path, Text pattern, const SearchOptions &options = {}) const {
        return Matches(ask<ragfs_matches *>(ragfs_fs_grep, path, pattern, &options));
    }
    ragfs_warmed warm(Text path, uint64_t max_file_size) const {
        return ask<ragfs_warmed>(ragfs_fs_warm, path, max_file_size);
    }

    void write(Text path, std::string_view data) const { run(ragfs_fs_write, path, data.data(), data.size()); }
    void append(Text path, std::string_view data) const { run(ragfs_fs_append, path, data.data(), data.size()); }
    void write_at(Text path, uint64_t offset, std::string_view data) const {
        run(ragfs_fs_write_at, path, offset, data.data(), data.size());
    }
    void create(Text path) const { run(ragfs_fs_create, path); }
    void truncate(Text path, uint64_t len) const { run(ragfs_fs_truncate, path, len); }
    void chmod(Text path, uint32_t mode) const { run(ragfs_fs_chmod, path, mode); }
    void mkdir(Text path) const { run(ragfs_fs_mkdir, path); }
    void mkdir_all(Text path) const { run(ragfs_fs_mkdir_all, path); }
    void remove(Text path) const { run(ragfs_fs_remove, path); }
    void remove_all(Text path) const { run(ragfs_fs_remove_all, path); }
    void rename(Text path, Text to) const { run(ragfs_fs_rename, path, to); }

    uint64_t counter(Text name) const { return ask<uint64_t>(ragfs_fs_counter, name); }
    void close() const { run(ragfs_fs_close); }
    const ragfs_fs *handle() const noexcept { return fs_.get(); }

  private:
    FileSystem(decltype(&ragfs_fs_open) open, Text source, const ragfs_store *store)
        : fs_(detail::output<ragfs_fs *>(open, source, store)) {}

    template <class T, class Call, class... Inputs> T ask(Call call, const Inputs &...inputs) const {
        return detail::output<T>(call, handle(), inputs...);
    }
    template <class Call, class... Inputs> void run(Call call, const Inputs &...inputs) const {
        detail::check(call(handle(), inputs...));
    }

    detail::Owned<ragfs_fs, ragfs_fs_free> fs_;
};

} // namespace ragfs

#endif // RAGFS_HPP
