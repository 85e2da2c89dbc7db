# What the region and probe libraries share. It calls no library and leaves the vector registers
# alone, so that a probe need not save them.
add_library(tally_meter_settings INTERFACE)
target_link_libraries(tally_meter_settings INTERFACE tally_settings)
target_compile_options(tally_meter_settings INTERFACE
  -O2 -fPIC -fvisibility=hidden -mgeneral-regs-only -fno-sanitize=all -fno-lto -fno-stack-protector
  -U_FORTIFY_SOURCE
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-threadsafe-statics>)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tally_meter OBJECT ${sources})
target_link_libraries(tally_meter PRIVATE tally_meter_settings)
