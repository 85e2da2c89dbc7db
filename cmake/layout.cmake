# Where tally's parts go. The build tree has the shape of an installation, and every path is
# relative to the prefix, so tally finds its parts in both, and after a move.

# The docs and users' scripts name PREFIX/lib/tally, so it is that everywhere unless asked otherwise.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Libraries, below the prefix")
include(GNUInstallDirs)

foreach(kind BINDIR LIBDIR LIBEXECDIR INCLUDEDIR DATADIR MANDIR DOCDIR)
  set(folder ${CMAKE_INSTALL_${kind}})
  if(IS_ABSOLUTE ${folder})
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  endif()
  if(folder MATCHES "^\\.\\.")
    message(FATAL_ERROR "CMAKE_INSTALL_${kind} must be below CMAKE_INSTALL_PREFIX")
  endif()
  set(CMAKE_INSTALL_${kind} ${folder})
endforeach()

set(TALLY_BIN_DIR ${CMAKE_INSTALL_BINDIR})
set(TALLY_LIB_DIR ${CMAKE_INSTALL_LIBDIR}/tally)
set(TALLY_LIBEXEC_DIR ${CMAKE_INSTALL_LIBEXECDIR}/tally)

# Sets RESULT to the way from one folder of the installation to another path in it.
function(tally_way result from to)
  file(RELATIVE_PATH way /prefix/${from} /prefix/${to})
  string(REGEX REPLACE "/$" "" way "${way}")
  set(${result} ${way} PARENT_SCOPE)
endfunction()

# Puts a program or library in FOLDER of both the build tree and the installation. With AS NAME,
# find_package(tally) gives it as tally::NAME.
function(tally_ship target folder)
  cmake_parse_arguments(PARSE_ARGV 2 ship "" AS "")
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  if(ship_AS)
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${ship_AS})
    set(export EXPORT tally-targets)
  endif()
  install(TARGETS ${target} ${export} DESTINATION ${folder})
endfunction()

# Makes LINK a symbolic link to FILE in both. The two paths start at the prefix.
function(tally_ship_link link file)
  cmake_path(GET link PARENT_PATH folder)
  tally_way(way ${folder} ${file})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${way} ${PROJECT_BINARY_DIR}/${link} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${link} DESTINATION ${folder})
endfunction()
