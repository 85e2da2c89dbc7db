find_library(ZSTD zstd REQUIRED)
tally_layer(profile tally_base tally_processor ${ZSTD})
install(FILES file/tally.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/tally)
