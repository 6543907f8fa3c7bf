#include "ragfs-providers/src/yuanrong/bridge.h"

#include <stdexcept>

#include "ragfs-providers/src/yuanrong/bridge.rs.h"

namespace ragfs {
namespace {

namespace ds = datasystem;

// The default mode never evicts: once the worker is full, each write waits and fails.
constexpr auto kWriteMode = ds::WriteMode::NONE_L2_CACHE_EVICT;
// The header's limit for a value in a batch.
constexpr size_t kMaxBatchedValue = 500 * 1024;

void check(const ds::Status &status) {
    if (status.IsOk()) return;
    // The message has several lines, of which the last give its place in the SDK's source.
    const std::string message = status.GetMsg();
    const std::string code = std::to_string(static_cast<int>(status.GetCode()));
    throw std::runtime_error(message.substr(0, message.find('\n')) + " (Yuanrong's code " + code + ")");
}

// A batch reports success if any one of its keys succeeded.
void check(const ds::Status &status, const std::vector<std::string> &failed) {
    check(status);
    if (!failed.empty()) throw std::runtime_error("the worker refused part of a batch");
}

ds::StringView view(const Slice &slice) {
    return {reinterpret_cast<const char *>(slice.bytes.data()), slice.bytes.size()};
}

std::string text(const Slice &slice) { return {view(slice).data(), slice.bytes.size()}; }

std::vector<std::string> texts(Slices slices) {
    std::vector<std::string> texts;
    texts.reserve(slices.size());
    for (const Slice &slice : slices) texts.push_back(text(slice));
    return texts;
}

}  // namespace

Client::Client(const ds::ConnectOptions &options) : client_(options) { check(client_.Init()); }

std::unique_ptr<std::vector<std::string>> Client::fetch(Slices keys) const {
    auto values = std::make_unique<std::vector<std::string>>();
    const ds::Status status = client_.Get(texts(keys), *values);
    if (status.GetCode() != ds::K_NOT_FOUND) check(status);
    values->resize(keys.size());
    return values;
}

void Client::set(Slices keys, Slices values) const {
    std::vector<std::string> batch_keys, failed;
    std::vector<ds::StringView> batch_values;
    for (size_t at = 0; at < keys.size(); ++at) {
        if (values[at].bytes.size() < kMaxBatchedValue) {
            batch_keys.push_back(text(keys[at]));
            batch_values.push_back(view(values[at]));
        } else {
            check(client_.Set(text(keys[at]), view(values[at]), ds::SetParam{kWriteMode}));
        }
    }
    if (batch_keys.empty()) return;
    const ds::MSetParam overwrite{kWriteMode, 0, ds::ExistenceOpt::NONE};
    check(client_.MSet(batch_keys, batch_values, failed, overwrite), failed);
}

void Client::del(Slices keys) const {
    std::vector<std::string> failed;
    check(client_.Del(texts(keys), failed), failed);
}

std::unique_ptr<Client> connect(rust::Str host, int32_t port, int32_t connect_ms, int32_t call_ms) {
    ds::ConnectOptions options;
    options.host = std::string(host);
    options.port = port;
    options.connectTimeoutMs = connect_ms;
    options.requestTimeoutMs = call_ms;
    return std::make_unique<Client>(options);
}

}  // namespace ragfs
