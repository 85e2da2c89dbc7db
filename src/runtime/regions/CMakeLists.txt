file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tally_regions OBJECT ${sources})
target_link_libraries(tally_regions PRIVATE tally_meter_settings)

add_library(tally-region SHARED)
add_library(tally-region-static STATIC)
foreach(library tally-region tally-region-static)
  target_link_libraries(${library} PRIVATE tally_regions tally_meter)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tally-region LINKER_LANGUAGE C)
endforeach()
set_target_properties(tally-region PROPERTIES SOVERSION 0)
# Threads call back into it when they end.
target_link_options(tally-region PRIVATE LINKER:--as-needed,-z,nodelete)

tally_ship_library(region "Named regions for tally's profiles"
  SHARED tally-region STATIC tally-region-static HEADERS tally/region.h tally/tally_region.f90)
