find_library(ZYDIS Zydis REQUIRED)
find_library(CAPSTONE capstone REQUIRED)
set(CURSES_NEED_NCURSES ON)
set(CURSES_NEED_WIDE ON)
find_package(Curses REQUIRED)
list(FILTER CURSES_LIBRARIES EXCLUDE REGEX "libform")
tally_layer(views tally_analysis tally_symbols ${ZYDIS} ${CAPSTONE} ${CURSES_LIBRARIES})

# The assembler includes the page. Its hash is a definition, so that a compiler cache sees changes.
set(page ${PROJECT_SOURCE_DIR}/web/dist/report.html)
file(SHA256 ${page} page_hash)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
set_source_files_properties(html/html_template.cpp PROPERTIES
  COMPILE_DEFINITIONS "TALLY_HTML_PATH=\"${page}\";TALLY_HTML_HASH=\"${page_hash}\"")
