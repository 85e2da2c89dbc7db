find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
find_package(utf8cpp QUIET) # its target's name varies, and some packages of it have none
tally_layer(base fmt::fmt$<$<BOOL:${TALLY_PORTABLE}>:-header-only> ZLIB::ZLIB
  $<TARGET_NAME_IF_EXISTS:utf8cpp> $<TARGET_NAME_IF_EXISTS:utf8cpp::utf8cpp>)
if(fmt_VERSION VERSION_GREATER_EQUAL 12) # where <fmt/core.h> otherwise lacks fmt::format
  target_compile_definitions(tally_base PUBLIC FMT_DEPRECATED_HEAVY_CORE)
endif()
tally_way(to_libraries ${TALLY_BIN_DIR} ${CMAKE_INSTALL_LIBDIR})
tally_way(to_helpers ${TALLY_BIN_DIR} ${CMAKE_INSTALL_LIBEXECDIR})
set_property(SOURCE installation.cpp PROPERTY COMPILE_DEFINITIONS
  TALLY_VERSION="${PROJECT_VERSION}" TALLY_LIB="${to_libraries}" TALLY_LIBEXEC="${to_helpers}")
