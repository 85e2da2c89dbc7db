# libprofiler. It uses no C++ library, so that C programs can link it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tally_profiler_objects OBJECT ${sources} ${TALLY_PROCESSOR_DIR}/profiler_entries.S)
target_link_libraries(tally_profiler_objects PRIVATE tally_settings)
target_compile_options(tally_profiler_objects PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-threadsafe-statics>
  # Binding a symbol lazily, in the signal handler, would take kilobytes of the thread's stack.
  -fno-plt)
set_target_properties(tally_profiler_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

set(objects $<TARGET_OBJECTS:tally_profiler_objects> $<TARGET_OBJECTS:tally_unwind>)
# A sanitizer would watch the signal handler's use of the program's string functions, and see races.
# The archive cannot have its own, which would replace the program's.
add_library(tally_profiler SHARED ${objects} ${TALLY_PROCESSOR_DIR}/strings.S)
target_include_directories(tally_profiler PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_library(tally_profiler_static STATIC ${objects})
set_target_properties(tally_profiler tally_profiler_static PROPERTIES
  OUTPUT_NAME profiler LINKER_LANGUAGE C)
set_target_properties(tally_profiler PROPERTIES SOVERSION 0)
# Its signal handler stays installed, so dlclose must leave it loaded.
target_link_options(tally_profiler PRIVATE
  LINKER:-z,defs,-z,now,-z,nodelete,--as-needed,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

tally_ship_library(profiler "A CPU profiler with gperftools' interface"
  SHARED tally_profiler STATIC tally_profiler_static INCLUDE tally/compat
  HEADERS tally/compat/gperftools/profiler.h tally/compat/google/profiler.h)
