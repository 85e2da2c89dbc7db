cmake_minimum_required(VERSION 3.25)
project(tally VERSION 0.1.0 LANGUAGES C CXX ASM
        DESCRIPTION "One profiler for native Linux programs")

option(TALLY_TESTS "Build the tests" OFF)
option(TALLY_FUZZ "Build for libFuzzer under ASan and UBSan; needs clang" OFF)
option(TALLY_WERROR "Treat warnings as errors" OFF)
option(TALLY_PORTABLE "Need no library but glibc, as the tarball does" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(plain_build ON)
endif()
option(TALLY_UNITY "Compile each folder as one unit: a faster clean build" ${plain_build})
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(TALLY_FUZZ)
  add_compile_options(-gline-tables-only -D_GLIBCXX_ASSERTIONS
    -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
    -fprofile-instr-generate -fcoverage-mapping)
  add_link_options(-fsanitize=address,undefined -fprofile-instr-generate)
endif()

include(cmake/requirements.cmake)
include(cmake/layers.cmake)
include(cmake/layout.cmake)
include(cmake/libraries.cmake)

file(GLOB layers CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(layer IN LISTS layers)
  cmake_path(GET layer PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

include(cmake/packaging.cmake)
if(TALLY_PORTABLE)
  include(cmake/portable.cmake)
endif()

if(TALLY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TALLY_TESTS OR TALLY_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
