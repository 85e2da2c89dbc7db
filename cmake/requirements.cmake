# Finds the headers of every library at once, so that one run of CMake names all that are missing.

# Each row has a library, then the places where systems put one of its headers.
set(requirements
  "Capstone capstone/capstone.h"
  "CLI11 CLI/CLI.hpp"
  "elfutils dwarf.h"
  "fmt fmt/core.h"
  "libdeflate libdeflate.h"
  "libiberty libiberty/demangle.h demangle.h"
  "liblzma lzma.h"
  "libpfm4 perfmon/pfmlib_perf_event.h"
  "ncurses curses.h"
  "nlohmann-json nlohmann/json.hpp"
  "protozero protozero/pbf_reader.hpp"
  "robin-map tsl/robin_map.h"
  "utfcpp utf8.h utf8cpp/utf8.h"
  "xxHash xxhash.h"
  "zlib zlib.h"
  "Zstandard zstd.h"
  "Zydis Zydis/Zydis.h")

set(missing "")
foreach(headers IN LISTS requirements)
  separate_arguments(headers)
  list(POP_FRONT headers library)
  find_path(TALLY_HEADERS_${library} NAMES ${headers})
  mark_as_advanced(TALLY_HEADERS_${library})
  if(TALLY_HEADERS_${library})
    include_directories(SYSTEM ${TALLY_HEADERS_${library}})
  else()
    list(GET headers 0 header)
    string(APPEND missing "  ${library} (${header})\n")
  endif()
endforeach()

if(missing)
  message(FATAL_ERROR "The development files of these libraries are missing:\n${missing}"
    "Install them, or add their prefix to CMAKE_PREFIX_PATH. docs/install.md has more.")
endif()
