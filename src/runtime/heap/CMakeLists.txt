if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

# The heap recorder, which tally copies into a process as that starts. It has a fixed address, a
# little above processor::quiet_addresses, so that it needs no loader.
file(GLOB sources CONFIGURE_DEPENDS *.cpp ../../unwind/*.cpp)
add_executable(tally-heap-recorder ${sources})
tally_unite_by_folder(tally-heap-recorder)
target_sources(tally-heap-recorder PRIVATE entries.S ${TALLY_PROCESSOR_DIR}/strings.S)
target_link_libraries(tally-heap-recorder PRIVATE tally_meter_settings)
target_compile_options(tally-heap-recorder PRIVATE -U_GLIBCXX_ASSERTIONS -ffunction-sections)
target_link_options(tally-heap-recorder PRIVATE -static -nostdlib -fno-sanitize=all
  LINKER:--gc-sections,--no-relax,--build-id=none,-z,noexecstack,-e,tally_heap_start
  LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/image.ld)
tally_ship(tally-heap-recorder ${TALLY_LIBEXEC_DIR})
