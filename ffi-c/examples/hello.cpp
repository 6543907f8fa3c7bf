// Counts its own runs, in a store under ./hello-cpp-cache.
//
//     c++ -std=c++17 hello.cpp $(pkg-config --cflags --libs ragfs_core) && ./a.out

#include <iostream>
#include <ragfs.hpp>

int main() try {
    ragfs::Options options;
    options.data_dir = "hello-cpp-cache";
    options.disk_capacity = 16 << 20;
    options.region_size = 1 << 20;
    ragfs::Store store(options);

    store.put("greeting", "hello", std::chrono::minutes(1));

    std::optional<ragfs::Value> before = store.get("runs");
    int runs = before ? std::stoi(std::string(before->view())) + 1 : 1;
    store.put("runs", std::to_string(runs));

    std::cout << store.get("greeting").value().view() << " from run " << runs << '\n';
} catch (const ragfs::Error &error) {
    std::cerr << "hello: " << error.what() << '\n';
    return 1;
}
