file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tally-papi SHARED ${sources})
target_link_libraries(tally-papi PRIVATE tally_settings tally_events tally_meter tally-region
  ${CMAKE_DL_LIBS})
set_target_properties(tally-papi PROPERTIES
  SOVERSION 0 CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
target_link_options(tally-papi PRIVATE LINKER:-z,nodelete,-z,now,-Bsymbolic-functions,--exclude-libs,ALL)
tally_ship_library(papi "PAPI's calls"
  SHARED tally-papi INCLUDE tally/papi HEADERS tally/papi/papi.h)
# So that a link line with -lpapi needs only the folder.
tally_ship_link(${TALLY_LIB_DIR}/libpapi.so ${TALLY_LIB_DIR}/libtally-papi.so)

# Fortran's three headers, and the library's list of presets, follow from the C header.
set(header ${PROJECT_SOURCE_DIR}/include/tally/papi/papi.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
set(constant "^#define (PAPI_[A-Z0-9_]+) \\(?(PAPI_PRESET_MASK \\+ )?(-?[0-9]+)\\)?$")
file(STRINGS ${header} lines REGEX "${constant}")
foreach(line IN LISTS lines)
  string(REGEX MATCH "${constant}" line "${line}")
  set(name ${CMAKE_MATCH_1})
  set(value ${CMAKE_MATCH_3})
  if(CMAKE_MATCH_2)
    math(EXPR below_largest "${value} - 1")
    set(value "(-2147483647 + (${below_largest}))")
    string(APPEND preset_names "\"${name}\",")
  endif()
  string(APPEND fpapi "#define ${name} ${value}\n")
  string(APPEND f77papi "      INTEGER ${name}\n      PARAMETER (${name}=${value})\n")
endforeach()
set(f90papi "${f77papi}")
set(folder ${CMAKE_INSTALL_INCLUDEDIR}/tally/papi)
foreach(name fpapi f77papi f90papi)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${folder}/${name}.h CONTENT "${${name}}")
  install(FILES ${PROJECT_BINARY_DIR}/${folder}/${name}.h DESTINATION ${folder})
endforeach()
target_compile_definitions(tally-papi PRIVATE TALLY_PAPI_PRESETS=${preset_names})
