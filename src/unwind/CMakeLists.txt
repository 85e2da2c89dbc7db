# This also runs inside users' processes, where there may be no C++ library.
tally_layer(unwind)
target_compile_options(tally_unwind PRIVATE -fno-exceptions -fno-rtti)
set_target_properties(tally_unwind PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
