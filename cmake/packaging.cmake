# What an installation holds besides programs and libraries, and the Debian package.

# Links with the older tools' names, for users to put on PATH.
foreach(name gprof pprof valgrind)
  tally_ship_link(${TALLY_LIBEXEC_DIR}/compat/${name} ${TALLY_BIN_DIR}/tally)
endforeach()

# What find_package(tally) reads.
include(CMakePackageConfigHelpers)
set(targets_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tally)
export(EXPORT tally-targets NAMESPACE tally:: FILE ${targets_folder}/tally-targets.cmake)
install(EXPORT tally-targets NAMESPACE tally:: DESTINATION ${targets_folder})
configure_file(cmake/tally-benchmarks.cmake ${targets_folder}/tally-benchmarks.cmake COPYONLY)
install(FILES cmake/tally-benchmarks.cmake DESTINATION ${targets_folder})
set(config_folders ${targets_folder})
if(CMAKE_INSTALL_LIBDIR STREQUAL lib64) # where CMake on Debian and Arch does not look
  list(APPEND config_folders ${CMAKE_INSTALL_DATADIR}/cmake/tally)
endif()
foreach(folder IN LISTS config_folders)
  set(config ${PROJECT_BINARY_DIR}/${folder}/tally-config)
  tally_way(way_to_prefix ${folder} .)
  configure_file(cmake/tally-config.cmake.in ${config}.cmake @ONLY)
  write_basic_package_version_file(${config}-version.cmake COMPATIBILITY AnyNewerVersion)
  install(FILES ${config}.cmake ${config}-version.cmake DESTINATION ${folder})
endforeach()

find_program(TALLY_PYTHON python3 HINTS /usr/bin)
if(TALLY_PYTHON)
  set(share ${PROJECT_BINARY_DIR}/share)
  file(GLOB help_sources CONFIGURE_DEPENDS packaging/*.py packaging/tally.*.in)
  add_custom_command(OUTPUT ${share}/man/man1/tally.1
    COMMAND ${TALLY_PYTHON} -B ${PROJECT_SOURCE_DIR}/packaging/write_help.py
            $<TARGET_FILE:tally> ${PROJECT_VERSION} ${share}
    DEPENDS tally ${help_sources}
    COMMENT "Writing the man pages and shell completions" VERBATIM)
  add_custom_target(help_files ALL DEPENDS ${share}/man/man1/tally.1)
  install(DIRECTORY ${share}/man/ DESTINATION ${CMAKE_INSTALL_MANDIR})
  install(DIRECTORY ${share}/bash-completion ${share}/zsh DESTINATION ${CMAKE_INSTALL_DATADIR})
else()
  message(WARNING "Without python3 there will be no man pages or shell completions")
endif()

set(manual ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${manual})
install(FILES README.md THIRD_PARTY_NOTICES.md DESTINATION ${manual} OPTIONAL)
install(FILES LICENSE DESTINATION ${manual} RENAME copyright)
foreach(package libcli11 libiberty libprotozero libutfcpp libxxhash nlohmann-json3 robin-map)
  install(FILES /usr/share/doc/${package}-dev/copyright
    DESTINATION ${manual}/licenses RENAME ${package} OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tally authors")
set(CPACK_PACKAGE_DESCRIPTION
  "Exact counts from unmodified binaries, cache simulation, sampling, counters and line
coverage, in one model and one report.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libdebuginfod1)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, libc6-dbg")
# Its own libraries come from no other package.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/${TALLY_LIB_DIR})
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
