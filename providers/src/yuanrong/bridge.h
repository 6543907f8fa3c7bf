// Yuanrong DataSystem's key-value client, in the types that cxx can pass. A failure throws.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datasystem/kv_client.h"
#include "rust/cxx.h"

namespace ragfs {

struct Slice;
using Slices = rust::Slice<const Slice>;

class Client {
public:
    explicit Client(const datasystem::ConnectOptions &options);

    // A miss is an empty string.
    std::unique_ptr<std::vector<std::string>> fetch(Slices keys) const;
    void set(Slices keys, Slices values) const;
    void del(Slices keys) const;

private:
    mutable datasystem::KVClient client_;
};

std::unique_ptr<Client> connect(rust::Str host, int32_t port, int32_t connect_ms, int32_t call_ms);

}  // namespace ragfs
