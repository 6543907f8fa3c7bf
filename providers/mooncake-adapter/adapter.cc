// The part of Mooncake's C API that ragfs uses, over the C++ client in the makers' Python wheel,
// which doesn't export that API. The declarations below are a private ABI of one release, so
// build.sh checks the wheel, and so does each new client.

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

using std::string;
using std::vector;

namespace mooncake {

class TransferEngine;

// Zero is the default of every field but the first.
struct ReplicateConfig {
    size_t replicas, other_tiers_replicas[2];
    uint8_t soft_pin;
    std::optional<uint64_t> soft_pin_ms;
    bool hard_pin;
    vector<string> segments;
    string segment;
    vector<string> nof_segments;
    bool same_node;
    uint8_t data_type;
    string host;
    std::optional<vector<string>> groups;
};

class RealClient {
public:
    static std::shared_ptr<RealClient> create();
    int setup_real(const string &, const string &, size_t, size_t, const string &, const string &,
                   const string &, const std::shared_ptr<TransferEngine> &, const string &, bool,
                   const string &, const string &, bool, int);
    int register_buffer(void *, size_t);
    vector<int64_t> batch_get_into(const vector<string> &, const vector<void *> &,
                                   const vector<size_t> &);
    vector<int> batch_put_from(const vector<string> &, const vector<void *> &,
                               const vector<size_t> &, const ReplicateConfig &);
    vector<int> batchIsExist(const vector<string> &);
    int remove(const string &, bool);
    int tearDownAll();
};

}  // namespace mooncake

namespace {

using mooncake::RealClient;
using Handle = std::shared_ptr<RealClient> *;

// The wheel may have been upgraded in place since the build, and would still load.
bool is_the_wheel_of_the_build() {
    Dl_info module;
    if (!dladdr(reinterpret_cast<void *>(&RealClient::create), &module)) return false;
    const auto site = std::filesystem::path(module.dli_fname).parent_path().parent_path();
    return std::filesystem::exists(site / (WHEEL ".dist-info")) &&
           std::filesystem::file_size(module.dli_fname) == MODULE_SIZE;
}

// No exception may cross a C interface.
template <typename Call>
int guarded(Handle handle, Call call) {
    try {
        return handle ? call(**handle) : -1;
    } catch (...) {
        return -1;
    }
}

template <typename T>
int hand_over(const vector<T> &results, size_t count, T *out) {
    if (results.size() != count) return -1;
    std::copy(results.begin(), results.end(), out);
    return 0;
}

}  // namespace

extern "C" {

Handle mooncake_store_create() try {
    if (is_the_wheel_of_the_build()) return new std::shared_ptr(RealClient::create());
    std::fputs("ragfs's Mooncake adapter works only with the wheel " WHEEL "\n", stderr);
    return nullptr;
} catch (...) {
    return nullptr;
}

void mooncake_store_destroy(Handle handle) {
    guarded(handle, [](RealClient &client) { return client.tearDownAll(); });
    delete handle;
}

int mooncake_store_setup(Handle handle, const char *hostname, const char *metadata,
                         uint64_t segment_size, uint64_t buffer_size, const char *protocol,
                         const char *device, const char *master) {
    return guarded(handle, [&](RealClient &client) {
        return client.setup_real(hostname, metadata, segment_size, buffer_size, protocol, device,
                                 master, nullptr, "", false, "", "default", false, 9300);
    });
}

int mooncake_store_register_buffer(Handle handle, void *buffer, size_t size) {
    return guarded(handle, [&](RealClient &client) { return client.register_buffer(buffer, size); });
}

int mooncake_store_batch_get_into(Handle handle, const char **keys, void **buffers,
                                  const size_t *sizes, size_t n, int64_t *out) {
    return guarded(handle, [&](RealClient &client) {
        return hand_over(client.batch_get_into(vector<string>(keys, keys + n),
                                               vector(buffers, buffers + n), vector(sizes, sizes + n)),
                         n, out);
    });
}

int mooncake_store_batch_put_from(Handle handle, const char **keys, void **buffers,
                                  const size_t *sizes, size_t n, const size_t *replicas, int *out) {
    return guarded(handle, [&](RealClient &client) {
        mooncake::ReplicateConfig config{};
        config.replicas = replicas ? *replicas : 1;
        return hand_over(client.batch_put_from(vector<string>(keys, keys + n),
                                               vector(buffers, buffers + n), vector(sizes, sizes + n), config),
                         n, out);
    });
}

int mooncake_store_batch_is_exist(Handle handle, const char **keys, size_t n, int *out) {
    return guarded(handle, [&](RealClient &client) {
        return hand_over(client.batchIsExist(vector<string>(keys, keys + n)), n, out);
    });
}

int mooncake_store_remove(Handle handle, const char *key, int force) {
    return guarded(handle, [&](RealClient &client) { return client.remove(key, force != 0); });
}

}  // extern "C"
