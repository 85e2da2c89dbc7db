# With TALLY_PORTABLE an installation needs nothing but the glibc that it was built for.
# tools/toolchain.sh sets up such a build, and offers the other libraries only as archives.

target_link_libraries(tally_base PUBLIC -static-libstdc++ -static-libgcc pthread)
target_link_libraries(tally-papi PRIVATE -static-libstdc++ -static-libgcc)
find_library(TINFO tinfo REQUIRED) # which only the shared ncurses brings along
target_link_libraries(tally_views PUBLIC ${TINFO})

# These two stay shared: the engine maps Zydis's file, and libpfm's archive is not for use in a
# shared library.
foreach(library ${ZYDIS} ${LIBPFM})
  file(REAL_PATH ${library} file)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers
    COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "SONAME +([^\n]+)" line "${headers}")
  set(copy ${PROJECT_BINARY_DIR}/${TALLY_LIB_DIR}/${CMAKE_MATCH_1})
  configure_file(${file} ${copy} COPYONLY)
  install(FILES ${copy} DESTINATION ${TALLY_LIB_DIR})
endforeach()

foreach(program tally tally-as)
  get_target_property(folder ${program} RUNTIME_OUTPUT_DIRECTORY)
  file(RELATIVE_PATH way ${folder} ${PROJECT_BINARY_DIR}/${TALLY_LIB_DIR})
  set_target_properties(${program} PROPERTIES
    INSTALL_RPATH $ORIGIN/${way} BUILD_WITH_INSTALL_RPATH ON)
endforeach()
