file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tally-papi SHARED ${sources})
target_link_libraries(tally-papi PRIVATE tally_settings tally_events tally_meter tally-region)
set_target_properties(tally-papi PROPERTIES
  SOVERSION 0 CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
target_link_options(tally-papi PRIVATE LINKER:-z,nodelete,--exclude-libs,ALL)
tally_ship(tally-papi ${TALLY_LIB_DIR})

# So that a link line with -lpapi needs only the folder.
set(alias ${PROJECT_BINARY_DIR}/${TALLY_LIB_DIR}/libpapi.so)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${TALLY_LIB_DIR})
file(CREATE_LINK libtally-papi.so ${alias} SYMBOLIC)
install(FILES ${alias} DESTINATION ${TALLY_LIB_DIR})
tally_ship_headers(tally/papi/papi.h)
tally_ship_package(papi tally-papi include/tally/papi "PAPI's high-level calls")
