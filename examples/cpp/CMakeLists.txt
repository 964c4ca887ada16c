# From the repository's root:
#   cmake -S . -B build/core && cmake --build build/core -j
#   cmake --install build/core --prefix build/prefix
#   cmake -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH="$PWD/build/prefix"
#   cmake --build build/example && build/example/facilities
cmake_minimum_required(VERSION 3.21)
project(facilities LANGUAGES CXX)

find_package(affinityprop CONFIG REQUIRED)
add_executable(facilities facilities.cpp)
target_link_libraries(facilities PRIVATE affinityprop::affinityprop)
