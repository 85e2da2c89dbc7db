find_library(IBERTY iberty REQUIRED)
find_library(DEFLATE deflate REQUIRED)
find_library(ZSTD zstd REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(ZLIB REQUIRED)
tally_layer(symbols tally_base tally_processor tally_profile tally_unwind tally_x86
  ${IBERTY} ${DEFLATE} ${ZSTD} LibLZMA::LibLZMA ZLIB::ZLIB ${CMAKE_DL_LIBS})
