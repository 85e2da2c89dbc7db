find_library(ZYDIS Zydis REQUIRED)
tally_layer(views tally_analysis tally_symbols ${ZYDIS})
