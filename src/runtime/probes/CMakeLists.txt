if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.S)
add_library(tally-probe MODULE ${sources} ${TALLY_PROCESSOR_DIR}/strings.S)
target_link_libraries(tally-probe PRIVATE tally_meter tally_meter_settings)
set_target_properties(tally-probe PROPERTIES LINKER_LANGUAGE C)
target_link_options(tally-probe PRIVATE
  -nostdlib -fno-sanitize=all LINKER:--as-needed,-z,initfirst,-z,now)
tally_ship(tally-probe ${TALLY_LIB_DIR})
