# What every folder under src/ is built with.

set(TALLY_PROCESSOR_DIR ${PROJECT_SOURCE_DIR}/src/processor/${CMAKE_SYSTEM_PROCESSOR})
if(NOT IS_DIRECTORY ${TALLY_PROCESSOR_DIR})
  message(FATAL_ERROR "tally has not been ported to ${CMAKE_SYSTEM_PROCESSOR}")
endif()

# In a united folder, one file's locals would seem to hide another file's names.
set(shadowing -Wshadow)
if(TALLY_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(shadowing -Wshadow=local)
endif()

add_library(tally_settings INTERFACE)
target_include_directories(tally_settings INTERFACE
  ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(tally_settings INTERFACE
  -Wall -Wextra ${shadowing} -Wno-missing-field-initializers $<$<BOOL:${TALLY_WERROR}>:-Werror>)
# So that bytes are read alike on every processor.
target_compile_options(tally_settings INTERFACE -fsigned-char)

include(CheckSourceCompiles)
check_source_compiles(CXX [[
  #include <sys/mman.h>
  #include <sys/syscall.h>
  int main() { return MADV_POPULATE_READ + SYS_epoll_pwait2; }]] TALLY_HAS_RECENT_HEADERS)
if(NOT TALLY_HAS_RECENT_HEADERS)
  target_compile_options(tally_settings INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-include${PROJECT_SOURCE_DIR}/cmake/older_headers.h>)
endif()

# Under -mgeneral-regs-only, a recent clang refuses the C++ library's headers for their long double.
# No such code uses the x87, as GCC's build proves, so there are no more registers to save.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 18
   AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(tally_settings INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-mx87 -Wno-excessive-regsave>)
endif()

# With TALLY_UNITY, compiles each folder of a target as one unit, as clang-tidy reads it.
function(tally_unite_by_folder target)
  if(NOT TALLY_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes the united files for headers.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Builds the sources in and below the current folder as the static library tally_NAME. The other
# arguments are the libraries that it needs.
function(tally_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(tally_${name} STATIC ${sources})
  target_link_libraries(tally_${name} PUBLIC tally_settings ${ARGN})
  tally_unite_by_folder(tally_${name})
endfunction()
