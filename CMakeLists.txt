# Through add_subdirectory or FetchContent, this offers bugs2c_add_model.
# By itself, it builds the C runtime and its tests: cmake -B build && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.16)
project(bugs2c_runtime C)

# bugs2c_add_model(TARGET MODEL [SHARED] [PORTABLE] [DIALECT dialect] [DATA file...])
#
# Makes TARGET a library to link to, static unless SHARED, that follows changes to MODEL and the DATA files. Data only
# settle the dialect and the ranks. Set BUGS2C_PROGRAM if the bugs2c command is not on the PATH.
function(bugs2c_add_model target model)
    cmake_parse_arguments(PARSE_ARGV 2 given "SHARED;PORTABLE" DIALECT DATA)
    if(given_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "bugs2c_add_model does not understand: ${given_UNPARSED_ARGUMENTS}")
    endif()
    find_program(BUGS2C_PROGRAM bugs2c)
    if(NOT BUGS2C_PROGRAM)
        message(FATAL_ERROR "The bugs2c command was not found: install it with pip, or set BUGS2C_PROGRAM")
    endif()
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/bugs2c_models/${target}")
    set(command "${BUGS2C_PROGRAM}" export "${model}" -o "${folder}")
    foreach(file IN LISTS given_DATA)
        list(APPEND command -d "${file}")
    endforeach()
    if(given_DIALECT)
        list(APPEND command --dialect ${given_DIALECT})
    endif()
    if(given_PORTABLE)
        list(APPEND command --portable)
    endif()

    # An export rewrites only the files that differ, so a changed model costs one compilation.
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${model}" ${given_DATA})
    execute_process(COMMAND ${command} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" RESULT_VARIABLE failure OUTPUT_QUIET)
    if(failure)
        message(FATAL_ERROR "bugs2c could not export ${model}")
    endif()
    add_subdirectory("${folder}" "${folder}/build")
    get_directory_property(name DIRECTORY "${folder}" DEFINITION PROJECT_NAME)
    if(given_SHARED)
        add_library(${target} ALIAS ${name}_shared)
    else()
        add_library(${target} ALIAS ${name}_static)
    endif()
endfunction()

if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
    return()
endif()

option(B2C_NATIVE "Use every instruction of this machine's processor" ON)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -pedantic)

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime_c/*.c)
add_library(b2c_runtime STATIC ${runtime_sources})
target_include_directories(b2c_runtime PUBLIC runtime_c)
target_link_libraries(b2c_runtime PUBLIC m -pthread)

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
