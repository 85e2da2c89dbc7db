if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

# The engine shares no loader, C library or heap with the program, so it has none of its own. It
# keeps off the vector registers, which hold the program's values while it runs.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(tally-engine ${sources})
tally_unite_by_folder(tally-engine)
target_sources(tally-engine PRIVATE
  switch.S ${TALLY_PROCESSOR_DIR}/strings.S ../x86/decoder.cpp ../x86/relocator.cpp)
target_link_libraries(tally-engine PRIVATE tally_settings gcc)
target_compile_options(tally-engine PRIVATE
  -O2 -fPIE -fvisibility=hidden -fno-stack-protector -fno-sanitize=all -fcf-protection=none
  -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS -mgeneral-regs-only -ffunction-sections
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-threadsafe-statics>)
target_link_options(tally-engine PRIVATE
  -static-pie -nostdlib -fno-sanitize=all LINKER:--gc-sections LINKER:-z,noexecstack)
tally_ship(tally-engine ${TALLY_LIBEXEC_DIR})
