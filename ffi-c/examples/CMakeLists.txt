# cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.13)
project(hello C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(ragfs_core 0.1 REQUIRED)

foreach(language c cpp)
  add_executable(hello-${language}-shared hello.${language})
  target_link_libraries(hello-${language}-shared PRIVATE ragfs::core)

  add_executable(hello-${language}-static hello.${language})
  target_link_libraries(hello-${language}-static PRIVATE ragfs::core_static)
endforeach()
