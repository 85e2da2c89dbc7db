# How other projects find tally's libraries. The files are relative to their own place, so they work
# in the build tree and wherever an installation is moved.

# Puts files of include/ in both the build tree and the installation.
function(tally_ship_headers)
  foreach(header IN LISTS ARGN)
    configure_file(${PROJECT_SOURCE_DIR}/include/${header} ${PROJECT_BINARY_DIR}/include/${header}
                   COPYONLY)
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${PROJECT_SOURCE_DIR}/include/${header} DESTINATION include/${folder})
  endforeach()
endfunction()

# Makes libLIBRARY.so and .a, with the headers in INCLUDE_FOLDER, known to pkg-config as tally-NAME
# and to find_package(tally) as tally::NAME and, if there is such an archive, tally::NAME_static.
function(tally_ship_package name library include_folder description)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in
                 ${PROJECT_BINARY_DIR}/lib/pkgconfig/tally-${name}.pc @ONLY)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library-targets.cmake.in
                 ${PROJECT_BINARY_DIR}/lib/cmake/tally/${name}-targets.cmake @ONLY)
endfunction()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/lib/cmake/tally/tally-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
configure_file(cmake/tally-config.cmake lib/cmake/tally/tally-config.cmake COPYONLY)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake ${PROJECT_BINARY_DIR}/lib/pkgconfig DESTINATION lib)
