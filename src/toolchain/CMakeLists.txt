tally_layer(toolchain tally_base tally_formats tally_symbols)
get_target_property(sources tally_toolchain SOURCES)
list(FILTER sources EXCLUDE REGEX "/as_main.cpp$")
set_target_properties(tally_toolchain PROPERTIES SOURCES "${sources}")

add_executable(tally-as as_main.cpp)
target_link_libraries(tally-as PRIVATE tally_toolchain)
set_target_properties(tally-as PROPERTIES OUTPUT_NAME as)
tally_ship(tally-as ${TALLY_LIBEXEC_DIR}/ql)
