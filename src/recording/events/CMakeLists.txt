find_library(LIBPFM pfm REQUIRED)
tally_layer(events ${LIBPFM})
set_target_properties(tally_events PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
