find_library(ZYDIS Zydis REQUIRED)
tally_layer(x86 ${ZYDIS})
# Also linked into libraries that run inside the user's process.
set_target_properties(tally_x86 PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(tally_x86 PRIVATE -fno-exceptions -fvisibility=hidden)
