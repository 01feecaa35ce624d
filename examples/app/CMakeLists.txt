# cmake -S examples/app -B build -Dschedc_DIR="$(schedc --cmake-dir)" -DCMAKE_BUILD_TYPE=Release
# cmake --build build && build/app
cmake_minimum_required(VERSION 3.20)
project(app LANGUAGES C CXX)

find_package(schedc REQUIRED)
add_schedc_library(NAME kernels SOURCES kernels.py TARGETS avx512 avx2 c)

add_executable(app main.cpp)
target_compile_features(app PRIVATE cxx_std_17)
target_link_libraries(app PRIVATE app::kernels)
