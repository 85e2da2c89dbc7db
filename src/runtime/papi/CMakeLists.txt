file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tally-papi SHARED ${sources})
target_link_libraries(tally-papi PRIVATE tally_settings tally_events tally_meter tally-region)
set_target_properties(tally-papi PROPERTIES
  SOVERSION 0 CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
target_link_options(tally-papi PRIVATE LINKER:-z,nodelete,--exclude-libs,ALL)
tally_ship_library(papi "PAPI's high-level calls"
  SHARED tally-papi INCLUDE tally/papi HEADERS tally/papi/papi.h)
# So that a link line with -lpapi needs only the folder.
tally_ship_link(${TALLY_LIB_DIR}/libpapi.so ${TALLY_LIB_DIR}/libtally-papi.so)
