# Builds the C runtime and its tests: cmake -B build && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.16)
project(bugs2c_runtime C)

option(B2C_NATIVE "Use every instruction of this machine's processor" ON)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -pedantic)

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime_c/*.c)
add_library(b2c_runtime STATIC ${runtime_sources})
target_include_directories(b2c_runtime PUBLIC runtime_c)
target_link_libraries(b2c_runtime PUBLIC m)

# Public, because the inline maths needs them to vectorise. Never -ffast-math: NaN and infinity carry meaning.
target_compile_options(b2c_runtime PUBLIC
    -O2 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast $<$<BOOL:${B2C_NATIVE}>:-march=native>)

enable_testing()
file(GLOB test_sources CONFIGURE_DEPENDS tests/c/test_*.c)
foreach(source ${test_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE b2c_runtime)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 60)
endforeach()
