find_package(ZLIB REQUIRED)
tally_layer(formats tally_analysis tally_profile tally_symbols ZLIB::ZLIB)
