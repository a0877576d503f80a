cmake_minimum_required(VERSION 3.16)
project(embedding C CXX)

add_subdirectory(../.. bugs2c)
bugs2c_add_model(counts counts.bug)
bugs2c_add_model(beetles ../beetles/beetles.bug)

add_executable(refit refit.c)
target_link_libraries(refit PRIVATE counts)

find_package(Threads REQUIRED)
add_executable(two_models two_models.cpp)
target_compile_features(two_models PRIVATE cxx_std_11)
target_link_libraries(two_models PRIVATE counts beetles Threads::Threads)

add_library(counts_for_r MODULE counts_for_r.c)
target_link_libraries(counts_for_r PRIVATE counts)
