# How other projects find tally's libraries, in the build tree and wherever an installation is moved.

# Ships a library for users. pkg-config knows it as tally-NAME, and find_package(tally) as
# tally::NAME and tally::NAME_static. INCLUDE is the folder of include/ that users search.
function(tally_ship_library name description)
  cmake_parse_arguments(PARSE_ARGV 2 library "" "SHARED;STATIC;INCLUDE" HEADERS)
  foreach(header IN LISTS library_HEADERS)
    set(source ${PROJECT_SOURCE_DIR}/include/${header})
    configure_file(${source} ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_INCLUDEDIR}/${header} COPYONLY)
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${source} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})
  endforeach()

  string(JOIN / headers ${CMAKE_INSTALL_INCLUDEDIR} ${library_INCLUDE})
  foreach(target ${library_SHARED} ${library_STATIC})
    target_include_directories(${target} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/${headers}> $<INSTALL_INTERFACE:${headers}>)
  endforeach()
  # Before glibc 2.34 its threads are a library of their own.
  target_link_libraries(${library_SHARED} PRIVATE pthread)
  tally_ship(${library_SHARED} ${TALLY_LIB_DIR} AS ${name})
  if(library_STATIC)
    # The archive holds all that it was built from.
    set_target_properties(${library_STATIC} PROPERTIES INTERFACE_LINK_LIBRARIES pthread)
    tally_ship(${library_STATIC} ${TALLY_LIB_DIR} AS ${name}_static)
  endif()

  get_target_property(file_name ${library_SHARED} OUTPUT_NAME)
  if(NOT file_name)
    set(file_name ${library_SHARED})
  endif()
  set(folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  tally_way(way_to_prefix ${folder} .)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in
                 ${PROJECT_BINARY_DIR}/${folder}/tally-${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${folder}/tally-${name}.pc DESTINATION ${folder})
endfunction()
