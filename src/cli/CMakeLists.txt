find_package(CLI11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tally ${sources})
target_link_libraries(tally PRIVATE CLI11::CLI11
  tally_analysis tally_collect tally_compat tally_formats tally_symbols tally_toolchain tally_views)
tally_unite_by_folder(tally)
tally_ship(tally ${TALLY_BIN_DIR} AS tally)
tally_ship_link(${TALLY_BIN_DIR}/lprof ${TALLY_BIN_DIR}/tally)
