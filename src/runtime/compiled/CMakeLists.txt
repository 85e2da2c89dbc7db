# What `tally cc` links for -ql and -pg. It needs only libc, hides all its symbols, and leaves the
# vector registers alone, so that its entry points need not save them.
add_library(tally_compiled_settings INTERFACE)
target_link_libraries(tally_compiled_settings INTERFACE tally_settings)
target_compile_options(tally_compiled_settings INTERFACE
  -O2 -fPIC -fvisibility=hidden -mgeneral-regs-only -fno-sanitize=all -fno-lto -fno-stack-protector
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-threadsafe-statics>
  $<$<CXX_COMPILER_ID:GNU>:-Wno-prio-ctor-dtor>)

file(GLOB sources CONFIGURE_DEPENDS common/*.cpp)
add_library(tally_compiled_common OBJECT ${sources})
target_link_libraries(tally_compiled_common PUBLIC tally_compiled_settings)

function(tally_compiled_runtime name folder entries)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} STATIC ${sources} ${TALLY_PROCESSOR_DIR}/${entries})
  target_link_libraries(${name} PRIVATE tally_compiled_common)
  tally_ship(${name} ${TALLY_LIB_DIR})
endfunction()

tally_compiled_runtime(tally-ql lines line_count_entries.S)
tally_compiled_runtime(tally-pg calls mcount.S)
