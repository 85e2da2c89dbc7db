# Every build reads every processor's code, so each folder's code/ is always compiled.
find_library(ZYDIS Zydis REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp */code/*.cpp ${TALLY_PROCESSOR_DIR}/*.cpp)
add_library(tally_processor STATIC ${sources})
target_link_libraries(tally_processor PUBLIC tally_settings tally_x86 ${ZYDIS})
tally_unite_by_folder(tally_processor)
